"""The header of a `scored` record that says which input record each of its entries came from.

It holds a version, the length of the topic's name, the name, and a partition and an offset for each entry.
"""

import itertools
import struct

import numpy as np
from confluent_kafka import Message

from pipeline.context.events import StructArray
from pipeline.kafka.records import Headers, TopicPartition, headers_of

PLACE = np.dtype([("partition", "<u4"), ("offset", "<i8")])
FIXED_BYTES, ENTRY_BYTES = 300, PLACE.itemsize
_NAME, _VERSION, _HEAD = "origins", 1, struct.Struct("<BB")


def headers(topic: str, places: StructArray, bounds: list[int]) -> list[Headers]:
    """One for each record. `places` are those of all entries, and `bounds` where each record's begin, and the last's end."""
    head, packed = _HEAD.pack(_VERSION, len(topic.encode())) + topic.encode(), places.tobytes()
    return [[(_NAME, head + packed[a * ENTRY_BYTES : b * ENTRY_BYTES])] for a, b in itertools.pairwise(bounds)]


def origin_of(record: Message, entry: int) -> tuple[TopicPartition, int] | None:
    """An entry's input partition and offset, or None if the record has no such header."""
    value = headers_of(record).get(_NAME, b"")
    try:
        version, length = _HEAD.unpack_from(value)
        partition, offset = struct.unpack_from("<Iq", value, _HEAD.size + length + entry * ENTRY_BYTES)
    except struct.error:
        return None
    topic = value[_HEAD.size : _HEAD.size + length].decode(errors="replace")
    return (TopicPartition(topic, partition), offset) if version == _VERSION else None
