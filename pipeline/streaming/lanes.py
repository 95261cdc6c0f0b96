"""The lanes that a worker has now, and what they say of its health."""

import asyncio
import logging
import time
from collections.abc import Sequence

from pipeline.broker.topics import Topic
from pipeline.settings import Settings
from pipeline.streaming import metrics
from pipeline.streaming.assignment import Place
from pipeline.streaming.lane import Lane, Stage
from pipeline.streaming.membership import Membership

log = logging.getLogger(__name__)

STALL_SECONDS = 60
_CLOSE_SECONDS = 5


class Lanes:
    def __init__(
        self, settings: Settings, topics: dict[str, Topic], stages: Sequence[Stage], group: str, worker: str
    ) -> None:
        self._settings, self._topics, self._group = settings, topics, group
        self._stages = {topics[stage.source].name: stage for stage in stages}
        self._membership = Membership(settings, group, self._stages, worker, self._assign)
        self._wanted: set[Place] = set()
        self.open: dict[Place, Lane] = {}
        self._failure: asyncio.Future[None] = asyncio.get_running_loop().create_future()
        for stage in stages:
            self._export(stage)

    async def run(self, stop: asyncio.Future[None]) -> None:
        """Until `stop` is done. Raises what a lane or the group could not overcome."""
        member = asyncio.create_task(self._membership.run())
        try:
            done, _ = await asyncio.wait([stop, member, self._failure], return_when=asyncio.FIRST_COMPLETED)
            done.pop().result()
        finally:
            self._membership.settled.clear()
            self._stages = {}
            self._assign(set())
            if self.open:
                await asyncio.wait([lane.task for lane in self.open.values()], timeout=_CLOSE_SECONDS)
            member.cancel()
            await asyncio.wait([member])

    def not_ready(self) -> str | None:
        lanes = list(self.open.values())
        if not lanes and not self._membership.settled.is_set():
            return "joining the group"
        waiting = sum(not lane.ready for lane in lanes)
        return f"{waiting} of {len(lanes)} partitions are being opened or restored" if waiting else None

    def not_healthy(self) -> str | None:
        for (topic, partition), lane in list(self.open.items()):
            if lane.stage.vital and lane.behind and (idle := time.monotonic() - lane.progressed) > STALL_SECONDS:
                return f"partition {partition} of {topic} is behind, and has made no progress for {idle:.0f} s"
        return None

    def lag(self, stage: Stage) -> int:
        """The comments that wait for a stage."""
        return round(
            sum(lane.behind * lane.comments_per_offset for lane in list(self.open.values()) if lane.stage is stage)
        )

    def _export(self, stage: Stage) -> None:
        def own() -> list[Lane]:
            return [lane for lane in list(self.open.values()) if lane.stage is stage]

        def oldest() -> float:
            return max([0.0, *(time.time() - lane.oldest for lane in own() if lane.behind)])

        metrics.LAG.labels(stage.name).set_function(lambda: self.lag(stage))
        metrics.LAG_SECONDS.labels(stage.name).set_function(oldest)
        metrics.PARTITIONS.labels(stage.name).set_function(lambda: sum(lane.ready for lane in own()))
        metrics.LANE_RESTARTS.labels(stage.name)

    def _assign(self, places: set[Place]) -> None:
        # Partitions added to an internal topic are not ours to use: the next start refuses them.
        self._wanted = {
            (topic, partition)
            for topic, partition in places
            if (stage := self._stages.get(topic))
            and (stage.source != "scored" or partition < self._topics["scored"].partitions)
        }
        if self._stages:
            kept = len(self._wanted & self.open.keys())
            log.info("has %d partitions: %d kept, %d new", len(self._wanted), kept, len(self._wanted) - kept)
        for place in self.open.keys() - self._wanted:
            self.open[place].close()
        for place in self._wanted - self.open.keys():
            self._open(place)

    def _open(self, place: Place) -> None:
        lane = Lane(
            self._settings, self._topics, self._stages[place[0]], place[1], self._group, self._membership.settled
        )
        self.open[place] = lane

        def ended(task: asyncio.Task[None]) -> None:
            del self.open[place]
            if not task.cancelled() and (error := task.exception()):
                if not self._failure.done():
                    self._failure.set_exception(error)
            elif place in self._wanted:  # it came back while it was closing
                self._open(place)

        lane.task.add_done_callback(ended)
