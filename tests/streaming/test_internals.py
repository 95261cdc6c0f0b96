"""Each use of a private part of Faust or aiokafka."""

import asyncio

import psutil
import pytest
from aiokafka import AIOKafkaConsumer
from pipeline.streaming.agents import ContextStore
from pipeline.streaming.internals import AgentsOnly, table_on, vital_tasks

from pipeline.context.contexts import Contexts
from pipeline.settings import Settings
from tests.context.support import correct, event


def test_agents_run_without_sockets_or_folders(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)

    async def scenario():
        app, heard = AgentsOnly("test"), asyncio.Queue()
        channel = app.channel()

        @app.agent(channel)
        async def echo(values):
            async for value in values:
                heard.put_nowait(value)

        before = len(psutil.Process().net_connections())
        await app.start()
        await channel.put("hello")
        assert await asyncio.wait_for(heard.get(), 10) == "hello"
        assert len(psutil.Process().net_connections()) <= before
        await app.stop()

    asyncio.run(scenario())
    assert not list(tmp_path.iterdir())


def test_the_faust_table_shows_the_stores_rows():
    async def scenario():
        table = table_on(AgentsOnly("test"), "contexts", ContextStore)
        table.data.partitions[2] = contexts = Contexts(Settings())
        correct(contexts, [event("thread:a", 0.9), event("thread:b", 0.1)])
        assert dict(table) == dict(zip(*(column.items() for column in contexts.table.flush()), strict=True))
        assert len(table) == 2
        with pytest.raises(TypeError, match="assignment"):
            table.data[bytes(16)] = b""

    asyncio.run(scenario())


def test_a_consumers_vital_tasks_live_as_long_as_it_does(kafka, prefix):
    async def scenario():
        async with AIOKafkaConsumer(bootstrap_servers=kafka.address, group_id=prefix) as consumer:
            tasks = vital_tasks(consumer)
            assert [task.done() for task in tasks] == [False] * 3
        assert all(task.done() for task in tasks)

    asyncio.run(scenario())
