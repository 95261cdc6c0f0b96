"""Writes record batches once each, in order, and if asked in transactions."""

import asyncio
import struct
import time
from collections import defaultdict, deque
from collections.abc import Callable, Iterable, Mapping
from typing import Any

from aiokafka.protocol import transaction as txn
from aiokafka.protocol.produce import ProduceRequest
from aiokafka.protocol.types import String

from pipeline.broker.cluster import GROUP, TRANSACTION, Cluster, check
from pipeline.broker.connection import Address, Unanswered
from pipeline.broker.records import RecordBatch
from pipeline.errors import BrokerUnavailable

Place = tuple[str, int]  # a topic and a partition
Batches = Mapping[Place, list[RecordBatch]]

TRANSACTION_SECONDS = 30
_ALL_REPLICAS, _WRITE_MS = -1, 10_000
_STRING = String().encode
_DUPLICATE, _NOT_ATTEMPTED = 46, 55


class Writer:
    """After any error a writer is spent: what it was writing may or may not be there, and a new one must find out."""

    def __init__(self, cluster: Cluster, transactional_id: str | None = None) -> None:
        self._cluster, self._id = cluster, transactional_id
        self._producer = self._epoch = -1
        self._sequences: dict[Place, int] = defaultdict(int)

    async def open(self) -> None:
        """Fence every earlier writer with this transactional id, and wait until its last transaction is settled."""
        request = txn.InitProducerIdRequest(self._id, TRANSACTION_SECONDS * 1000)

        async def attempt() -> Any:
            if self._id:
                answer = await self._cluster.send(await self._cluster.coordinator(TRANSACTION, self._id), request)
            else:
                answer = await self._cluster.ask_any(request)
            check(answer.error_code, f"transactional id {self._id}" if self._id else "an idempotent producer")
            return answer

        answer = await self._cluster.persist(attempt)
        self._producer, self._epoch = answer.producer_id, answer.producer_epoch

    async def commit(
        self,
        batches: Batches,
        group_offset: tuple[str, Place, int] | None = None,
        reached: Callable[[str], None] = lambda point: None,
    ) -> None:
        """Write all of the batches, and a group's offset if given, or none. `reached` hears of each step."""
        assert self._id
        me = self._id, self._producer, self._epoch
        # 1. Tell the coordinator which partitions the transaction spans.
        spanned = _by_topic((topic, partition) for topic, partition in batches)
        await self._ask(TRANSACTION, self._id, txn.AddPartitionsToTxnRequest(*me, spanned))
        reached("begun")
        # 2. Write the records.
        await self.write(batches)
        reached("written")
        # 3. Add the group's offset.
        if group_offset:
            group, (topic, partition), offset = group_offset
            await self._ask(TRANSACTION, self._id, txn.AddOffsetsToTxnRequest(*me, group))
            offsets = [(topic, [(partition, offset, "")])]
            await self._ask(GROUP, group, txn.TxnOffsetCommitRequest(self._id, group, *me[1:], offsets))
            reached("offsets")
        # 4. Commit.
        await self._ask(TRANSACTION, self._id, txn.EndTxnRequest(*me, True), once=True)
        reached("committed")

    async def write(self, batches: Batches) -> None:
        """Return once every in-sync replica has the batches, stamped with the time of writing."""
        now, queues = int(time.time() * 1000), {place: deque[memoryview]() for place in batches}
        for place, own in batches.items():
            for batch in own:
                queues[place].append(
                    batch.seal(self._producer, self._epoch, self._sequences[place], now, bool(self._id))
                )
                self._sequences[place] = (self._sequences[place] + batch.size) % 2**31
        while any(queues.values()):
            await self._cluster.persist(lambda: self._write_next(queues))

    async def _write_next(self, queues: dict[Place, deque[memoryview]]) -> None:
        """Each partition's next batch, in one request for each leader."""
        places: dict[Address, list[Place]] = defaultdict(list)
        for place, queue in queues.items():
            if queue:
                places[await self._cluster.leader(*place)].append(place)

        async def write_to(leader: Address) -> None:
            topics = _by_topic((topic, (partition, queues[topic, partition][0])) for topic, partition in places[leader])
            answer = await self._cluster.send(leader, _produce(self._id, topics))
            codes = {
                (topic, partition): code for topic, partitions in answer.topics for partition, code, *_ in partitions
            }
            for place in places[leader]:
                if codes[place] in (0, _DUPLICATE):
                    queues[place].popleft()
                    del codes[place]
            for (topic, partition), code in codes.items():
                check(code, f"a write to partition {partition} of {topic}")

        if len(places) == 1:
            return await write_to(*places)
        for outcome in await asyncio.gather(*map(write_to, places), return_exceptions=True):
            if outcome:
                raise outcome

    async def _ask(self, kind: int, name: str, request: Any, once: bool = False) -> None:
        """With `once`, a request that went unanswered is not sent again.

        A delayed first EndTxn could otherwise arrive in the middle of the next transaction, and commit half of it.
        """

        async def attempt() -> None:
            coordinator = await self._cluster.coordinator(kind, name)
            try:
                answer = await self._cluster.send(coordinator, request)
            except Unanswered as error:
                raise BrokerUnavailable(str(error)) if once else error from None
            check(getattr(answer, "error_code", 0), f"transactional id {self._id}")
            for topic, partitions in getattr(answer, "errors", ()):
                for _, code in partitions:
                    check(0 if code == _NOT_ATTEMPTED else code, f"topic {topic} in a transaction of {self._id}")

        await self._cluster.persist(attempt)


def _produce(transactional_id: str | None, topics: list[tuple[str, list[tuple[int, memoryview]]]]) -> Any:
    """A Produce request whose body is joined once. aiokafka would copy the batches again at each level of nesting."""
    parts: list[bytes | memoryview] = [
        _STRING(transactional_id),
        struct.pack(">hii", _ALL_REPLICAS, _WRITE_MS, len(topics)),
    ]
    for topic, batches in topics:
        parts += _STRING(topic), struct.pack(">i", len(batches))
        for partition, batch in batches:
            parts += struct.pack(">ii", partition, len(batch)), batch
    request = ProduceRequest(transactional_id, _ALL_REPLICAS, _WRITE_MS, topics)

    def build(version: Any) -> Any:  # versions 3 to 8 share this body, and transactions need 3
        built = version()
        built.encode = lambda: b"".join(parts)
        return built

    request.build = build
    return request


def _by_topic(pairs: Iterable[tuple[str, Any]]) -> list[tuple[str, list[Any]]]:
    grouped = defaultdict(list)
    for topic, item in pairs:
        grouped[topic].append(item)
    return list(grouped.items())
