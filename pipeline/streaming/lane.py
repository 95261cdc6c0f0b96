"""A lane owns one input partition: it fetches a chunk, has an agent handle it, and commits all that came of it at once."""

import asyncio
import logging
import math
import time
from abc import ABC, abstractmethod
from collections.abc import Awaitable, Callable, Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass

from pipeline.broker.cluster import OUT_OF_RANGE, TOO_LARGE, Cluster, Refused
from pipeline.broker.dead_letters import DeadLetter
from pipeline.broker.reader import Reader
from pipeline.broker.records import NO_RECORDS, Records
from pipeline.broker.topics import Topic, ensure
from pipeline.broker.writer import Writer
from pipeline.errors import BrokerUnavailable, MoodvaneError
from pipeline.intake.rejects import Reject
from pipeline.settings import Settings
from pipeline.streaming import checkpoints, metrics
from pipeline.streaming.checkpoints import Checkpoint
from pipeline.streaming.outbox import Outbox

log = logging.getLogger(__name__)

_REPORT_SECONDS = 0.5  # between copies of the offset to the group, each of which costs two more requests
_FETCH_BUDGET = 16 << 20  # for all of a topic's partitions together; a fetch still brings one whole record batch
_IDLE_SECONDS = 5
_PACE_SECONDS, _BURST = 0.035, 8  # a lane that keeps up commits no more often than this, after a burst of so many
_PURGE_SECONDS = 30


class Tainted(Exception):
    """An agent failed half-way through changing state. The lane restores it, and tries the same records with care."""


@dataclass(slots=True)
class Chunk:
    """An agent's unit of work. It may be empty. The agent fills `outbox`, and may add to `checkpoint`."""

    topic: str
    partition: int
    records: Records
    outbox: Outbox
    checkpoint: Checkpoint
    careful: bool
    handled: asyncio.Future[None]
    comments: int = 0  # that the records held, where each holds many

    @contextmanager
    def handling(self) -> Iterator[None]:
        """Tell the lane when the agent is done, or what it raised. Faust would restart the agent and say nothing."""
        try:
            yield
        except Exception as error:
            if not self.handled.done():
                self.handled.set_exception(error)
        if not self.handled.done():
            self.handled.set_result(None)

    def letter(self, row: int, reject: Reject) -> DeadLetter:
        keys, values, _, offsets, _ = self.records
        return DeadLetter(reject, self.topic, self.partition, int(offsets[row]), keys.item(row), values.item(row))


class Stage(ABC):
    """What the lanes of one topic do. `deliver` hands a chunk to the stage's agent."""

    name: str
    source: str  # the short name of the topic that it reads
    fetch_bytes = 4 << 20  # at most; a transaction costs the broker much the same whatever its size
    most_records: int | None = None  # in a chunk, for a stage that is slow
    vital = True  # whether its lag says that the worker is unhealthy
    purges = False  # whether input is deleted once it is committed
    deliver: Callable[[Chunk], Awaitable[None]]

    async def first_offset(self, reader: Reader) -> int:
        """Where a partition without a checkpoint begins."""
        return await reader.first_offset()

    async def restore(self, cluster: Cluster, partition: int, checkpoint: Checkpoint) -> None:  # noqa: B027
        """Bring a partition's state to what `checkpoint` describes."""

    def release(self, partition: int) -> None:  # noqa: B027
        """Forget a partition's state."""

    @abstractmethod
    async def handle(self, chunk: Chunk) -> None:
        """The lane may close at any wait, so a stage with state must not wait."""


