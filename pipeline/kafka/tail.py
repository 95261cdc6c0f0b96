"""Follows a topic's committed records."""

import contextlib
from collections.abc import Callable, Iterator

import confluent_kafka
import msgspec
from confluent_kafka import OFFSET_BEGINNING, KafkaError, Message

from pipeline.kafka import clients, registry, topics
from pipeline.kafka.dead_letters import DeadLetter
from pipeline.kafka.failures import failure
from pipeline.kafka.offsets import OffsetLookup
from pipeline.kafka.reader import RangeReader
from pipeline.kafka.records import ConsumerRecords, runs, topic_partition_of
from pipeline.kafka.results import output_decoder
from pipeline.settings import Settings

_STEP, _WAIT_SECONDS = 5000, 0.05
# Every consumer looks for a group's coordinator, though this one needs none.
_HARMLESS = (KafkaError._PARTITION_EOF, KafkaError.GROUP_AUTHORIZATION_FAILED)


def json_lines(settings: Settings, name: str) -> Callable[[list[Message]], list[bytes]]:
    """A function that puts each record of the topic with this short name on one line."""
    if name == "dead-letters":
        return lambda records: [msgspec.json.encode(DeadLetter.read(record).described()) for record in records]
    decode = output_decoder(settings) if name != "comments" else registry.decoder(settings)

    def lines_of(records: list[Message]) -> list[bytes]:
        values = decode(ConsumerRecords.of(records))[0].documents
        lines = [value or record.value() or b"null" for value, record in zip(values, records, strict=True)]
        return [b" ".join(line.splitlines()) for line in lines] if name == "comments" else lines

    return lines_of


def read_to_end(settings: Settings, name: str) -> Iterator[list[Message]]:
    """Yield batches of all that the topic with this short name holds now."""
    clients.reach(settings, timeout=5)
    reader = RangeReader(settings)
    for _, records in reader.read(reader.offset_ranges(topics.topic_partitions_of(settings, name), wait=False)):
        yield list(records.messages)


def tail(settings: Settings, name: str, from_start: bool, notify: Callable[[str], None]) -> Iterator[list[Message]]:
    """Yield batches from the topic with this short name, in order within each partition. An idle poll yields an empty list."""
    clients.reach(settings, timeout=5)
    tps, lookups = topics.topic_partitions_of(settings, name), OffsetLookup(settings)
    starts = lookups.first_offsets(tps) if from_start else lookups.end_offsets(tps, committed=True)
    with contextlib.closing(clients.consumer(settings)) as consumer:
        consumer.assign([confluent_kafka.TopicPartition(*tp, start) for tp, start in starts.items()])
        while True:
            records: list[Message] = []
            for run in runs(consumer.consume(_STEP, _WAIT_SECONDS)):
                tp, error = topic_partition_of(run[0]), run[0].error()
                if error is None:
                    records += run
                elif error.code() == KafkaError._AUTO_OFFSET_RESET:
                    notify(f"the next offset of {tp} is no longer there; going on from its first")
                    consumer.incremental_unassign([confluent_kafka.TopicPartition(*tp)])
                    consumer.incremental_assign([confluent_kafka.TopicPartition(*tp, OFFSET_BEGINNING)])
                elif error.code() not in _HARMLESS:
                    raise failure(error, str(tp))
            yield records
