"""Reads the committed results of the `sentiment` topic, up to its present end."""

from collections.abc import Iterator

from pipeline.errors import SettingsError
from pipeline.intake.comments import Batch, Dropped
from pipeline.intake.rejects import Reject
from pipeline.kafka import clients, registry
from pipeline.kafka.reader import RangeReader
from pipeline.kafka.records import ConsumerRecords
from pipeline.kafka.topics import topic_partitions_of
from pipeline.settings import Settings


def output_decoder(settings: Settings) -> registry.Decode:
    """For results and alerts. It raises SettingsError if they are Avro and no registry is set."""
    decode = registry.decoder(settings)

    def checked(records: ConsumerRecords) -> tuple[ConsumerRecords, dict[int, Reject]]:
        if not settings.schema_registry and any(value and value[0] == 0 for value in records.documents):
            raise SettingsError("the topic holds Avro: give --schema-registry")
        return decode(records)

    return checked


def result_batches(settings: Settings, written_since: int | None) -> Iterator[Batch]:
    """Raises MoodvaneError. `written_since` is in epoch milliseconds."""
    clients.reach(settings, timeout=5)
    reader, tps = RangeReader(settings), topic_partitions_of(settings, "sentiment")
    ranges = reader.offset_ranges(tps, wait=False)
    if written_since is not None:
        ranges = {
            tp: range(start, ranges[tp].stop) for tp, start in reader.lookups.offsets_at(tps, written_since).items()
        }
    decode = output_decoder(settings)
    for tp, fetched in reader.read(ranges):
        if fetched.values.size:
            records, rejects = decode(fetched)
            by_offset: Dropped = {int(records.offsets[row]): reject for row, reject in rejects.items()}
            yield Batch(records.values, f"{tp.topic}:{tp.partition}:", records.offsets, records.times, by_offset)
