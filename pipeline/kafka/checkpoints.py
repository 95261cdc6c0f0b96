"""Checkpoints: each partition's committed offset and the size of its state; and the layout that the state depends on.

A checkpoint is written twice, in the transaction that it describes. The copy in the metadata of the group's offset is
quick to read. The copy in the compacted `checkpoints` topic outlives the group's offsets, which expire after seven idle
days.
"""

from collections.abc import Collection, Mapping
from typing import TypeVar

import msgspec

from pipeline.columnar.spans import Spans
from pipeline.errors import SettingsError
from pipeline.kafka.reader import RangeReader
from pipeline.kafka.records import TopicPartition, Write
from pipeline.kafka.topics import Topic, is_another_topic

_PARTITION = 0  # always, so that adding partitions to the topic cannot hide a checkpoint


class Stored(msgspec.Struct, kw_only=True):
    v: int = 1


class Checkpoint(msgspec.Struct):
    """Version 1 ends with `streams`. The release that wrote it refuses version 2, so the two never run together."""

    topic_id: str
    offset: int
    rows: int = 0  # `rows`, `serial` and `newest` describe the table, so that a restore can be checked
    serial: int = 0
    streams: list[tuple[float, ...]] = []  # what the adaptive rule has learnt
    leader_epoch: int | None = None  # of the record before `offset`, to detect a truncated log
    newest: int | None = None  # the highest serial among the rows
    history_serial: int = 0
    openings: list[tuple[float, ...]] = []  # how new contexts have started
    v: int = 2


class Layout(Stored):
    """What every worker of a pipeline must agree on."""

    partitions: int
    keyword_hours: int
    thread_days: float


class _Metadata(msgspec.Struct):
    checkpoints_id: str  # the id of the `checkpoints` topic: deleting it invalidates this copy too
    checkpoint: msgspec.Raw


S = TypeVar("S", bound=Stored | Checkpoint)


def key_of(stage: str, tp: TopicPartition) -> str:
    return f"{stage}/{tp.topic}/{tp.partition}"


def as_metadata(checkpoint: Checkpoint, topics: Mapping[str, Topic]) -> str:
    return msgspec.json.encode(
        _Metadata(topics["checkpoints"].id, msgspec.Raw(msgspec.json.encode(checkpoint)))
    ).decode()


def from_metadata(metadata: str | None, topics: Mapping[str, Topic]) -> Checkpoint | None:
    """The checkpoint in an offset's metadata, or None if it has none, as after an offset reset."""
    try:
        found = msgspec.json.decode(metadata or "", type=_Metadata)
    except msgspec.DecodeError:
        return None
    stale = is_another_topic(found.checkpoints_id, topics["checkpoints"].id)
    return None if stale else decode(bytes(found.checkpoint), Checkpoint)


def as_write(records: Mapping[str, Stored | Checkpoint], topics: Mapping[str, Topic]) -> Write:
    keys, values = Spans.of(list(records)), Spans.of([msgspec.json.encode(value) for value in records.values()])
    return Write(topics["checkpoints"].name, _PARTITION, keys, values)


def read(reader: RangeReader, topics: Mapping[str, Topic], keys: Collection[str], *, wait: bool) -> dict[str, bytes]:
    """The last committed values of those keys that have one. It searches back from the end, in growing steps.

    Without `wait` it reads only up to the first open transaction.
    """
    tp = TopicPartition(topics["checkpoints"].name, _PARTITION)
    if not keys:
        return {}
    unread, step, wanted = reader.offset_ranges([tp], wait=wait)[tp], 20_000, {key.encode() for key in keys}
    found: dict[bytes | None, bytes | None] = {}
    while unread and not wanted <= found.keys():
        older = {
            message.key(): message.value()
            for _, records in reader.read({tp: unread[-step:]})
            for message in records.messages
            if message.key() in wanted
        }
        found, unread, step = older | found, unread[:-step], step * 8
    return {key.decode(): value for key, value in found.items() if key and value}


def decode(value: bytes, kind: type[S]) -> S:
    """Raises SettingsError for a version from a later release."""
    try:
        if 1 <= msgspec.json.decode(value, type=Stored).v <= (2 if kind is Checkpoint else 1):
            return msgspec.json.decode(value, type=kind)
    except msgspec.DecodeError:
        pass
    raise SettingsError("`checkpoints` holds a record that this release cannot read: upgrade Moodvane")
