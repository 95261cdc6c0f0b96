"""Keeps a worker in its consumer group, with librdkafka's cooperative-sticky assignor.

That assignor evens out only each member's total, so one worker could get all the costly input partitions and another all
the cheap ones. A worker therefore joins as several members, each for other topics.
"""

import contextlib
import logging
import math
import time
from collections.abc import Collection, Mapping
from concurrent.futures import ThreadPoolExecutor, wait
from typing import Any, NamedTuple, TypeVar

import confluent_kafka
from confluent_kafka import Consumer, KafkaError, KafkaException

from pipeline.errors import Fenced, SettingsError, TryAgain
from pipeline.kafka import clients
from pipeline.kafka.failures import failure, translated
from pipeline.kafka.overrides import overrides
from pipeline.kafka.records import TopicPartition
from pipeline.settings import Settings

log = logging.getLogger(__name__)
T = TypeVar("T")

SESSION_SECONDS = 6  # the least that brokers allow by default
_JOIN_SECONDS = 20  # then the worker reconnects: a restarted broker may never answer a request to join
_CHECK_SECONDS, _LEAVE_SECONDS = 2, 0.5
_OLD_WORKERS = (
    "waits to join group %s: workers of an earlier release are in it, and the two cannot share it. "
    "Stop those, and this one takes over where they left off"
)


class RebalanceListener(NamedTuple):
    """Rebalance callbacks, which take a list of partitions. They run inside `GroupMembership.poll`, and must not raise."""

    assigned: Any
    revoked: Any  # they are still ours, so work on them may be committed
    lost: Any  # they may have another owner already


_DEAF = RebalanceListener(*[lambda partitions: None] * 3)


class GroupMembership:
    """A worker's members. They only take part in the group: a `Fetcher` does the fetching, so a rebalance pauses no
    partition that stays.
    """

    def __init__(self, settings: Settings, group: str, worker: str, client_id: str) -> None:
        self._settings, self._group, self._worker, self._client_id = settings, group, worker, client_id
        self._members: list[_Member] = []

    @property
    def id(self) -> str:
        """The first member's id; empty while any is outside the group."""
        return self._members[0].id if all(member.id for member in self._members) else ""

    def join(self, topics: list[str], listener: RebalanceListener) -> None:
        costly = [topic for topic in topics if topic in map(self._settings.topic, ("comments", "scored"))]
        shares = [[topic] for topic in costly] + [[topic for topic in topics if topic not in costly]]
        for number, own in enumerate(filter(None, shares)):
            name = f"{self._worker}.{number}"
            self._members.append(_Member(self._settings, self._group, name, self._client_id, own))
        for member in self._members:  # all at once, so that they cost one rebalance
            member.join(listener)

    def poll(self) -> None:
        """Run pending rebalance callbacks, without blocking. Raises TryAgain or Fatal if the members must be replaced."""
        for member in self._members:
            member.poll()

    def split_by_member(self, offsets: Mapping[TopicPartition, T]) -> list[tuple[dict[TopicPartition, T], Any]]:
        """Each member's part of the offsets, with its metadata: Kafka must check every member whose work is committed.

        Raises Fenced.
        """
        parts = [({tp: at for tp, at in offsets.items() if tp.topic in m.topics}, m) for m in self._members]
        return [(own, member.metadata()) for own, member in parts if own]

    def committed(self, tps: Collection[TopicPartition]) -> dict[TopicPartition, str | None] | None:
        """The metadata of each offset, once the last owner's transaction has ended; or None if that takes over 10 s.

        May be called from another thread.
        """
        return self._members[0].committed(tps)

    def leave(self) -> None:
        """Leave the group, without calling the listener again. A member that is in a rebalance may fail to."""
        # One that is still subscribed would join the rebalance that another's leaving starts, and then fail to leave.
        for member in self._members:
            member.unsubscribe()
        # During a rebalance, one member's closing waits for the others to answer it, which they do only as they close.
        pool = ThreadPoolExecutor(thread_name_prefix="leaving")
        wait([pool.submit(member.leave) for member in self._members], _LEAVE_SECONDS)
        pool.shutdown(wait=False)


