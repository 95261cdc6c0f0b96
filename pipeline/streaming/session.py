"""Connects a worker's stages to Kafka: the clients, the commit loop, and the periodic work."""

import contextlib
import logging
import threading
import time
from collections.abc import Sequence

from pipeline.errors import Fenced, MoodvaneError, TryAgain
from pipeline.kafka import secrets
from pipeline.kafka.groups import remove_members
from pipeline.kafka.offsets import OffsetLookup
from pipeline.kafka.overrides import overrides
from pipeline.kafka.profiles import Profile, client_id
from pipeline.kafka.reader import RangeReader
from pipeline.kafka.records import TopicPartition
from pipeline.kafka.security import librdkafka_options
from pipeline.kafka.topics import PURGED, Topic
from pipeline.kafka.transactions import TransactionalProducer
from pipeline.streaming.commit_loop import Clients, CommitLoop
from pipeline.streaming.faust_app import FaustApp
from pipeline.streaming.fetcher import Fetcher
from pipeline.streaming.group import GroupMembership
from pipeline.streaming.maintenance import Maintenance, transactional_id
from pipeline.streaming.recovery import Recovery
from pipeline.streaming.stage import Stage
from pipeline.streaming.task_manager import TaskManager
from pipeline.streaming.worker_config import WorkerConfig

log = logging.getLogger(__name__)

_RECONNECT_SECONDS = 1


class Session:
    """Creates the clients and runs the commit loop, again after a failure. `manager` is None until there are clients."""

    def __init__(
        self, config: WorkerConfig, topics: dict[str, Topic], stages: Sequence[Stage], profile: Profile, app: FaustApp
    ) -> None:
        self._config, self._settings, self._client_id = config, config.settings, client_id(config.client_name, profile)
        self._topics, self._stages, self._app = topics, stages, app
        self.manager: TaskManager | None = None
        self._maintenance, self._lookups = Maintenance(self._settings, topics), OffsetLookup(self._settings)
        self._credentials, self._renewed = secrets.fingerprint(self._settings), False
        self._last_transactional_id = ""
        self._purged: dict[TopicPartition, int] = {}
        for stage in stages:
            app.add_agent(stage)
        app.add_timer(2, self._look_up_ends)
        app.add_timer(2, self._watch_credentials)
        app.add_timer(4, self._maintenance.sweep_soon)
        app.add_timer(5, self._maintenance.refresh_topics)
        if config.job == "sentiment":
            app.add_timer(10, self._purge)

    def run(self, stop: threading.Event) -> None:
        """Block until `stop` is set. Raises Fatal."""
        while not stop.is_set():
            try:
                self._run_with_new_clients(stop)
            except (TryAgain, Fenced) as error:
                log.warning("reconnecting: %s", error)
                stop.wait(_RECONNECT_SECONDS)
            self._remove_former_members()

    def _remove_former_members(self) -> None:
        """Remove those that could not leave, or that a restarted broker never expires: they hold up the next rebalance.

        Static members stay, for their successors to replace.
        """
        if "group.instance.id" not in overrides(self._settings.kafka):
            with contextlib.suppress(TryAgain):  # if they do hold it up, this worker soon reconnects again
                if count := remove_members(self._settings, self._config.job, self._client_id):
                    log.info("removed %d former members of this worker from its group", count)

    def _run_with_new_clients(self, stop: threading.Event) -> None:
        settings, job = self._settings, self._config.job
        if self._renewed:
            self._renewed, self._lookups = False, OffsetLookup(settings)
        with contextlib.closing(Fetcher(settings)) as fetcher:
            member = GroupMembership(settings, settings.groups()[job], self._config.member_name, self._client_id)
            recovery = Recovery(member, RangeReader(settings, self._lookups), self._maintenance)
            self.manager = TaskManager(self._stages, self._topics, fetcher, recovery.begin, time.monotonic)
            clients = Clients(member, fetcher, self._new_producer, self._lookups.topic_id, self._app.submit)
            loop = CommitLoop(clients, self.manager, self._topics, time.monotonic)
            try:
                while not (stop.is_set() or self._renewed):
                    loop.run_once()
            except (TryAgain, Fenced):
                loop.close()
                raise
            loop.close()

    def _new_producer(self, member_id: str) -> TransactionalProducer:
        name = transactional_id(self._settings, self._config.job, member_id)
        if name == self._last_transactional_id:  # a new producer erases the outcome of the id's last transaction
            try:
                self._maintenance.write_lost_markers([name])
            except TryAgain:
                time.sleep(_RECONNECT_SECONDS)
                raise
        self._last_transactional_id = name
        limit = min(topic.limit for short, topic in self._topics.items() if short != "comments")
        return TransactionalProducer(self._settings, name, limit)

    def _look_up_ends(self) -> None:
        """Update each task's end offset. It is looked up apart from fetching, so that lag shows even while fetches fail."""
        tasks = [task for task in (self.manager.tasks.values() if self.manager else ()) if task.ready]
        ends = self._lookups.reachable_ends([task.tp for task in tasks])
        for task in tasks if ends else ():  # if the whole cluster is away, this worker is not unhealthy
            task.saw_end(ends.get(task.tp), time.monotonic())

    def _watch_credentials(self) -> None:
        with contextlib.suppress(OSError, MoodvaneError):  # a half-written file is checked again next time
            if (current := secrets.fingerprint(self._settings)) != self._credentials:
                librdkafka_options(self._settings)
                log.info("reconnecting with renewed credentials")
                self._credentials, self._renewed = current, True

    def _purge(self) -> None:
        """Delete the committed records of the topics that have no retention limit."""
        tasks = self.manager.tasks.values() if self.manager else ()
        done = {task.tp: task.committed.offset for task in tasks if task.ready and task.source in PURGED}
        if fresh := {tp: offset for tp, offset in done.items() if offset != self._purged.get(tp, 0)}:
            self._purged |= self._maintenance.purge(fresh)
