"""Reads the committed results of the `sentiment` topic, up to its present end."""

from collections.abc import Iterator

from pipeline.intake.comments import Batch
from pipeline.kafka import clients
from pipeline.kafka.reader import RangeReader
from pipeline.kafka.topics import topic_partitions_of
from pipeline.settings import Settings


def result_batches(settings: Settings, written_since: int | None) -> Iterator[Batch]:
    """Raises MoodvaneError. `written_since` is in epoch milliseconds."""
    clients.reach(settings, timeout=5)
    reader, tps = RangeReader(settings), topic_partitions_of(settings, "sentiment")
    ranges = reader.offset_ranges(tps, wait=False)
    if written_since is not None:
        ranges = {
            tp: range(start, ranges[tp].stop) for tp, start in reader.lookups.offsets_at(tps, written_since).items()
        }
    for tp, records in reader.read(ranges):
        if records.values.size:
            yield Batch(records.values, f"{tp.topic}:{tp.partition}:", records.offsets, records.times)
