"""The interface between the commit loop and a stage, and the unit of work that passes between them."""

import threading
from abc import ABC, abstractmethod
from collections.abc import Callable, Mapping
from concurrent.futures import Future
from dataclasses import dataclass, field

import numpy as np

from pipeline.intake.comments import Batch
from pipeline.intake.rejects import Reject
from pipeline.intake.times import NO_TIME
from pipeline.kafka.checkpoints import Checkpoint
from pipeline.kafka.dead_letters import DeadLetter
from pipeline.kafka.offsets import OffsetLookup, Offsets
from pipeline.kafka.reader import RangeReader
from pipeline.kafka.records import ConsumerRecords, TopicPartition
from pipeline.kafka.registry import Decode, undecoded
from pipeline.streaming.outbox import Outbox


class StateCorrupted(Exception):
    """A stage failed half-way through changing its state. The state is restored, and the records are tried one by one."""


class StateMismatch(Exception):
    """What was restored is not what the checkpoint describes."""


@dataclass(slots=True)
class Chunk:
    """Zero or more records of one partition. `checkpoint` is the partition's position once `outbox` has committed."""

    tp: TopicPartition
    records: ConsumerRecords
    outbox: Outbox
    checkpoint: Checkpoint
    one_by_one: bool = False  # whether to isolate poison records, since these failed before
    dropped: threading.Event = field(default_factory=threading.Event)  # set once nobody will commit this work
    done: Future[None] = field(default_factory=Future)
    comments: int = 0  # how many comments the records held, for topics that pack several

    def batch(self, decode: Decode = undecoded) -> tuple[Batch, dict[int, Reject]]:
        """The records as the intake reads them, and by row those that cannot be decoded, which it will skip.

        A comment without a timestamp takes its record's. Raises TryAgain.
        """
        (records, rejects), origin = decode(self.records), f"{self.tp.topic}:{self.tp.partition}:"
        times = np.where(records.times < 0, NO_TIME, records.times)
        return Batch(records.values, origin, records.offsets, times, documents=records.documents), rejects

    def dead_letter(self, row: int, reject: Reject) -> DeadLetter:
        offset, time_ms = int(self.records.offsets[row]), int(self.records.times[row])
        return DeadLetter.of(reject, self.tp, offset, time_ms, self.records.messages[row])


class Stage(ABC):
    """Turns records into writes. Its agent calls `process` with one chunk at a time, in order."""

    name: str
    sources: tuple[str, ...]  # the short names of the topics that it reads, if they exist
    chunk_size: int | None = None  # set by a slow stage, which runs in its own thread while commits go on
    stateful = False
    affects_health = True  # whether the worker is unhealthy when this stage stalls

    @abstractmethod
    def process(self, chunk: Chunk) -> None:
        """Fill the chunk's outbox. A stateful stage also describes its state in the chunk's checkpoint.

        A stateless stage may raise TryAgain: the partition then waits, and goes on from its last commit.
        """

    def first_offsets(self, lookups: OffsetLookup, tps: list[TopicPartition]) -> Offsets:
        """The starting offsets of partitions that have no checkpoint."""
        return lookups.first_offsets(tps)

    def restore(
        self, reader: RangeReader, checkpoints: Mapping[int, Checkpoint], wanted: Callable[[], bool]
    ) -> dict[int, object]:
        """Each partition's state as its checkpoint describes it. Called in the recovery thread; see `RangeReader.read`."""
        return dict.fromkeys(checkpoints)

    def open(self, partition: int, state: object) -> None:  # noqa: B027
        """Begin using the state that `restore` returned for a partition."""

    def close(self, partition: int) -> None:  # noqa: B027
        """Forget a partition's state."""