class _Member:
    def __init__(self, settings: Settings, group: str, worker: str, client_id: str, topics: list[str]) -> None:
        self._group, self._said, self._next_check = group, "", 0.0
        self._join_by = time.monotonic() + _JOIN_SECONDS  # infinite while it is in the group
        self.topics, self._listener = topics, _DEAF
        self.id = ""  # the member id at the last assignment; empty outside the group
        options = {
            "group.id": group,
            "client.id": client_id,
            "partition.assignment.strategy": "cooperative-sticky",
            "session.timeout.ms": SESSION_SECONDS * 1000,
            "heartbeat.interval.ms": 500,
            "max.poll.interval.ms": 4 * clients.TRANSACTION_SECONDS * 1000,
        }
        if instance := overrides(settings.kafka).get("group.instance.id"):
            options["group.instance.id"] = f"{instance}-{worker}"
        self._consumer = clients.consumer(settings, options)

    def join(self, listener: RebalanceListener) -> None:
        self._listener = listener

        def assigned(consumer: Consumer, partitions: list[Any]) -> None:
            consumer.incremental_assign([])  # the group has recorded the assignment; this consumer fetches nothing
            self.id, self._said, self._join_by = consumer.memberid() or "", "", math.inf
            self._listener.assigned(_topic_partitions(partitions))

        def revoked(consumer: Consumer, partitions: list[Any]) -> None:
            self._listener.revoked(_topic_partitions(partitions))
            consumer.incremental_unassign([])

        def lost(consumer: Consumer, partitions: list[Any]) -> None:
            self.id, self._join_by = "", time.monotonic() + _JOIN_SECONDS
            self._listener.lost(_topic_partitions(partitions))
            consumer.incremental_unassign([])

        self._consumer.subscribe(self.topics, on_assign=assigned, on_revoke=revoked, on_lost=lost)

    def poll(self) -> None:
        with translated(f"group {self._group}"):
            event = self._consumer.poll(0)
        self._check_membership(time.monotonic())
        if event is None or (error := event.error()) is None:
            return
        if error.code() == KafkaError.FENCED_INSTANCE_ID or "group.instance.id" in error.str():
            raise SettingsError("another worker has the same --kafka group.instance.id: give each machine its own")
        if error.fatal() or error.code() == KafkaError._FATAL:
            raise failure(error, f"group {self._group}")
        old = error.code() == KafkaError.INCONSISTENT_GROUP_PROTOCOL
        self._join_by = math.inf if old else self._join_by
        message = _OLD_WORKERS % self._group if old else str(failure(error, f"group {self._group}"))
        if message != self._said:
            self._said = message
            log.warning("%s", message)

    def _check_membership(self, now: float) -> None:
        if now > self._join_by:
            raise TryAgain(f"still outside group {self._group} after {_JOIN_SECONDS} s")
        if self.id and now > self._next_check:  # a member without partitions drops out with no callback
            self._next_check = now + _CHECK_SECONDS
            if self._consumer.memberid() != self.id:
                self._join_by = min(self._join_by, now + _JOIN_SECONDS)

    def metadata(self) -> Any:
        """The group metadata for `send_offsets_to_transaction`. Raises Fenced if this member has left the group.

        librdkafka then has no member id or generation, and Kafka does not fence offsets that are sent without them.
        """
        metadata = self._consumer.consumer_group_metadata()
        if not self.id or self._consumer.memberid() != self.id:
            raise Fenced(f"dropped out of group {self._group}")
        return metadata

    def committed(self, tps: Collection[TopicPartition]) -> dict[TopicPartition, str | None] | None:
        wanted = [confluent_kafka.TopicPartition(*tp) for tp in tps]
        with translated(f"the offsets of group {self._group}"):
            try:
                found = self._consumer.committed(wanted, timeout=10)
            except KafkaException as error:
                if error.args[0].code() == KafkaError._TIMED_OUT:
                    return None
                raise
            if errors := [each.error for each in found if each.error]:
                raise KafkaException(errors[0])
        return {tp: each.metadata for tp, each in zip(_topic_partitions(found), found, strict=True)}

    def unsubscribe(self) -> None:
        self._listener = _DEAF
        with contextlib.suppress(KafkaException):  # one that has failed for good can only be closed
            self._consumer.unsubscribe()

    def leave(self) -> None:
        self._consumer.close()


def _topic_partitions(partitions: list[Any]) -> list[TopicPartition]:
    return [TopicPartition(each.topic, each.partition) for each in partitions]
