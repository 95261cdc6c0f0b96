"""The `checkpoints` topic: how far each lane has got, and the layout that its state depends on.

A checkpoint is written in the transaction that it describes. The group's offsets are only a copy for lag monitors:
Kafka forgets them after seven idle days, while it keeps the state.
"""

from collections.abc import Mapping
from typing import TypeVar

import msgspec

from pipeline.broker.cluster import Cluster
from pipeline.broker.reader import Reader
from pipeline.broker.records import columns
from pipeline.broker.topics import Topic
from pipeline.errors import SettingsError
from pipeline.streaming.outbox import Outbox

VERSION = 1
_PARTITION = 0  # always, so that adding partitions to the topic cannot hide a checkpoint


class Stored(msgspec.Struct, kw_only=True):
    v: int = VERSION


class Checkpoint(Stored):
    """`rows` and `serial` describe the lane's part of the table, so that a restore can be checked against them."""

    topic_id: str
    offset: int
    rows: int = 0
    serial: int = 0
    streams: list[tuple[float, ...]] = []  # what the adaptive rule has learnt


class Layout(Stored):
    """What every worker of a pipeline must agree on."""

    partitions: int
    keyword_hours: int
    thread_days: float


S = TypeVar("S", bound=Stored)


def lane_key(stage: str, topic: str, partition: int) -> str:
    return f"{stage}/{topic}/{partition}"


def save(outbox: Outbox, key: str, value: Stored) -> None:
    outbox.add("checkpoints", _PARTITION, *columns([(key.encode(), msgspec.json.encode(value))]))


async def load(cluster: Cluster, topics: Mapping[str, Topic], key: str, kind: type[S], wait: bool = True) -> S | None:
    """The last committed value of a key. Fence its writer first. It searches back from the end, in growing steps.

    Without `wait` it reads only up to the first open transaction, which may be a dead worker's that nobody has fenced yet.
    """
    reader = Reader(cluster, topics["checkpoints"].name, _PARTITION)
    first, end, step = await reader.first_offset(), await reader.last_offset(committed=not wait), 256
    while end > first:
        reader.position = start = max(first, end - step)
        found = [
            records.values.item(row)
            async for records in reader.until(end)
            for row, other in enumerate(records.keys.items())
            if other == key.encode()
        ]
        if found:
            return None if found[-1] is None else _decode(found[-1], kind)
        end, step = start, step * 8
    return None


def _decode(value: bytes, kind: type[S]) -> S:
    try:
        if msgspec.json.decode(value, type=Stored).v == VERSION:
            return msgspec.json.decode(value, type=kind)
    except msgspec.DecodeError:
        pass
    raise SettingsError("`checkpoints` holds a record that this release cannot read: upgrade Moodvane")