class Lane:
    """Whatever Kafka does to a lane, it starts again from what is committed. Any other error ends its `task`."""

    def __init__(
        self,
        settings: Settings,
        topics: dict[str, Topic],
        stage: Stage,
        partition: int,
        group: str,
        owned: asyncio.Event,
    ) -> None:
        self.stage, self.partition, self.source = stage, partition, topics[stage.source]
        self._settings, self._topics, self._group, self._owned = settings, topics, group, owned
        self._key = checkpoints.lane_key(stage.name, self.source.name, partition)
        self._fetch_bytes = min(stage.fetch_bytes, _FETCH_BUDGET // self.source.partitions)
        self.ready = False
        self.behind = 0  # offsets
        self.comments_per_offset = 1.0
        self.oldest = time.time()  # the Kafka time of the last chunk's first record
        self.progressed = time.monotonic()  # when it last committed, or found nothing to do
        self._committing = self._closing = False
        self._careful_until = 0
        self.task = asyncio.create_task(self._run(), name=self._key)

    def close(self) -> None:
        """Let a commit that is under way finish, and end `task`."""
        self._closing = True
        if not self._committing:
            self.task.cancel()

    def reached(self, point: str) -> None:
        """Called at each named point of a commit. The fault run replaces it to crash there."""

    async def _run(self) -> None:
        pause = 0.0
        while not self._closing:
            await self._owned.wait()
            opened = time.monotonic()
            try:
                with Cluster(self._settings) as cluster:
                    await self._serve(cluster)
            except Tainted:
                continue
            except BrokerUnavailable as error:
                pause = 1.0 if time.monotonic() - opened > 30 else min(5.0, max(1.0, pause * 2))
                metrics.LANE_RESTARTS.labels(self.stage.name).inc()
                if not self._closing:
                    log.warning("%s starts again from its last commit in %g s: %s", self._key, pause, error)
                if isinstance(error, Refused) and error.code in TOO_LARGE:
                    await self._learn_limits()
            finally:
                self.ready = self._committing = False
                self.stage.release(self.partition)
            if not self._closing:
                await asyncio.sleep(pause)  # time to hear whether the partition went to another worker

    async def _learn_limits(self) -> None:
        """A topic's limit was lowered. Every lane shares `topics`, and cuts by the new one from now on."""
        with suppress(MoodvaneError):
            for name, topic in (await asyncio.to_thread(ensure, self._settings, [*self._topics], create=False)).items():
                self._topics[name] = self._topics[name]._replace(limit=topic.limit)

    async def _serve(self, cluster: Cluster) -> None:
        # The order is the guarantee: fence the last owner first, and only then read what it committed.
        writer = Writer(cluster, f"{self._settings.prefix}.{self.stage.name}.{self.partition}")
        await writer.open()
        reader = Reader(cluster, self.source.name, self.partition)
        checkpoint = await checkpoints.load(cluster, self._topics, self._key, Checkpoint) or Checkpoint("", 0)
        if checkpoint.topic_id != self.source.id or not (checkpoint.topic_id or checkpoint.offset):
            if checkpoint.topic_id:
                log.warning("%s was deleted and made again, so it is read from its start", self.source.name)
            checkpoint.topic_id, checkpoint.offset = self.source.id, await self.stage.first_offset(reader)
        await self.stage.restore(cluster, self.partition, checkpoint)
        reader.position, self.ready = checkpoint.offset, True
        reported, reported_at, purged_at, paced_to = -1, 0.0, -math.inf, 0.0
        while not self._closing:
            outbox, before = Outbox(self._topics), reader.position
            wait = _IDLE_SECONDS if reported == before else max(0.0, reported_at + _REPORT_SECONDS - time.monotonic())
            records = await self._fetch(reader, wait, outbox)
            if not self.behind:
                self.progressed = time.monotonic()
            checkpoint.offset, self.behind = reader.position, max(0, reader.end - before)
            self.oldest = records.times[0] / 1000 if records.values.size else time.time()
            comments = await self._handle(records, outbox, checkpoint, careful=before < self._careful_until)
            if comments:
                self.comments_per_offset = comments / (reader.position - before)
            now = time.monotonic()
            report = reported != reader.position and now >= reported_at + _REPORT_SECONDS
            if outbox.batches or reader.position != before or report:
                await self._commit(writer, outbox, checkpoint, report)
                if report:
                    reported, reported_at = reader.position, now
            self.behind, self.progressed = max(0, reader.end - reader.position), time.monotonic()
            if self.stage.purges and now > purged_at + _PURGE_SECONDS and not self._closing:
                purged_at = now
                await reader.delete_before(checkpoint.offset)
            if not self.behind and not self._closing:
                paced_to = max(paced_to, now - _BURST * _PACE_SECONDS) + _PACE_SECONDS
                if paced_to > self.progressed:
                    await asyncio.sleep(paced_to - self.progressed)

    async def _fetch(self, reader: Reader, wait: float, outbox: Outbox) -> Records:
        """Input that Kafka no longer has is reported in a dead letter, and the lane goes on with what is left."""
        try:
            records, most = await reader.fetch(wait, self._fetch_bytes), self.stage.most_records
            if most and records.values.size > most:
                records, reader.position = records.take(slice(most)), int(records.offsets[most])
            return records
        except Refused as error:
            if error.code != OUT_OF_RANGE:
                raise
        was = reader.position
        reader.position = min(max(was, await reader.first_offset()), await reader.last_offset())
        if reader.position != was:
            place = f"partition {self.partition} of {reader.topic}"
            if reader.position > was:
                message = f"offsets {was} to {reader.position - 1} of {place} were deleted unread: raise its retention"
            else:
                message = (
                    f"{place} was truncated from offset {was} to {reader.position}: forbid unclean leader elections"
                )
            if not self.stage.vital:
                message = f"for the {self.stage.name} stage only: {message}"
            log.error("input was lost: %s", message)
            outbox.bury([DeadLetter(Reject("InputLost", message), reader.topic, self.partition, was, None, None)])
        return NO_RECORDS

    async def _handle(self, records: Records, outbox: Outbox, checkpoint: Checkpoint, careful: bool) -> int:
        handled = asyncio.get_running_loop().create_future()
        chunk = Chunk(self.source.name, self.partition, records, outbox, checkpoint, careful, handled)
        await self.stage.deliver(chunk)
        try:
            await handled
        except Tainted:
            self._careful_until = checkpoint.offset
            raise
        return chunk.comments

    async def _commit(self, writer: Writer, outbox: Outbox, checkpoint: Checkpoint, report: bool) -> None:
        checkpoints.save(outbox, self._key, checkpoint)
        group_offset = (self._group, (self.source.name, self.partition), checkpoint.offset) if report else None
        self._committing = True
        await writer.commit(outbox.batches, group_offset, self.reached)
        self._committing = False
        metrics.LAST_COMMIT.labels(self.stage.name).set_to_current_time()
        for action in outbox.once_committed:
            action()
