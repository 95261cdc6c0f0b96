"""Fetch, process, write, commit: one transaction at a time for all of a worker's partitions, as in Kafka Streams."""

import logging
from collections import defaultdict
from collections.abc import Callable, Mapping
from concurrent.futures import wait
from typing import NamedTuple

from pipeline.errors import Fenced, TryAgain
from pipeline.kafka import checkpoints
from pipeline.kafka.records import TopicPartition
from pipeline.kafka.topics import Topic, is_another_topic
from pipeline.kafka.transactions import Rebalanced, TransactionalProducer
from pipeline.streaming import metrics
from pipeline.streaming.commit_policy import CommitPolicy
from pipeline.streaming.fetcher import Fetcher
from pipeline.streaming.group import GroupMembership, RebalanceListener
from pipeline.streaming.outbox import writes_of
from pipeline.streaming.stage import Chunk, Stage, StateCorrupted
from pipeline.streaming.task import PartitionTask
from pipeline.streaming.task_manager import TaskManager

log = logging.getLogger(__name__)

_FETCH_BYTES = 1 << 20  # the most input to fetch in one iteration
_IDLE_SECONDS, _SLOW_STAGE_SECONDS = 0.1, 0.02
_TICK_SECONDS = 2  # idle tasks get an empty chunk this often, to expire rows and skip transaction markers
_MAX_IN_FLIGHT = 2  # the most chunks of one partition that a slow stage may hold
_LONGEST_PAUSE, _STAGE_PAUSE_SECONDS, _REPEAT_SECONDS = 5, 2, 30


class Clients(NamedTuple):
    member: GroupMembership
    fetcher: Fetcher
    new_producer: Callable[[str], TransactionalProducer]  # makes the producer for a member id
    topic_id: Callable[[str], Callable[[], str]]  # as `OffsetLookup.topic_id`
    submit: Callable[[Stage, list[Chunk]], None]  # hands chunks to a stage's agent, which completes each `done`


