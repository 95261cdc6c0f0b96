"""Keeps a worker in its consumer group, and tells it which partitions are its own. It reads no records."""

import asyncio
import contextlib
import logging
import socket
import time
from collections.abc import Callable, Iterable, Mapping
from typing import Any

import msgspec
from aiokafka import AIOKafkaConsumer, ConsumerRebalanceListener, errors
from aiokafka.coordinator.protocol import ConsumerProtocolMemberAssignment, ConsumerProtocolMemberMetadata

from pipeline.broker.access import client_options
from pipeline.broker.cluster import check
from pipeline.settings import Settings
from pipeline.streaming.assignment import Place, assign
from pipeline.streaming.internals import vital_tasks

log = logging.getLogger(__name__)

SESSION_SECONDS = 6  # the least that brokers allow by default. Lanes run on through a rebalance, so one costs little.


class Claim(msgspec.Struct):
    """What a member had, and when it was given it."""

    since: float = 0.0
    places: list[Place] = []


class Membership(ConsumerRebalanceListener):  # type: ignore[misc]
    """`settled` is set while the last assignment is known to stand. It is also the group's assignor."""

    name = "moodvane-1"

    def __init__(
        self,
        settings: Settings,
        group: str,
        topics: Iterable[str],
        worker: str,
        on_assigned: Callable[[set[Place]], None],
    ) -> None:
        self._settings, self._group, self._topics, self._on_assigned = settings, group, list(topics), on_assigned
        self._client_id = f"moodvane-{socket.gethostname()}-{worker}"
        self._claim = Claim()
        self._consumer: Any = None
        self.settled = asyncio.Event()

    async def run(self) -> None:
        """Until cancelled, and then leave the group."""
        while True:
            try:
                await self._stay()
            except (errors.KafkaError, OSError, RuntimeError) as error:
                if isinstance(error, errors.GroupAuthorizationFailedError | errors.TopicAuthorizationFailedError):
                    check(error.errno, f"group {self._group}")
                log.warning("joining group %s again: %s", self._group, error)
            await asyncio.sleep(1)

    async def _stay(self) -> None:
        self._consumer = consumer = AIOKafkaConsumer(
            bootstrap_servers=self._settings.brokers,
            client_id=self._client_id,
            group_id=self._group,
            enable_auto_commit=False,
            partition_assignment_strategy=[self],
            session_timeout_ms=SESSION_SECONDS * 1000,
            rebalance_timeout_ms=SESSION_SECONDS * 1000,
            heartbeat_interval_ms=500,
            request_timeout_ms=2 * SESSION_SECONDS * 1000,
            metadata_max_age_ms=15_000,  # how soon new input partitions are noticed
            **client_options(self._settings),
        )
        listening = None
        try:
            await consumer.start()
            consumer.subscribe(self._topics, listener=self)
            listening = asyncio.create_task(self._listen())
            done, _ = await asyncio.wait([listening, *vital_tasks(consumer)], return_when=asyncio.FIRST_COMPLETED)
            done.pop().result()
        finally:
            self.settled.clear()
            if listening:
                listening.cancel()
            with contextlib.suppress(Exception):
                await asyncio.wait_for(consumer.stop(), 2)

    async def _listen(self) -> None:
        """Every partition is paused, so this returns no records. It is how aiokafka reports the group's errors."""
        while True:
            await self._consumer.getmany(timeout_ms=10_000)

    def on_partitions_revoked(self, revoked: Any) -> None:
        """Lanes run on: most partitions come back, and the new owner of any other fences its lane."""
        self.settled.clear()

    def on_partitions_assigned(self, assigned: Any) -> None:
        self._consumer.pause(*assigned)
        for place in assigned:
            self._consumer.seek(place, 0)  # spares the consumer looking up offsets that it will not use
        self._claim = Claim(time.time(), [(topic, partition) for topic, partition in assigned])
        self._on_assigned(set(self._claim.places))
        self.settled.set()

    def metadata(self, topics: Iterable[str]) -> Any:
        return ConsumerProtocolMemberMetadata(0, sorted(topics), msgspec.json.encode(self._claim))

    def assign(self, cluster: Any, members: Mapping[str, Any]) -> dict[str, Any]:
        claims = {member: msgspec.json.decode(about.user_data, type=Claim) for member, about in members.items()}
        owned = {member: claims[member].places for member in sorted(claims, key=lambda member: -claims[member].since)}
        subscriptions = {member: about.subscription for member, about in members.items()}
        counts = {
            topic: len(cluster.partitions_for_topic(topic) or ()) for own in subscriptions.values() for topic in own
        }
        return {
            member: ConsumerProtocolMemberAssignment(
                0, [(topic, sorted(p for t, p in places if t == topic)) for topic in subscriptions[member]], b""
            )
            for member, places in assign(counts, subscriptions, owned).items()
        }

    def on_assignment(self, assignment: Any) -> None:
        """Part of an assignor's interface; `on_partitions_assigned` follows at once."""
