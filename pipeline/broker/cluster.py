"""Connections to a cluster: finds the broker that a request is for, and tries again while that can help."""

import asyncio
import random
import time
from collections.abc import Awaitable, Callable
from typing import Any, Self, TypeVar

from aiokafka import errors
from aiokafka.conn import collect_hosts
from aiokafka.protocol.coordination import FindCoordinatorRequest
from aiokafka.protocol.metadata import MetadataRequest

from pipeline.broker.connection import FAILURES, Address, Unanswered, connect, explain
from pipeline.errors import AccessDenied, BrokerUnavailable, SettingsError
from pipeline.settings import Settings

T = TypeVar("T")

GROUP, TRANSACTION = 0, 1
OUT_OF_RANGE, UNKNOWN_TOPIC = 1, 3
TOO_LARGE = (10, 18)
_BUSY = 51  # CONCURRENT_TRANSACTIONS: the markers of the last transaction are still being written
_PASSING = {3, 5, 6, 7, 8, 9, 14, 15, 16, 19, 20, 41, _BUSY, 56, 74, 75, 78}
_FORBIDDEN = {29, 30, 31, 53}


class Refused(BrokerUnavailable):
    """A broker answered with an error code."""

    def __init__(self, code: int, subject: str) -> None:
        known = errors.kafka_errors.get(code)
        super().__init__(f"Kafka answered {known.message if known else f'with error {code}'} for {subject}")
        self.code = code


def check(code: int, subject: str) -> None:
    if code in _FORBIDDEN:
        raise AccessDenied(f"{Refused(code, subject)}: `moodvane topics` prints the ACLs that are needed")
    if code:
        raise Refused(code, subject)


class Cluster:
    """One user's connections: a broker answers a connection's requests in order, so a long poll holds up the rest."""

    def __init__(self, settings: Settings, patience: float = 20) -> None:
        self.settings, self.patience = settings, patience
        try:
            self._seeds: list[Address] = [(host, port) for host, port, _ in collect_hosts(settings.brokers)]
        except ValueError:
            self._seeds = []
        if "@" in settings.brokers or "/" in settings.brokers:
            raise SettingsError("--brokers takes HOST:PORT alone, with no scheme and no credentials")
        if not self._seeds or not all(host and 0 < port < 65536 for host, port in self._seeds):
            raise SettingsError(f"--brokers {settings.brokers!r} must be HOST:PORT, or several with commas between")
        self._brokers: dict[int, Address] = {}
        self._leaders: dict[str, dict[int, int]] = {}
        self._coordinators: dict[tuple[int, str], Address] = {}
        self._connections: dict[Address, Any] = {}

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        while self._connections:
            self._connections.popitem()[1].close()

    async def persist(self, attempt: Callable[[], Awaitable[T]]) -> T:
        """Repeat `attempt` through leader changes and lost connections, for `patience` seconds at most."""
        deadline, pause = time.monotonic() + self.patience, 0.001
        while True:
            try:
                return await attempt()
            except (Refused, Unanswered) as error:
                code = error.code if isinstance(error, Refused) else None
                if (code and code not in _PASSING) or time.monotonic() + pause > deadline:
                    raise
                if code != _BUSY:
                    self._leaders, self._coordinators, pause = {}, {}, max(pause, 0.02)
            await asyncio.sleep(pause)
            pause = min(0.5, pause * 1.5)

    async def send(self, address: Address, request: Any) -> Any:
        """Raises Unanswered."""
        connection = self._connections.get(address)
        try:
            if connection is None or not connection.connected():
                connection = await self._connect(address)
            return await connection.send(request)
        except FAILURES as error:
            if connection is not None:
                connection.close()
            raise explain(error, self.settings, address) from None

    async def _connect(self, address: Address) -> Any:
        fresh = await connect(self.settings, address)
        held = self._connections.get(address)
        if held is not None and held.connected():  # another task was quicker
            fresh.close()
            return held
        self._connections[address] = fresh
        return fresh

    async def ask_any(self, request: Any) -> Any:
        known = list({*self._brokers.values(), *self._seeds})
        random.shuffle(known)
        known.sort(key=lambda address: not (address in self._connections and self._connections[address].connected()))
        for address in known[:-1]:
            try:
                return await self.send(address, request)
            except Unanswered:
                continue
        return await self.send(known[-1], request)

    async def reach(self) -> None:
        """Return once any broker answers."""
        await self.persist(lambda: self.ask_any(MetadataRequest([], False)))

    async def partitions(self, topic: str) -> int:
        return len(await self.persist(lambda: self._leaders_of(topic)))

    async def _leaders_of(self, topic: str) -> dict[int, int]:
        if topic not in self._leaders:
            answer = await self.ask_any(MetadataRequest([topic], allow_auto_topic_creation=False))
            self._brokers = {node: (host, port) for node, host, port, *_ in answer.brokers}
            code, *_, partitions = answer.topics[0]
            check(code, f"topic {topic}")
            self._leaders[topic] = {partition: leader for _, partition, leader, *_ in partitions}
        return self._leaders[topic]

    async def leader(self, topic: str, partition: int) -> Address:
        node = (await self._leaders_of(topic)).get(partition, -1)
        if node not in self._brokers:
            raise Refused(5, f"partition {partition} of {topic}")
        return self._brokers[node]

    async def coordinator(self, kind: int, name: str) -> Address:
        if (kind, name) not in self._coordinators:
            answer = await self.ask_any(FindCoordinatorRequest(name, kind))
            check(answer.error_code, f"{'transactional id' if kind == TRANSACTION else 'group'} {name}")
            self._coordinators[kind, name] = answer.host, answer.port
        return self._coordinators[kind, name]
