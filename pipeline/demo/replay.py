"""The demo's own traffic: the sample going in at a pace to read, and the count of alerts that came out."""

import time
from collections.abc import Iterator
from pathlib import Path

import msgspec

from pipeline.broker.cluster import Cluster
from pipeline.broker.publish import input_topic, publish
from pipeline.broker.reader import Reader
from pipeline.settings import Settings
from pipeline.spans import Spans


async def publish_slowly(settings: Settings, sample: Path, seconds: float) -> int:
    """One comment at a time. It blocks its event loop between them, so give it a thread of its own."""
    lines = sample.read_bytes().splitlines()

    def paced() -> Iterator[tuple[Spans, Spans]]:
        start = time.monotonic()
        for number, line in enumerate(lines):
            time.sleep(max(0, start + seconds * number / len(lines) - time.monotonic()))
            yield Spans.of([msgspec.json.decode(line)["thread"]]), Spans.of([line])

    return await publish(settings, await input_topic(settings), paced())


async def count_alerts(settings: Settings) -> int:
    """An alert commits with its comment's result, but a reader may see the result first."""
    topic, count = settings.topic("alerts"), 0
    with Cluster(settings) as cluster:
        for partition in range(await cluster.partitions(topic)):
            reader = Reader(cluster, topic, partition)
            reader.position = await reader.first_offset()
            async for records in reader.until(await reader.last_offset()):
                count += records.values.size
    return count
