"""Administration that runs beside the commit loop and never blocks it: purging read records, and ending abandoned transactions."""

import contextlib
import logging
import re
import threading
from collections.abc import Collection, Iterator, Mapping
from concurrent.futures import Future, ThreadPoolExecutor
from typing import Any

from kafka import TopicPartition as AdminPartition
from kafka import errors

from pipeline.errors import AccessDenied, MoodvaneError, TryAgain
from pipeline.kafka.admin import admin_client
from pipeline.kafka.groups import describe_group
from pipeline.kafka.records import TopicPartition
from pipeline.kafka.topics import SMALLEST_LIMIT, Topic, describe_topics
from pipeline.kafka.transactions import TransactionalProducer
from pipeline.settings import Settings
from pipeline.streaming.lost_markers import write_lost_markers
from pipeline.streaming.stage import Stage

log = logging.getLogger(__name__)

_REQUEST_SECONDS = 5
_MEMBER_SUFFIX = 36  # a member id ends in a UUID


def transactional_id(settings: Settings, job: str, member_id: str) -> str:
    """A worker's transactional id. It contains the member id, so anyone can tell whether its owner is still in the group."""
    return f"{settings.prefix}.{job}-worker.{member_id[-_MEMBER_SUFFIX:]}"


class Maintenance:
    """May be shared between threads. It keeps `topics`, which the whole worker reads, up to date."""

    def __init__(self, settings: Settings, topics: dict[str, Topic]) -> None:
        self._settings, self.topics = settings, topics
        self._local = threading.local()  # each thread's admin client
        self._sweeper = ThreadPoolExecutor(1, "sweeper")
        self._sweeping = threading.Semaphore(2)  # one sweep runs, and one may wait
        self._troubles = self._troubles_swept = 0  # how many were reported, and how many a sweep has covered
        self._warned = False

    def refresh_topics(self) -> dict[str, Topic]:
        """Learn the topics' ids and limits, and return those that exist. Raises TryAgain."""
        with self._admin() as admin:
            found = describe_topics(admin, self._settings, self.topics)
        for name, topic in found.items():
            # Keep the old limit until a useless one is raised again.
            limit = topic.limit if topic.limit >= SMALLEST_LIMIT else self.topics[name].limit
            self.topics[name] = self.topics[name]._replace(id=topic.id, limit=limit)
        return found

    def purge(self, committed: Mapping[TopicPartition, int]) -> dict[TopicPartition, int]:
        """Delete the records before these offsets, or warn once that it cannot be done. Returns how far it went."""
        offsets = dict(committed)
        if replays := [tp for tp in offsets if tp.topic == self._settings.topic("replays") and offsets[tp]]:
            with contextlib.suppress(AccessDenied):  # the aspect workers, if there are any, read that topic too
                theirs = describe_group(self._settings, "aspects").offsets
                offsets |= {tp: min(offsets[tp], theirs[tp]) for tp in replays if tp in theirs}
        try:
            with self._admin() as admin:
                admin.delete_records({AdminPartition(*tp): offset for tp, offset in offsets.items()})
        except MoodvaneError as error:
            if not self._warned and "Kafka answered" in str(error):  # a refusal, rather than an outage
                self._warned, names = True, " and ".join(sorted({tp.topic for tp in offsets}))
                log.warning("cannot delete committed records, so %s grows: %s", names, error)
        return offsets

    def sweep_soon(self, after_trouble: bool = False) -> None:
        """Start ending abandoned transactions, which block every `read_committed` consumer. Returns at once.

        With `after_trouble`, sweeps also look for lost markers, until one of them has done so without an error.
        """
        self._troubles += after_trouble
        if self._sweeping.acquire(blocking=False):
            self._sweeper.submit(self._sweep).add_done_callback(self._swept)

    def write_lost_markers(self, transactional_ids: Collection[str]) -> None:
        """Raises TryAgain. No producer may be using one of the ids meanwhile."""
        written = [topic.name for name, topic in self.topics.items() if name != "comments"]
        with self._admin() as admin:
            write_lost_markers(admin, written, transactional_ids)

    def fence_first_release(self, stage: Stage, tps: list[TopicPartition]) -> None:
        """Fence producers of the release that wrote version 1 checkpoints. It used a transactional id for each partition."""
        own = {f"{self._settings.prefix}.{stage.name}.{tp.partition}" for tp in tps}
        listed, complete = self._transactions()
        with ThreadPoolExecutor(8) as pool:
            list(pool.map(self._fence, own & listed.keys() if complete else own))

    def _sweep(self) -> None:
        """Abort the open transactions of workers that have left the group. If this fails, they time out instead."""
        troubles, (listed, complete) = self._troubles, self._transactions()
        wanted = ("Ongoing", "Prepare", "Complete") if troubles > self._troubles_swept else "Ongoing"
        departed = self._of_departed_workers({name for name, state in listed.items() if state.startswith(wanted)})
        for name in departed:
            if listed[name] == "Ongoing":
                log.info("aborting the open transaction of a worker that has left the group")
                self._fence(name)
        if finished := [name for name in departed if listed[name].startswith("Complete")]:
            self.write_lost_markers(finished)
        if complete and not any(listed[name].startswith("Prepare") for name in departed):
            self._troubles_swept = troubles

    def _swept(self, sweep: Future[None]) -> None:
        self._sweeping.release()
        if error := sweep.exception():
            log.log(logging.DEBUG if isinstance(error, MoodvaneError) else logging.ERROR, "a sweep failed: %r", error)

    def _of_departed_workers(self, transactional_ids: set[str]) -> list[str]:
        """Those of the ids whose worker is no longer in its group. List them first: a worker joins before it writes."""
        departed: list[str] = []
        for job, group in self._settings.groups().items():
            ours = re.escape(transactional_id(self._settings, job, "")) + "[^.]+"
            if names := {name for name in transactional_ids if re.fullmatch(ours, name)}:
                with self._admin() as admin:
                    described = admin.describe_groups([group])[group]
                if described["error"]:  # a former coordinator answers with an error and no members
                    raise TryAgain(f"cannot describe group {group}")
                departed += names - {
                    transactional_id(self._settings, job, m["member_id"]) for m in described["members"]
                }
        return departed

    def _fence(self, name: str) -> TransactionalProducer:
        return TransactionalProducer(self._settings, name, SMALLEST_LIMIT)

    def _transactions(self) -> tuple[dict[str, str], bool]:
        """Each transactional id's state, and whether every broker answered. Brokers before Kafka 3.0 cannot."""
        listed, complete = dict[str, str](), True
        with self._admin() as admin:
            for broker in admin.describe_cluster()["brokers"]:
                try:
                    for own in admin.list_transactions([broker["broker_id"]]).values():
                        listed |= {each.transactional_id: each.state.value for each in own}
                except errors.KafkaError:
                    complete = False
        return listed, complete

    @contextlib.contextmanager
    def _admin(self) -> Iterator[Any]:
        """This thread's admin client, which is reused until it fails. Raises TryAgain."""
        held = self._local.__dict__.pop("held", None)
        with held[0] if held else contextlib.ExitStack() as stack:
            admin = held[1] if held else stack.enter_context(admin_client(self._settings, _REQUEST_SECONDS))
            yield admin
            self._local.held = stack.pop_all(), admin
