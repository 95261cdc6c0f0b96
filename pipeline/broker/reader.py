"""Reads one partition's committed records."""

from collections.abc import AsyncIterator
from typing import Any

from aiokafka.protocol.admin import DeleteRecordsRequest
from aiokafka.protocol.fetch import FetchRequest
from aiokafka.protocol.offset import OffsetRequest

from pipeline.broker.cluster import Cluster, check
from pipeline.broker.records import Records, decode

_LATEST, _EARLIEST = -1, -2
_COMMITTED = 1


class Reader:
    """`position` is the next offset to read. `end` is how far committed records went at the last fetch."""

    def __init__(self, cluster: Cluster, topic: str, partition: int, position: int = 0) -> None:
        self.cluster, self.topic, self.partition = cluster, topic, partition
        self.position = self.end = position

    async def fetch(self, wait: float, most_bytes: int = 1 << 20) -> Records:
        """Wait up to `wait` seconds for records. The position also passes transaction markers and aborted records."""
        wanted = [(self.topic, [(self.partition, self.position, most_bytes)])]
        answer = await self._ask(FetchRequest(int(wait * 1000), 1, most_bytes, _COMMITTED, wanted), code_at=1)
        _, _, _, self.end, _, aborted, *_, data = answer
        records, self.position = decode(data or b"", self.position, aborted or ())
        return records

    async def until(self, end: int) -> AsyncIterator[Records]:
        """Every committed record before `end`, waiting for open transactions to be settled."""
        while self.position < end:
            records = await self.fetch(0.5, 4 << 20)
            yield records.take(slice(int(records.offsets.searchsorted(end))))

    async def first_offset(self) -> int:
        return await self._offset(_EARLIEST)

    async def last_offset(self, committed: bool = False) -> int:
        """The offset of the next record to be written or, if `committed`, of the first open transaction."""
        return await self._offset(_LATEST, committed)

    async def offset_at(self, time_ms: int) -> int:
        """The first record stamped at that time or later, else the end."""
        end = await self.last_offset(committed=True)
        found = await self._offset(max(0, time_ms))
        return end if found < 0 else found

    async def delete_before(self, offset: int) -> None:
        await self._ask(DeleteRecordsRequest([(self.topic, [(self.partition, offset)])], 5000), code_at=2)

    async def _offset(self, time_ms: int, committed: bool = False) -> int:
        request = OffsetRequest(-1, int(committed), [(self.topic, [(self.partition, time_ms)])])
        return int((await self._ask(request, code_at=1))[3])

    async def _ask(self, request: Any, code_at: int) -> tuple[Any, ...]:
        async def attempt() -> tuple[Any, ...]:
            answer = await self.cluster.send(await self.cluster.leader(self.topic, self.partition), request)
            check(getattr(answer, "error_code", 0), f"topic {self.topic}")
            about_us: tuple[Any, ...] = answer.topics[0][1][0]
            check(about_us[code_at], f"partition {self.partition} of {self.topic}")
            return about_us

        return await self.cluster.persist(attempt)
