"""The header of a `scored` record that says which input record each of its entries came from.

It holds a version, the partition, the length of the topic's name, the name, and an offset for each entry.
"""

import itertools
import struct

import numpy as np
from confluent_kafka import Message

from pipeline.columnar.spans import Ints
from pipeline.kafka.records import Headers, TopicPartition, headers_of

_NAME, _VERSION, _HEAD, _OFFSET = "origins", 1, struct.Struct("<BIB"), np.dtype("<i8")
FIXED_BYTES, ENTRY_BYTES = 300, _OFFSET.itemsize


def headers(tp: TopicPartition, offsets: Ints, bounds: list[int]) -> list[Headers]:
    """One for each record. `offsets` are those of all entries, and `bounds` where each record's begin, and the last's end."""
    topic, packed = tp.topic.encode(), offsets.astype(_OFFSET).tobytes()
    head = _HEAD.pack(_VERSION, tp.partition, len(topic)) + topic
    return [[(_NAME, head + packed[a * ENTRY_BYTES : b * ENTRY_BYTES])] for a, b in itertools.pairwise(bounds)]


def origin_of(record: Message, entry: int) -> tuple[TopicPartition, int] | None:
    """An entry's input partition and offset, or None if the record has no such header."""
    value = headers_of(record).get(_NAME, b"")
    try:
        version, partition, length = _HEAD.unpack_from(value)
        (offset,) = struct.unpack_from("<q", value, _HEAD.size + length + entry * ENTRY_BYTES)
    except struct.error:
        return None
    topic = value[_HEAD.size : _HEAD.size + length].decode(errors="replace")
    return (TopicPartition(topic, partition), offset) if version == _VERSION else None
