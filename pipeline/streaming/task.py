"""One partition's progress through a stage: its records are fetched, buffered, processed, written and committed."""

import logging
import threading
import time
from collections import deque
from collections.abc import Mapping

import msgspec
from confluent_kafka import Message

from pipeline.kafka.checkpoints import Checkpoint
from pipeline.kafka.dead_letters import DeadLetter, only_for
from pipeline.kafka.records import ConsumerRecords, TopicPartition
from pipeline.kafka.topics import Topic
from pipeline.streaming.fetcher import EndOfPartition, Fetched, FetchedRecords, Gap
from pipeline.streaming.outbox import Outbox
from pipeline.streaming.stage import Chunk, Stage

log = logging.getLogger(__name__)

STALL_SECONDS = 60
_RETRY_SECONDS, _REPEAT_SECONDS = 1, 60
_MESSAGE_BYTES = 200  # the memory that a buffered message takes, beside its value
_FULL, _LOW = 256 << 10, 64 << 10  # the watermarks at which a slow stage's fetching pauses and resumes


class PartitionTask:
    """Belongs to the commit loop's thread. Other threads only read it, and call `saw_end`."""

    def __init__(self, stage: Stage, source: str, tp: TopicPartition, now: float) -> None:
        self.stage, self.source, self.tp = stage, source, tp  # `source` is the topic's short name
        self.ready = self.fetching = False
        self.one_by_one_until = 0  # the offset up to which records are tried one by one
        self.comments_per_offset = 1.0
        self.oldest = time.time()  # the Kafka time of the oldest record that waits, roughly
        self.progressed = now  # when it last committed, or was found to have nothing to do
        self.end = self.position = 0  # the partition's committed end; the next offset to fetch
        self.leader_epoch: int | None = None
        self.dispatched = self.written = self.committed = Checkpoint("", 0)
        self.in_flight: deque[Chunk] = deque()
        self.dropped = threading.Event()
        self._buffer: list[Message] = []
        self._bytes = 0
        self._gap: Gap | None = None
        self._retry_at = self._quiet_until = 0.0

    def open(self, checkpoint: Checkpoint, state: object, stored: bool) -> None:
        """Start from a checkpoint. Unless it is already `stored` in the group's offsets, the next transaction writes it."""
        self.stage.open(self.tp.partition, state)
        self.position, self.leader_epoch = checkpoint.offset, checkpoint.leader_epoch
        self.dispatched = self.committed = checkpoint
        self.written = checkpoint if stored else msgspec.structs.replace(checkpoint, v=0)
        self.ready, self.dropped = True, threading.Event()

    def close(self) -> None:
        """Drop all that is not committed. The caller has stopped the fetch."""
        self.dropped.set()
        self.stage.close(self.tp.partition)
        self.ready = self.fetching = False
        self._buffer, self._bytes, self._gap, self.position = [], 0, None, self.committed.offset
        self.in_flight.clear()

    def receive(self, fetched: Fetched, now: float) -> None:
        if isinstance(fetched, FetchedRecords):
            self._note_idleness(now)
            self._buffer += fetched.messages
            self._bytes += fetched.size
            self.position, self.leader_epoch = (
                (fetched.messages[-1].offset() or 0) + 1,
                fetched.messages[-1].leader_epoch(),
            )
        elif isinstance(fetched, EndOfPartition):
            self._note_idleness(now)
            if fetched.offset > self.position:  # skipped transaction markers, whose leader epoch is unknown
                self.position, self.leader_epoch = fetched.offset, None
        elif isinstance(fetched, Gap):
            self.fetching, self._gap = False, fetched
        else:
            self.fetching, self._retry_at = False, now + _RETRY_SECONDS
            self.end = max(self.end, self.position + 1)  # count a failing partition as lagging
            if now >= self._quiet_until:
                self._quiet_until = now + _REPEAT_SECONDS
                log.warning("fetch failed, retrying: %s", fetched.error)

    def wants_records(self, now: float) -> bool:
        held = self._bytes + _MESSAGE_BYTES * len(self._buffer)
        has_room = not self.stage.chunk_size or held < (_FULL if self.fetching else _LOW)
        return self.ready and has_room and self._gap is None and now >= self._retry_at

    @property
    def is_stored(self) -> bool:
        """Whether the group's offsets have, or are about to get, a checkpoint of this task."""
        return self.written.v > 0

    @property
    def has_work(self) -> bool:
        return bool(self._buffer or self._gap)

    def next_chunk(self, topics: Mapping[str, Topic], max_bytes: int) -> Chunk:
        """The next buffered records, about `max_bytes` of them and at least one. Without any, a chunk only moves the offset."""
        count = min(len(self._buffer), max(1, len(self._buffer) * max_bytes // max(1, self._bytes)))
        count = min(count, self.stage.chunk_size or count)
        records, self._buffer = ConsumerRecords.of(self._buffer[:count]), self._buffer[count:]
        self._bytes = max(0, self._bytes - len(records.values.data)) if self._buffer else 0
        outbox, one_by_one = Outbox(topics), self.dispatched.offset < self.one_by_one_until
        if count:
            self.oldest = records.times[0] / 1000
        elif self._gap:
            self._skip(self._gap, outbox)
        if self._buffer:
            offset, epoch = int(records.offsets[-1]) + 1, records.messages[-1].leader_epoch()
        else:
            offset, epoch = self.position, self.leader_epoch
        self.dispatched = msgspec.structs.replace(self.dispatched, offset=offset, leader_epoch=epoch)
        self.in_flight.append(Chunk(self.tp, records, outbox, self.dispatched, one_by_one, self.dropped))
        return self.in_flight[-1]

    def saw_end(self, end: int | None, now: float) -> None:
        """Record the partition's last stable offset, or None if the lookup failed for this partition only."""
        self._note_idleness(now)
        failing = end is None or (self.ready and now < self._retry_at + 2 * _RETRY_SECONDS and self._retry_at > 0)
        self.end = max(end or 0, self.end, self.position + 1) if failing else end or 0

    @property
    def lag(self) -> int:
        """The uncommitted offsets, not counting transaction markers that have been skipped."""
        if not self.ready and not self.end:
            return 0
        settled = not (self.has_work or self.in_flight) and self.written == self.committed
        return max(0, max(self.end, self.position) - (self.position if settled else self.committed.offset))

    def stalled_for(self, now: float) -> float:
        """Seconds without progress while input waits, if that is too long; else 0."""
        idle = now - self.progressed
        return idle if self.lag and idle > STALL_SECONDS else 0

    def _note_idleness(self, now: float) -> None:
        if not self.lag:
            self.progressed, self.oldest = now, time.time()

    def _skip(self, gap: Gap, outbox: Outbox) -> None:
        """Skip a gap, with a dead letter."""
        reject = gap.reject if self.stage.affects_health else only_for(self.stage.name, gap.reject)
        log.error("input was lost: %s", reject.message)
        outbox.dead_letter([DeadLetter(reject, *self.tp, self.position, None, None)])
        self._gap, self.position, self.leader_epoch = None, gap.offset, None
