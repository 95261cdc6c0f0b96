"""Publishes the demo's sample slowly enough to be read, and counts the alerts that it raised."""

import time
from collections.abc import Iterator
from pathlib import Path

import msgspec

from pipeline.columnar.spans import Spans
from pipeline.kafka.publish import input_topic, publish
from pipeline.kafka.reader import RangeReader
from pipeline.kafka.topics import topic_partitions_of
from pipeline.settings import Settings


def publish_slowly(settings: Settings, sample: Path, seconds: float) -> int:
    """One comment at a time. It blocks until the last is written."""
    lines = sample.read_bytes().splitlines()

    def paced() -> Iterator[tuple[Spans, Spans]]:
        start = time.monotonic()
        for number, line in enumerate(lines):
            time.sleep(max(0, start + seconds * number / len(lines) - time.monotonic()))
            yield Spans.of([msgspec.json.decode(line)["thread"]]), Spans.of([line])

    return publish(settings, input_topic(settings), paced())


def count_alerts(settings: Settings) -> int:
    """The number of alerts in the topic. The demo waits for them, since a consumer may see a result before its alert."""
    reader = RangeReader(settings)
    return sum(
        len(records.messages)
        for _, records in reader.read(reader.offset_ranges(topic_partitions_of(settings, "alerts"), wait=True))
    )
