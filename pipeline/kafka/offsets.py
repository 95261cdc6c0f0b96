"""Asks Kafka where partitions begin and end, and which id a topic has."""

import uuid
from collections.abc import Callable, Collection
from concurrent.futures import Future
from typing import Any

import confluent_kafka
from confluent_kafka import OFFSET_INVALID, IsolationLevel, KafkaError, KafkaException, TopicCollection
from confluent_kafka.admin import OffsetSpec

from pipeline.errors import TryAgain
from pipeline.kafka import clients
from pipeline.kafka.failures import FORBIDDEN, failure
from pipeline.kafka.records import TopicPartition
from pipeline.settings import Settings

Offsets = dict[TopicPartition, int]
_ATTEMPTS, _ATTEMPT_SECONDS = 5, 3


class OffsetLookup:
    """May be shared between threads. Each method blocks, tries for about 15 s, and then raises TryAgain."""

    def __init__(self, settings: Settings) -> None:
        self._admin = clients.admin(settings)

    def first_offsets(self, tps: Collection[TopicPartition]) -> Offsets:
        return self._offsets(tps, OffsetSpec.earliest(), IsolationLevel.READ_UNCOMMITTED)

    def end_offsets(self, tps: Collection[TopicPartition], *, committed: bool) -> Offsets:
        """Each partition's high watermark or, if `committed`, its last stable offset."""
        level = IsolationLevel.READ_COMMITTED if committed else IsolationLevel.READ_UNCOMMITTED
        return self._offsets(tps, OffsetSpec.latest(), level)

    def offsets_at(self, tps: Collection[TopicPartition], time_ms: int) -> Offsets:
        """The offset of each partition's first record at or after that time, or its end if there is none."""
        ends = self.end_offsets(tps, committed=True)
        found = self._offsets(tps, OffsetSpec.for_timestamp(max(0, time_ms)), IsolationLevel.READ_UNCOMMITTED)
        return {tp: ends[tp] if offset < 0 else offset for tp, offset in found.items()}

    def reachable_ends(self, tps: Collection[TopicPartition]) -> Offsets:
        """The last stable offsets of those partitions that answer one attempt. Never raises."""
        return self._ask(tps, OffsetSpec.latest(), IsolationLevel.READ_COMMITTED)[0]

    def topic_id(self, topic: str) -> Callable[[], str]:
        """Request a topic's id, and return a function that waits for it. The id is empty on a cluster without topic ids."""

        def ask() -> Future[Any]:
            return self._admin.describe_topics(TopicCollection([topic]), request_timeout=_ATTEMPT_SECONDS)[topic]

        def answer(asked: Future[Any] = ask(), attempts: int = _ATTEMPTS) -> str:  # noqa: B008
            try:
                found = asked.result().topic_id
            except KafkaException as error:
                if attempts == 1 or error.args[0].code() in (*FORBIDDEN, KafkaError.UNKNOWN_TOPIC_OR_PART):
                    raise failure(error.args[0], f"topic {topic}") from None
                self._admin.poll(0.1)
                return answer(ask(), attempts - 1)
            number = found.get_most_significant_bits() % 2**64 << 64 | found.get_least_significant_bits() % 2**64
            return str(uuid.UUID(int=number)) if number else ""

        return answer

    def _offsets(self, tps: Collection[TopicPartition], spec: OffsetSpec, level: IsolationLevel) -> Offsets:
        found: Offsets = {}
        for attempt in range(_ATTEMPTS):
            more, problem = self._ask([tp for tp in tps if tp not in found], spec, level)
            found |= more
            if problem is None:
                return found
            self._admin.poll(0.1 * 2**attempt)
        raise problem or TryAgain

    def _ask(
        self, tps: Collection[TopicPartition], spec: OffsetSpec, level: IsolationLevel
    ) -> tuple[Offsets, Exception | None]:
        self._admin.poll(0)
        wanted, found = {confluent_kafka.TopicPartition(*tp): spec for tp in tps}, {}
        problem: Exception | None = None
        asked = self._admin.list_offsets(wanted, isolation_level=level, request_timeout=_ATTEMPT_SECONDS) if tps else {}
        for key, answer in asked.items():
            tp = TopicPartition(key.topic, key.partition)
            try:
                if (offset := answer.result().offset) == OFFSET_INVALID:  # with no error, if the connection was cut
                    problem = TryAgain(f"Kafka gave no offset for {tp}")
                else:
                    found[tp] = offset
            except KafkaException as error:
                problem = failure(error.args[0], str(tp))
        return found, problem
