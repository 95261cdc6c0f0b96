"""Follows a topic's committed records."""

import asyncio
from collections.abc import Callable

from pipeline.broker.cluster import OUT_OF_RANGE, UNKNOWN_TOPIC, Cluster, Refused
from pipeline.broker.reader import Reader
from pipeline.broker.records import Records
from pipeline.errors import SettingsError
from pipeline.settings import Settings


async def tail(
    settings: Settings, topic: str, from_start: bool, show: Callable[[Records], bool], notify: Callable[[str], None]
) -> None:
    """Hand each partition's records to `show`, in order, until it returns False."""
    with Cluster(settings, patience=5) as cluster:
        try:
            count = await cluster.partitions(topic)
        except Refused as error:
            if error.code == UNKNOWN_TOPIC:
                raise SettingsError(
                    f"there is no topic {topic} on {settings.brokers}: `moodvane run` makes it"
                ) from None
            raise
    wanted = True

    async def follow(partition: int) -> None:
        nonlocal wanted
        with Cluster(settings, patience=60) as cluster:
            reader = Reader(cluster, topic, partition)
            reader.position = await (reader.first_offset() if from_start else reader.last_offset(committed=True))
            while wanted:
                try:
                    records = await reader.fetch(wait=5)
                except Refused as error:
                    if error.code != OUT_OF_RANGE:
                        raise
                    lost, reader.position = reader.position, await reader.first_offset()
                    notify(
                        f"offset {lost} of partition {partition} is no longer there; going on from {reader.position}"
                    )
                    continue
                if records.values.size and wanted:
                    wanted = show(records)

    tasks = [asyncio.create_task(follow(partition)) for partition in range(count)]
    try:
        done, _ = await asyncio.wait(tasks, return_when=asyncio.FIRST_COMPLETED)
        done.pop().result()
    finally:
        for task in tasks:
            task.cancel()
        await asyncio.gather(*tasks, return_exceptions=True)
