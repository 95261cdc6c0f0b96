"""Kafka's records in columns, as they are fetched and as they are written."""

import itertools
from collections.abc import Iterator, Mapping, Sequence
from operator import itemgetter
from typing import NamedTuple, Self

import numpy as np
from confluent_kafka import Message

from pipeline.columnar.spans import Ints, Spans

OVERHEAD = 85  # the most bytes that a batch of one record adds to the record's key, value and headers
SCHEMA_HEADER = "__value_schema_id"  # where Confluent's serializers may put the id, in place of a prefix
INPUT_TIME_HEADER = "input_time_ms"  # on a dead letter or an alert: the Kafka timestamp of the record that caused it

Headers = list[tuple[str, bytes]]


class TopicPartition(NamedTuple):
    topic: str
    partition: int

    def __str__(self) -> str:
        return f"partition {self.partition} of {self.topic}"


class ConsumerRecords(NamedTuple):
    """Records of one partition, in order. Keys and headers are seldom needed, and stay in `messages`."""

    values: Spans
    offsets: Ints
    times: Ints  # in milliseconds; negative where a record has none
    messages: Sequence[Message]
    documents: list[bytes | None]  # the same as `values`

    @classmethod
    def of(cls, messages: Sequence[Message]) -> Self:
        count = len(messages)
        if count and (last := messages[-1].offset() or 0) - (first := messages[0].offset() or 0) == count - 1:
            offsets = np.arange(first, last + 1)
        else:
            offsets = np.fromiter(map(Message.offset, messages), np.int64, count)
        times = np.fromiter(map(itemgetter(1), map(Message.timestamp, messages)), np.int64, count)
        documents = list(map(Message.value, messages))
        return cls(Spans.of(documents), offsets, times, messages, documents)

    def with_values(self, documents: list[bytes | None]) -> "ConsumerRecords":
        return self._replace(values=Spans.of(documents), documents=documents)

    def keys(self) -> Spans:
        return Spans.of(list(map(Message.key, self.messages)))

    def take(self, rows: slice) -> "ConsumerRecords":
        return ConsumerRecords(self.values.take(rows), *(column[rows] for column in self[1:]))  # type: ignore[arg-type]


class Write(NamedTuple):
    topic: str
    partition: int | list[int]  # of all the records, or of each
    keys: Spans
    values: Spans
    headers: Sequence[Headers] | None = None


def headers_of(message: Message) -> dict[str, bytes]:
    return {name: value for name, value in dict(message.headers() or ()).items() if isinstance(value, bytes)}


def number_in(headers: Mapping[str, bytes], name: str, otherwise: int) -> int:
    """A header's value, if it is a natural number that fits 64 bits."""
    return int(digits) if (digits := headers.get(name, b"")).isdigit() and len(digits) < 19 else otherwise


def topic_partition_of(message: Message) -> TopicPartition:
    return TopicPartition(message.topic() or "", message.partition() or 0)


def runs(messages: list[Message]) -> Iterator[list[Message]]:
    """Split a consumer's messages into runs from one partition, keeping their order. Each error or event is a run of its own."""
    parts = (list(own) for _, own in itertools.groupby(messages, Message.partition))
    for part in (list(own) for same in parts for _, own in itertools.groupby(same, Message.topic)):
        if not any(map(Message.error, part)):
            yield part
            continue
        for is_event, own in itertools.groupby(part, lambda message: message.error() is not None):
            alike = list(own)
            yield from ([message] for message in alike) if is_event else [alike]
