"""Connections to a cluster: finds the broker that a request is for, and tries again while that can help."""

import asyncio
import random
import time
from collections.abc import Awaitable, Callable
from typing import Any, Self, TypeVar

from aiokafka import errors
from aiokafka.conn import collect_hosts, create_conn
from aiokafka.protocol.coordination import FindCoordinatorRequest
from aiokafka.protocol.metadata import MetadataRequest

from pipeline.errors import AccessDenied, BrokerUnavailable, SettingsError
from pipeline.settings import Settings

T = TypeVar("T")
Address = tuple[str, int]

GROUP, TRANSACTION = 0, 1
OUT_OF_RANGE, UNKNOWN_TOPIC = 1, 3
TOO_LARGE = (10, 18)
_BUSY = 51  # CONCURRENT_TRANSACTIONS: the markers of the last transaction are still being written
_PASSING = {3, 5, 6, 7, 8, 9, 14, 15, 16, 19, 20, 41, _BUSY, 56, 74, 75, 78}
_FORBIDDEN = {29, 30, 31, 53}
_CONNECT_SECONDS, _ANSWER_SECONDS = 5, 12


class Refused(BrokerUnavailable):
    """A broker answered with an error code."""

    def __init__(self, code: int, subject: str) -> None:
        known = errors.kafka_errors.get(code)
        super().__init__(f"Kafka answered {known.message if known else f'with error {code}'} for {subject}")
        self.code = code


class Unanswered(BrokerUnavailable):
    """No answer came, so the request may or may not have taken effect."""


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
        except (OSError, errors.KafkaError, RuntimeError) as error:  # uvloop's word for a closed socket is RuntimeError
            if connection is not None:
                connection.close()
            cause = "it does not answer" if isinstance(error, TimeoutError) else getattr(error, "strerror", None)
            raise Unanswered(
                f"cannot reach Kafka at {address[0]}:{address[1]}: {cause or 'it closed the connection'}"
            ) from None

    async def _connect(self, address: Address) -> Any:
        async with asyncio.timeout(_CONNECT_SECONDS):
            fresh = await create_conn(*address, client_id="moodvane", request_timeout_ms=_ANSWER_SECONDS * 1000)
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
