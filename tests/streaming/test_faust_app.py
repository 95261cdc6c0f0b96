"""Each override of a private part of Faust."""

import asyncio

import psutil
import pytest

from pipeline.errors import TryAgain
from pipeline.streaming.faust_app import FaustApp
from pipeline.streaming.samples import sample_chunk
from pipeline.streaming.stage import Stage


class Counting(Stage):
    name = "counting"

    def __init__(self, table, chunk_size):
        self.table, self.chunk_size = table, chunk_size

    def process(self, chunk):
        self.table[0] += int(chunk.records.values.item(0))


@pytest.mark.parametrize("chunk_size", [None, 1], ids=["quick", "slow"])
def test_agents_timers_and_the_table_work_without_sockets_or_folders(tmp_path, monkeypatch, chunk_size):
    monkeypatch.chdir(tmp_path)
    turns = []

    def failing():
        turns.append(1)
        raise TryAgain if len(turns) == 1 else ValueError

    async def scenario():
        app = FaustApp("test")
        stage = Counting(table := app.table("contexts"), chunk_size)
        table[0] = 0
        app.add_agent(stage)
        app.add_timer(0.05, failing)
        before = len(psutil.Process().net_connections())
        await app.start()
        while len(turns) < 3:
            await asyncio.sleep(0.05)
        chunks = [sample_chunk(value) for value in (b"1", b"not a number", b"20", b"300")]
        chunks[2].dropped.set()
        app.submit(stage, chunks)
        await asyncio.wrap_future(chunks[-1].done)
        assert isinstance(chunks[1].done.exception(), ValueError)
        assert (table.pop(0), len(table)) == (301, 0)
        assert len(psutil.Process().net_connections()) <= before
        await app._app.stop()  # a worker never does: it exits

    asyncio.new_event_loop().run_until_complete(asyncio.wait_for(scenario(), 30))
    assert not list(tmp_path.iterdir())
