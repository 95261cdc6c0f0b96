"""A transactional producer. A worker has one."""

import time
from collections import deque
from collections.abc import Callable, Iterable, Mapping
from concurrent.futures import Future, ThreadPoolExecutor
from itertools import repeat
from typing import Any, NoReturn

import confluent_kafka
from confluent_kafka import KafkaError, KafkaException

from pipeline.errors import MoodvaneError, TryAgain
from pipeline.kafka import clients
from pipeline.kafka.failures import failure
from pipeline.kafka.records import TopicPartition, Write
from pipeline.settings import Settings

_ATTEMPT_SECONDS, _OFFSETS_SECONDS = 5, 8
_MAX_HANGING = 5
_OLD_GENERATION = (KafkaError.ILLEGAL_GENERATION, KafkaError.UNKNOWN_MEMBER_ID, KafkaError.REBALANCE_IN_PROGRESS)


_hanging: set[Future[None]] = set()


def _give_up_on(call: Future[None]) -> NoReturn:
    """Abandon a call that hangs. It leaks its producer's threads and connections, so after a few the worker exits."""
    _hanging.add(call)
    call.add_done_callback(_hanging.discard)
    if len(_hanging) > _MAX_HANGING:
        raise RuntimeError("too many calls of librdkafka hang")
    raise TryAgain("the group's coordinator does not answer")


class Rebalanced(Exception):
    """The group refused the offsets for their old generation, and the transaction has been aborted."""


class TransactionalProducer:
    """Its methods block, and may raise TryAgain or Fenced.

    After either, discard it. Its last transaction may or may not have committed; a new producer with the same id ends
    it.
    """

    def __init__(self, settings: Settings, transactional_id: str, limit: int) -> None:
        """Fences every earlier producer of this id. Its batches fit topics that take `limit` bytes."""
        self._id, self._events = transactional_id, clients.ClientEvents(settings, "producer_byte_rate")
        options = {
            "transactional.id": transactional_id,
            "metadata.recovery.strategy": "none",  # bootstrapping again can make it forget the coordinator it waits for
            "transaction.timeout.ms": clients.TRANSACTION_SECONDS * 1000,
        }
        self._producer = clients.producer(settings, limit, self._events, options)
        self._thread = ThreadPoolExecutor(1, "offsets")
        self._call(self._producer.init_transactions)
        self._producer.poll(0)
        self._events.failures, self._slow_commit = [], False

    def begin(self) -> None:
        self._call(lambda _: self._producer.begin_transaction())

    def write(self, writes: Iterable[Write]) -> None:
        produce = self._producer.produce
        try:
            for topic, partition, keys, values, headers in writes:
                partitions = repeat(partition, values.size) if isinstance(partition, int) else partition
                if headers is None:
                    deque(map(produce, repeat(topic), values.items(), keys.items(), partitions), maxlen=0)
                    continue
                for key, value, place, own in zip(keys.items(), values.items(), partitions, headers, strict=True):
                    produce(topic, value, key, place, headers=[*own])
        except KafkaException as error:
            raise self._failure(error.args[0]) from None
        except BufferError:
            raise TryAgain("the producer's queue is full: see --kafka queue.buffering.max.kbytes") from None

    def send_offsets(self, offsets: Mapping[TopicPartition, tuple[int, str]], group_metadata: Any) -> None:
        """Add offsets, each with its metadata, to the transaction. The group's generation fences zombies (KIP-447).

        Raises Rebalanced if the generation is out of date.
        """
        positions = [confluent_kafka.TopicPartition(*tp, *offset) for tp, offset in offsets.items()]

        def send(seconds: float) -> None:
            # This call ignores its timeout, and can hang for good once the group's coordinator has been away
            # (librdkafka's issues 5456 and 5511). Its thread is then left behind; a new producer fences this one.
            sending = self._thread.submit(
                self._producer.send_offsets_to_transaction, positions, group_metadata, seconds
            )
            try:
                sending.result(_OFFSETS_SECONDS)
            except TimeoutError:
                _give_up_on(sending)

        self._call(send)

    def commit(self) -> None:
        began = time.monotonic()
        self._call(self._producer.commit_transaction)
        self._slow_commit |= time.monotonic() > began + _ATTEMPT_SECONDS

    def is_reusable(self) -> bool:
        """Whether it may begin another transaction. It also serves callbacks, such as the one that renews a token.

        After a lost connection, EndTxn may have been sent twice. A delayed first copy could then commit half of the next
        transaction (KIP-890). A new producer has a new epoch, which makes that copy harmless.
        """
        self._producer.poll(0)
        return not (self._events.failures or self._slow_commit)

    def _call(self, step: Callable[[float], None]) -> None:
        """Run a step, retrying it on retriable errors for up to the transaction timeout."""
        deadline = time.monotonic() + clients.TRANSACTION_SECONDS
        while True:
            try:
                return step(_ATTEMPT_SECONDS)
            except KafkaException as raised:
                error = raised.args[0]
            if error.code() in _OLD_GENERATION and error.txn_requires_abort():
                self._call(self._producer.abort_transaction)
                raise Rebalanced
            if not error.retriable() or time.monotonic() > deadline:
                raise self._failure(error)
            self._producer.poll(0)

    def _failure(self, error: KafkaError) -> MoodvaneError:
        try:
            self._producer.poll(0)
        except KafkaException as fatal:
            error = fatal.args[0]
        return failure(error, f"a transaction of {self._id}")
