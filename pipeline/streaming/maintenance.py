"""The administration that goes on beside the stream. None of it is ever in the way of a commit."""

import contextlib
import logging
import re
import threading
import uuid
from collections.abc import Iterator, Mapping
from concurrent.futures import ThreadPoolExecutor
from typing import Any

from kafka import TopicPartition as AdminPartition
from kafka import errors

from pipeline.columnar.spans import Spans
from pipeline.errors import MoodvaneError
from pipeline.kafka.admin import admin_client
from pipeline.kafka.records import TopicPartition
from pipeline.kafka.topics import SMALLEST_LIMIT, Topic, describe_topics
from pipeline.settings import Settings
from pipeline.streaming import checkpoints
from pipeline.streaming.outbox import Write
from pipeline.streaming.producer import TransactionalProducer
from pipeline.streaming.stage import Stage

log = logging.getLogger(__name__)

_REQUEST_SECONDS = 5
_MEMBER_SUFFIX = 36  # a member id ends in a UUID


def transactional_id(settings: Settings, job: str, member_id: str) -> str:
    """It names the group's member, so that anyone can tell whether its producer is still entitled to commit."""
    return f"{settings.prefix}.{job}-worker.{member_id[-_MEMBER_SUFFIX:]}"


class Maintenance:
    """May be shared between threads. `topics` is the view that the whole worker shares."""

    def __init__(self, settings: Settings, topics: dict[str, Topic]) -> None:
        self._settings, self.topics = settings, topics
        self._local = threading.local()  # each thread's admin client
        self._sweeper = ThreadPoolExecutor(1, "sweeper")
        self._sweeping = threading.Semaphore(2)  # one sweep runs, and one may wait
        self._ending: set[str] = set()
        self._warned = False

    def refresh_topics(self) -> dict[str, Topic]:
        """Learn the topics' ids and limits, and return those that exist. Raises TryAgain."""
        with self._admin() as admin:
            found = describe_topics(admin, self._settings, self.topics)
        for name, topic in found.items():
            limit = topic.limit if topic.limit >= SMALLEST_LIMIT else self.topics[name].limit  # else wait for its cure
            self.topics[name] = self.topics[name]._replace(id=topic.id, limit=limit)
        return found

    def purge(self, offsets: Mapping[TopicPartition, int]) -> None:
        """Delete the records before these offsets, or warn once that it cannot be done."""
        try:
            with self._admin() as admin:
                admin.delete_records({AdminPartition(*tp): offset for tp, offset in offsets.items()})
        except MoodvaneError as error:
            if not self._warned:
                self._warned = True
                log.warning("cannot delete what is done with, so %s grows: %s", self.topics["scored"].name, error)

    def sweep_soon(self) -> None:
        """Have transactions ended that would otherwise hold up every `read_committed` consumer. Does not block."""
        if self._sweeping.acquire(blocking=False):
            self._sweeper.submit(self._sweep).add_done_callback(lambda _: self._sweeping.release())

    def fence_first_release(self, stage: Stage, tps: list[TopicPartition]) -> None:
        """Checkpoints of version 1 were written under an id for each partition, which no generation fences."""
        own = {f"{self._settings.prefix}.{stage.name}.{tp.partition}" for tp in tps}
        listed, complete = self._transactions()
        with ThreadPoolExecutor(8) as pool:
            list(pool.map(self._fence, own & listed.keys() if complete else own))

    def _sweep(self) -> None:
        """If this fails, Kafka aborts a dead worker's transaction when it times out."""
        listed, _ = self._transactions()
        for job, group in self._settings.groups().items():
            ours = re.escape(transactional_id(self._settings, job, "")) + "[^.]+"
            if not (
                ongoing := {name for name, state in listed.items() if state == "Ongoing" and re.fullmatch(ours, name)}
            ):
                continue
            with self._admin() as admin:  # after the listing: a worker joins before it begins a transaction
                described = admin.describe_groups([group])[group]
            if described["error"]:  # such as from a broker that is no longer the coordinator: it lists no members
                continue
            members = described["members"]
            for name in ongoing - {transactional_id(self._settings, job, member["member_id"]) for member in members}:
                log.info("aborts the open transaction of a worker that has left group %s", group)
                self._fence(name)
        ending = {
            n
            for n, state in listed.items()
            if state.startswith("Prepare") and n.startswith(f"{self._settings.prefix}.")
        }
        if ending & self._ending:
            self._wake_coordinator()
        self._ending = ending

    def _wake_coordinator(self) -> None:
        """A broker that restarts in the middle of a commit finishes it only once another transaction ends."""
        producer = self._fence(f"{self._settings.prefix}.wake.{uuid.uuid4()}")
        producer.begin()
        producer.write(
            [Write(self.topics["checkpoints"].name, checkpoints.PARTITION, Spans.of(["wake"]), Spans.nulls(1))]
        )
        producer.commit()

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
        """A client that is kept until it fails. Raises TryAgain."""
        held = self._local.__dict__.pop("held", None)
        with held[0] if held else contextlib.ExitStack() as stack:
            admin = held[1] if held else stack.enter_context(admin_client(self._settings, _REQUEST_SECONDS))
            yield admin
            self._local.held = stack.pop_all(), admin
