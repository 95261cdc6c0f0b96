"""Writes comments to the input topic, keyed by thread so that Kafka keeps each thread in order."""

import asyncio
from collections.abc import Iterable

import numpy as np

from pipeline.broker import topics
from pipeline.broker.cluster import Cluster
from pipeline.broker.records import OVERHEAD, encode
from pipeline.broker.writer import Writer
from pipeline.bytework import partition_of
from pipeline.compiled import kernel
from pipeline.errors import SettingsError
from pipeline.messages import MAX_COMMENT_BYTES, MAX_NAME_BYTES
from pipeline.settings import Settings
from pipeline.spans import Ints, Spans
from pipeline.stages import shares


async def input_topic(settings: Settings) -> topics.Topic:
    """The topic to publish to, made if need be."""
    if settings.input_topic:
        raise SettingsError(f"Moodvane never writes to --input-topic {settings.input_topic}: publish without it")
    with Cluster(settings, patience=5) as cluster:
        await cluster.reach()
    return (await asyncio.to_thread(topics.ensure, settings, ["comments"]))["comments"]


def largest_comment(topic: topics.Topic) -> int:
    return min(MAX_COMMENT_BYTES, topic.limit - OVERHEAD - MAX_NAME_BYTES)


async def publish(settings: Settings, topic: topics.Topic, comments: Iterable[tuple[Spans, Spans]]) -> int:
    """Write each (threads, comments) once and in order, and return how many comments there were."""
    total = 0
    with Cluster(settings) as cluster:
        writer = Writer(cluster)
        await writer.open()
        for keys, values in comments:
            parts = shares(_partitions(keys, total, topic.partitions), topic.partitions)
            limit = min(topic.limit, 1 << 20)
            await writer.write(
                {(topic.name, p): encode(keys.take(rows), values.take(rows), limit) for p, rows in parts}
            )
            total += values.size
    return total


@kernel
def _partitions(keys: Spans, turn: int, count: int) -> Ints:
    """Where Kafka's own producer would put each key. Comments without one take turns."""
    partitions = np.empty(len(keys.starts), np.int64)
    for row in range(len(partitions)):
        start, end = keys.starts[row], keys.ends[row]
        partitions[row] = partition_of(keys.data, start, end, count) if start < end else (turn + row) % count
    return partitions
