"""Fetches the committed records of a worker's partitions."""

import re
import time
from collections.abc import Iterator
from typing import NamedTuple

import confluent_kafka
from confluent_kafka import KafkaError, Message

from pipeline.errors import MoodvaneError
from pipeline.intake.rejects import Reject
from pipeline.kafka import clients
from pipeline.kafka.failures import failure, translated
from pipeline.kafka.reader import end_of_bad_batch
from pipeline.kafka.records import TopicPartition, runs, topic_partition_of
from pipeline.settings import Settings

_STEP = 256  # records taken at once: few, since each may be a megabyte


class FetchedRecords(NamedTuple):
    """Records in order, and the bytes of their values."""

    messages: list[Message]
    size: int


class EndOfPartition(NamedTuple):
    """There is no committed record before `offset` that has not been fetched."""

    offset: int


class Gap(NamedTuple):
    """Records cannot be had. Reading goes on at `offset`, and a dead letter says why."""

    offset: int
    reject: Reject


class FetchError(NamedTuple):
    """A fetch failed, and may be tried again from the same offset."""

    error: MoodvaneError


Fetched = FetchedRecords | EndOfPartition | Gap | FetchError


class Fetcher:
    def __init__(self, settings: Settings) -> None:
        self._settings, self._consumer = settings, clients.consumer(settings)
        self.has_more = False  # whether the last fetch stopped for its size
        self._starts: dict[TopicPartition, int] = {}  # of the partitions being fetched: the next offset to hand over

    def start(self, tp: TopicPartition, offset: int, leader_epoch: int | None) -> None:
        """With a leader epoch, Kafka first checks that its log still has the record before `offset`."""
        position = confluent_kafka.TopicPartition(
            *tp, offset, leader_epoch=-1 if leader_epoch is None else leader_epoch
        )
        with translated(str(tp)):
            self._consumer.incremental_assign([position])
        self._starts[tp] = offset

    def stop(self, tp: TopicPartition) -> None:
        """What was prefetched is dropped."""
        if self._starts.pop(tp, None) is not None:
            with translated(str(tp)):
                self._consumer.incremental_unassign([confluent_kafka.TopicPartition(*tp)])

    def close(self) -> None:
        self._consumer.close()

    def fetch(self, seconds: float, most_bytes: int, or_first: float) -> Iterator[tuple[TopicPartition, Fetched]]:
        """What comes within `seconds`, or about `most_bytes` if that is sooner. If nothing does, wait `or_first` more.

        After a Gap or Trouble the partition is stopped.
        """
        deadline, messages, size = time.monotonic() + seconds, list[Message](), 0
        with translated("a fetch"):
            while size < most_bytes:
                more = self._consumer.consume(_STEP, max(0.0, deadline - time.monotonic()))
                if not (messages or more) and or_first and (first := self._consumer.poll(or_first)) is not None:
                    more = [first, *self._consumer.consume(_STEP - 1, 0)]
                messages += more
                size += sum(map(len, more)) + 100 * len(more)
                if len(more) < _STEP:
                    break
        self.has_more = size >= most_bytes
        for run in runs(messages):
            tp, error = topic_partition_of(run[0]), run[0].error()
            if error and (error.fatal() or error.code() == KafkaError._FATAL):
                raise failure(error, "a fetch")
            if tp not in self._starts:
                continue
            if error is None:
                self._starts[tp] = (run[-1].offset() or 0) + 1
                yield tp, FetchedRecords(run, sum(map(len, run)))
            elif error.code() == KafkaError._PARTITION_EOF:
                self._starts[tp] = max(self._starts[tp], run[0].offset() or 0)
                yield tp, EndOfPartition(self._starts[tp])
            else:
                outcome = self._explain(tp, run[0], error)
                self.stop(tp)
                yield tp, outcome

    def _explain(self, tp: TopicPartition, event: Message, error: KafkaError) -> Gap | FetchError:
        """Never go back without proof: a broker that has lost its leadership unawares has a short log too."""
        at = self._starts[tp]
        # librdkafka gives this offset only in its text.
        if found := re.search(r"log truncation detected at .*broker end offset is (\d+)", error.str()):
            message = f"{tp} was truncated from offset {at} to {found[1]}: forbid unclean leader elections"
            return Gap(int(found[1]), Reject("InputLost", message))
        if error.code() == KafkaError._BAD_COMPRESSION:
            end = end_of_bad_batch(self._settings, tp, first := event.offset() or 0)
            message = (
                f"the batch at offsets {first} to {end - 1} of {tp} is damaged, or holds over "
                f"{clients.MOST_INFLATED_BYTES // 10**6} MB once decompressed: send its comments again in smaller batches"
            )
            return Gap(end, Reject("TooLarge", message))
        if error.code() == KafkaError._AUTO_OFFSET_RESET:
            with translated(str(tp)):
                first, end = self._consumer.get_watermark_offsets(confluent_kafka.TopicPartition(*tp), 5) or (0, 0)
            if first > at:
                message = f"offsets {at} to {first - 1} of {tp} were deleted unread: raise its retention"
                return Gap(first, Reject("InputLost", message))
            return FetchError(MoodvaneError(f"{tp} ends at offset {end}, and cannot be read from our offset {at}"))
        return FetchError(failure(error, str(tp)))
