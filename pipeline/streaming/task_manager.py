"""A worker's assigned partitions: opening and closing their tasks, and reporting their lag and health."""

import logging
import time
from collections.abc import Callable, Iterable, Mapping, Sequence
from concurrent.futures import Future, wait
from typing import NamedTuple

from pipeline.errors import TryAgain
from pipeline.kafka.checkpoints import Checkpoint
from pipeline.kafka.records import TopicPartition
from pipeline.kafka.topics import Topic
from pipeline.streaming import metrics
from pipeline.streaming.fetcher import Fetcher
from pipeline.streaming.stage import Stage
from pipeline.streaming.task import PartitionTask

log = logging.getLogger(__name__)

_RETRY_SECONDS = 1


class Recovered(NamedTuple):
    checkpoint: Checkpoint
    state: object
    stored: bool  # whether the group's offset holds this very checkpoint


# Starts recovering partitions of one topic in the background. It may give up once the callback returns false.
Recover = Callable[[Stage, list[TopicPartition], Callable[[], bool]], Future[dict[TopicPartition, Recovered]]]


class TaskManager:
    """Partitions are recovered in the background, so those that are open never wait for them."""

    def __init__(
        self,
        stages: Sequence[Stage],
        topics: Mapping[str, Topic],
        fetcher: Fetcher,
        recover: Recover,
        clock: Callable[[], float],
    ) -> None:
        self._stages = {
            topics[name].name: (stage, name) for stage in stages for name in stage.sources if name in topics
        }
        self._table_partitions = topics["scored"].partitions
        self._fetcher, self._recover, self._clock = fetcher, recover, clock
        self.tasks: dict[TopicPartition, PartitionTask] = {}
        self.joined = False
        self._recovering: dict[TopicPartition, Future[dict[TopicPartition, Recovered]]] = {}
        self._retry_at = 0.0
        for stage in stages:
            self._export(stage)

    @property
    def topics(self) -> list[str]:
        return list(self._stages)

    def assign(self, tps: Iterable[TopicPartition]) -> None:
        kept = len(self.tasks)
        for tp in tps:
            stage, source = self._stages[tp.topic]
            # Ignore partitions added to `scored`; the next start refuses them.
            if not stage.stateful or tp.partition < self._table_partitions:
                self.tasks = self.tasks | {tp: PartitionTask(stage, source, tp, self._clock())}
        if len(self.tasks) > kept:
            log.info("rebalanced to %d partitions: %d kept, %d new", len(self.tasks), kept, len(self.tasks) - kept)

    def remove(self, tps: Iterable[TopicPartition]) -> None:
        self.reset(gone := [tp for tp in tps if tp in self.tasks])
        # A new dict, since other threads read it.
        self.tasks = {tp: task for tp, task in self.tasks.items() if tp not in gone}

    def reset(self, tps: Iterable[TopicPartition], pause: float = 0) -> None:
        """Drop the partitions' uncommitted work and state. They are recovered again after the pause."""
        self._retry_at = self._clock() + pause
        for tp in tps:
            task = self.tasks[tp]
            self._recovering.pop(tp, None)
            self._fetcher.stop(tp)
            if task.stage.stateful:  # its agent must be done with the state
                wait([chunk.done for chunk in task.in_flight])
            task.close()

    def advance(self) -> None:
        """Open what has been recovered, begin to recover the rest, and fetch for the tasks that have room. Raises Fatal."""
        now = self._clock()
        for future in {future for future in self._recovering.values() if future.done()}:
            self._open(future)
        closed = [task for task in self.tasks.values() if not task.ready and task.tp not in self._recovering]
        for topic, (stage, _) in self._stages.items() if closed and now >= self._retry_at else ():
            if tps := [task.tp for task in closed if task.tp.topic == topic]:
                self._begin_recovery(stage, tps)
        for task in self.tasks.values():
            if task.wants_records(now) != task.fetching:
                task.fetching = not task.fetching
                if task.fetching:
                    self._fetcher.start(task.tp, task.position, task.leader_epoch)
                else:
                    self._fetcher.stop(task.tp)

    def _begin_recovery(self, stage: Stage, tps: list[TopicPartition]) -> None:
        mine: list[Future[dict[TopicPartition, Recovered]]] = []
        mine.append(self._recover(stage, tps, lambda: not mine or all(self._recovering.get(p) is mine[0] for p in tps)))
        self._recovering |= dict.fromkeys(tps, mine[0])

    def _open(self, future: Future[dict[TopicPartition, Recovered]]) -> None:
        tps = [tp for tp, own in self._recovering.items() if own is future]
        for tp in tps:
            del self._recovering[tp]
        try:
            recovered = future.result()
        except TryAgain as error:
            self._retry_at = self._clock() + _RETRY_SECONDS
            log.warning("restoring %d partitions failed, retrying: %s", len(tps), error)
            return
        for tp in tps:
            self.tasks[tp].open(*recovered[tp])

    def not_ready(self) -> str | None:
        if not self.joined:
            return "joining the group"
        waiting = sum(not task.ready for task in self.tasks.values())
        return f"{waiting} of {len(self.tasks)} partitions are being opened or restored" if waiting else None

    def not_healthy(self) -> str | None:
        for task in self.tasks.values():
            if task.stage.affects_health and (idle := task.stalled_for(self._clock())):
                return f"{task.tp} is behind, and has made no progress for {idle:.0f} s"
        return None

    def lag(self, stage: Stage) -> int:
        """The comments that wait for a stage."""
        return round(sum(task.lag * task.comments_per_offset for task in self.tasks.values() if task.stage is stage))

    def _export(self, stage: Stage) -> None:
        def own() -> list[PartitionTask]:
            return [task for task in self.tasks.values() if task.stage is stage]

        def oldest() -> float:
            return max([0.0, *(time.time() - task.oldest for task in own() if task.lag)])

        metrics.LAG.labels(stage.name).set_function(lambda: self.lag(stage))
        metrics.LAG_SECONDS.labels(stage.name).set_function(oldest)
        metrics.PARTITIONS.labels(stage.name).set_function(lambda: sum(task.ready for task in own()))
        metrics.STALLED.labels(stage.name).set_function(
            lambda: sum(task.stalled_for(self._clock()) > 0 for task in own())
        )
        metrics.TASK_RESTARTS.labels(stage.name)