class CommitLoop:
    """Runs transactions, and after any failure of Kafka resumes from the last commit.

    Its methods block, so run it in a thread of its own. They may raise Fatal.
    """

    def __init__(
        self, clients: Clients, manager: TaskManager, topics: Mapping[str, Topic], clock: Callable[[], float]
    ) -> None:
        self._clients, self._manager, self._topics, self._clock = clients, manager, topics, clock
        self._policy = CommitPolicy()
        self._producer: TransactionalProducer | None = None
        self._producer_for = ""  # the member id that the producer was made for
        self._uncommitted: list[Chunk] = []  # processed chunks, in the order in which they are written
        self._sent = 0  # how many of those are in the open transaction
        self._abandoned_transaction = False  # whether a dropped producer may have left a transaction open
        self._behind = False
        self._next_tick = self._pause = self._quiet_until = 0.0
        clients.member.join(manager.topics, RebalanceListener(manager.assign, self._revoked, self._lost))

    def run_once(self) -> None:
        """One iteration. It takes about 0.1 s at most, unless Kafka is slow to answer."""
        self._clients.member.poll()
        try:
            self._end_abandoned_transaction()
            self._manager.joined = bool(self._clients.member.id)
            if self._manager.joined:
                self._manager.advance()
            self._fetch()
            self._await_agents(self._dispatch())
            self._collect()
            self._send()
            if self._uncommitted and not self._policy.seconds_left(self._clock(), self._behind):
                self._policy.begin_commit(self._clock())
                if self._behind:  # the agents work on the next transaction while Kafka commits this one
                    self._fetch(block=False)
                    self._dispatch()
                self._commit()
        except (TryAgain, Fenced) as error:
            self._abort_and_recover(error)

    def close(self) -> None:
        """Commit what has been processed, and leave the group."""
        self._revoked(list(self._manager.tasks))
        self._clients.member.leave()

    def reached(self, point: str) -> None:
        """Called at each named point of a transaction. The fault run replaces it to crash there."""

    def _end_abandoned_transaction(self) -> None:
        """End the transaction that a failed producer left open. Recovery, here or on another worker, is blocked until then."""
        if self._abandoned_transaction:
            self._producer = self._clients.new_producer(self._producer_for)
            self._abandoned_transaction = False

    def _fetch(self, block: bool = True) -> None:
        tasks, now = self._manager.tasks, self._clock()
        self._behind = any(task.has_work and not task.stage.chunk_size for task in tasks.values())
        if self._behind:
            return
        slow = any(task.in_flight or task.has_work for task in tasks.values())
        idle_seconds = 0 if self._uncommitted else _SLOW_STAGE_SECONDS if slow else _IDLE_SECONDS
        for tp, fetched in self._clients.fetcher.fetch(
            block * self._policy.seconds_left(now), _FETCH_BYTES, idle_seconds
        ):
            tasks[tp].receive(fetched, now)
        self._behind = self._clients.fetcher.has_more and not slow

    def _dispatch(self) -> dict[Stage, list[Chunk]]:
        """Hand buffered records to the agents. The task that has waited longest goes first, since a transaction's size
        is limited.
        """
        chunks, tasks = defaultdict(list), self._manager.tasks.values()
        if tick := self._clock() >= self._next_tick:
            self._next_tick = self._clock() + _TICK_SECONDS
            self._check_topics()
        idle = (task for task in tasks if task.ready and not (task.has_work or task.in_flight))
        waiting = [task for task in tasks if task.has_work] + [task for task in idle if tick or not task.is_stored]
        for task in sorted(waiting, key=lambda task: task.progressed):
            if self._policy.room and len(task.in_flight) < _MAX_IN_FLIGHT:
                chunks[task.stage].append(chunk := task.next_chunk(self._topics, min(self._policy.room, _FETCH_BYTES)))
                self._policy.take(0 if task.stage.chunk_size else len(chunk.records.values.data) - 1)
        for stage, own in chunks.items():
            self._clients.submit(stage, own)
        return chunks

    def _await_agents(self, chunks: Mapping[Stage, list[Chunk]]) -> None:
        for stage, own in chunks.items():
            if not stage.chunk_size:
                wait([own[-1].done])
            elif not self._behind:  # wait briefly, so that a lone comment makes this commit
                wait([own[-1].done], _SLOW_STAGE_SECONDS)

    def _check_topics(self) -> None:
        if self._producer and not self._sent and self._clients.member.id:
            self._current_producer()
        for task in self._manager.tasks.values():
            if task.ready and is_another_topic(task.committed.topic_id, self._topics[task.source].id):
                raise TryAgain(f"{task.tp.topic} was deleted and made again")

    def _collect(self) -> None:
        """Queue finished chunks for the transaction, skipping those that changed nothing."""
        for task in self._manager.tasks.values():
            while task.in_flight and task.in_flight[0].done.done():
                chunk = task.in_flight.popleft()
                try:
                    chunk.done.result()
                except StateCorrupted:
                    task.one_by_one_until = chunk.checkpoint.offset
                    self._release([task.tp])
                    break
                except TryAgain as error:
                    self._wait_for_stage(task, error)
                    break
                if chunk.comments:
                    task.comments_per_offset = chunk.comments / max(1, chunk.checkpoint.offset - task.written.offset)
                if chunk.outbox.writes or chunk.checkpoint != task.written:
                    task.written = chunk.checkpoint
                    self._uncommitted.append(chunk)
        if not self._uncommitted:
            self._policy.restart()

    def _wait_for_stage(self, task: PartitionTask, error: TryAgain) -> None:
        """Give up a partition's buffered work for a while, since something that its stage needs is away."""
        if task.stage.stateful:
            raise error
        if self._clock() >= self._quiet_until:
            self._quiet_until = self._clock() + _REPEAT_SECONDS
            log.warning("the %s stage waits: %s", task.stage.name, error)
        self._release([task.tp], _STAGE_PAUSE_SECONDS)

    def _send(self) -> None:
        """Pass new chunks to the producer, which sends them in the background."""
        if self._sent == len(self._uncommitted):
            return
        unsent = self._uncommitted[self._sent :]
        if not self._sent:
            self._current_producer().begin()
            self.reached("begun")
        assert self._producer
        self._sent = len(self._uncommitted)
        self._producer.write(writes_of([chunk.outbox for chunk in unsent]))

    def _current_producer(self) -> TransactionalProducer:
        member_id = self._clients.member.id
        if not (self._producer and self._producer_for == member_id and self._producer.is_reusable()):
            self._producer = None  # close the old producer before the new one starts
            self._producer, self._producer_for = self._clients.new_producer(member_id), member_id
        return self._producer

    def _commit(self) -> None:
        producer, tasks = self._producer, self._manager.tasks
        assert producer
        changed = [tasks[tp] for tp in {chunk.tp for chunk in self._uncommitted}]
        # 1. Write each partition's checkpoint, and ask meanwhile whether the input topic is still the same one.
        inputs = {task.tp.topic: task.written.topic_id for task in changed if task.source == "comments"}
        answers = {topic: self._clients.topic_id(topic) for topic, known in inputs.items() if known}
        written = {checkpoints.key_of(task.stage.name, task.tp): task.written for task in changed}
        producer.write([checkpoints.as_write(written, self._topics)])
        self.reached("written")
        # 2. Add the offsets. Kafka takes them only from a member of the group's current generation.
        offsets = {t.tp: (t.written.offset, checkpoints.as_metadata(t.written, self._topics)) for t in changed}
        try:
            for own, metadata in self._clients.member.split_by_member(offsets):
                producer.send_offsets(own, metadata)
        except Rebalanced:
            self._sent = 0  # the next transaction writes this work again, less the partitions that moved
            return
        self.reached("offsets")
        for topic, answer in answers.items():
            if is_another_topic(inputs[topic], answer()):
                raise TryAgain(f"{topic} was deleted and made again")
        # 3. Commit.
        producer.commit()
        self.reached("committed")
        # 4. Count.
        done, self._uncommitted, self._sent, self._pause = self._uncommitted, [], 0, 0.0
        self._policy.committed(self._clock())
        self._count(changed, done)
        self._current_producer()  # replaces it now if need be

    def _count(self, changed: list[PartitionTask], done: list[Chunk]) -> None:
        now, stages = self._clock(), {task.stage for task in changed}
        for task in changed:
            task.committed, task.progressed = task.written, now
        for stage in stages:
            metrics.LAST_COMMIT.labels(stage.name).set_to_current_time()
            for task in self._manager.tasks.values() if stage.chunk_size else ():
                if task.stage is stage and task.in_flight:  # queued behind another partition, which is not a stall
                    task.progressed = now
        for chunk in done:
            for action in chunk.outbox.once_committed:
                action()

    def _release(self, tps: list[TopicPartition], pause: float = 0) -> None:
        """Try to commit, then reset these partitions' tasks. Afterwards no open transaction holds any of their work."""
        self._send()
        if self._uncommitted:
            self._policy.begin_commit(self._clock())
            self._commit()
        self._uncommitted = [chunk for chunk in self._uncommitted if chunk.tp not in tps]
        self._manager.reset([tp for tp in tps if tp in self._manager.tasks], pause)

    def _revoked(self, tps: list[TopicPartition]) -> None:
        try:
            self._release(tps)
        except (TryAgain, Fenced) as error:
            self._abort_and_recover(error)
        self._manager.remove(tps)

    def _lost(self, tps: list[TopicPartition]) -> None:
        self._abort_and_recover(Fenced("the group has given up on this worker"))
        self._manager.remove(tps)

    def _abort_and_recover(self, error: TryAgain | Fenced) -> None:
        """Forget all uncommitted work, and recover every partition from what Kafka holds."""
        log.warning(
            "%s; resuming from the last commit: %s", "fenced" if isinstance(error, Fenced) else "aborted", error
        )
        for task in self._manager.tasks.values():
            metrics.TASK_RESTARTS.labels(task.stage.name).inc(task.ready)
        self._manager.reset(list(self._manager.tasks), self._pause)
        self._pause = min(_LONGEST_PAUSE, max(0.5, 2 * self._pause))
        self._abandoned_transaction |= bool(self._producer_for)
        self._uncommitted, self._sent, self._producer = [], 0, None
        self._policy.failed()
