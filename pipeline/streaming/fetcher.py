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

_STEP = 256  # records per call of `consume`: few, since each may be a megabyte
_PAUSE_SECONDS, _BUSY_PAUSE_SECONDS = 0.02, 0.002  # between calls that find the queue empty


class FetchedRecords(NamedTuple):
    """Records of one partition in order, and the total size of their values."""

    messages: list[Message]
    size: int


class EndOfPartition(NamedTuple):
    """Every committed record before `offset` has been fetched."""

    offset: int


class Gap(NamedTuple):
    """Some records are lost or unreadable. Fetching resumes at `offset`, and a dead letter says why."""

    offset: int
    reject: Reject


class FetchError(NamedTuple):
    """A fetch failed, and may be tried again from the same offset."""

    error: MoodvaneError


Fetched = FetchedRecords | EndOfPartition | Gap | FetchError


class Fetcher:
    def __init__(self, settings: Settings) -> None:
        self._settings, self._consumer = settings, clients.consumer(settings)
        self.has_more = False  # whether the last fetch stopped at its size limit
        self._starts: dict[TopicPartition, int] = {}  # the next offset of each partition that is being fetched

    def start(self, tp: TopicPartition, offset: int, leader_epoch: int | None) -> None:
        """Start fetching a partition. Given a leader epoch, librdkafka first checks that the log was not truncated
        before `offset`.
        """
        position = confluent_kafka.TopicPartition(
            *tp, offset, leader_epoch=-1 if leader_epoch is None else leader_epoch
        )
        with translated(str(tp)):
            self._consumer.incremental_assign([position])
        self._starts[tp] = offset

    def stop(self, tp: TopicPartition) -> None:
        """Stop fetching a partition, and drop its prefetched records."""
        if self._starts.pop(tp, None) is not None:
            with translated(str(tp)):
                self._consumer.incremental_unassign([confluent_kafka.TopicPartition(*tp)])

    def close(self) -> None:
        self._consumer.close()

    def fetch(self, seconds: float, max_bytes: int, idle_seconds: float) -> Iterator[tuple[TopicPartition, Fetched]]:
        """Fetch for `seconds`, or until about `max_bytes` have arrived. If nothing has, wait up to `idle_seconds` for one
        record.

        A partition that yields a Gap or a FetchError is stopped.
        """
        deadline, fetched, size = time.monotonic() + seconds, list[FetchedRecords](), 0
        with translated("a fetch"):
            while size < max_bytes:
                # Without a timeout, a call takes no more than librdkafka's queue holds, which bounds memory.
                more, left = self._consumer.consume(_STEP, 0), deadline - time.monotonic()
                idle = idle_seconds and left <= 0 and not (fetched or more)
                if idle and (first := self._consumer.poll(idle_seconds)) is not None:
                    more = [first, *self._consumer.consume(_STEP - 1, 0)]
                for run in runs(more):
                    fetched.append(FetchedRecords(run, sum(map(len, run))))
                    size += fetched[-1].size + 100 * len(run)
                if len(more) < _STEP and size < max_bytes:
                    if left <= 0:
                        break
                    time.sleep(min(left, _BUSY_PAUSE_SECONDS if self.has_more else _PAUSE_SECONDS))
        self.has_more = size >= max_bytes
        for records in fetched:
            run = records.messages
            tp, error = topic_partition_of(run[0]), run[0].error()
            if error and (error.fatal() or error.code() == KafkaError._FATAL):
                raise failure(error, "a fetch")
            if tp not in self._starts:
                continue
            if error is None:
                self._starts[tp] = (run[-1].offset() or 0) + 1
                yield tp, records
            elif error.code() == KafkaError._PARTITION_EOF:
                self._starts[tp] = max(self._starts[tp], run[0].offset() or 0)
                yield tp, EndOfPartition(self._starts[tp])
            else:
                outcome = self._classify_error(tp, run[0], error)
                self.stop(tp)
                yield tp, outcome

    def _classify_error(self, tp: TopicPartition, event: Message, error: KafkaError) -> Gap | FetchError:
        """Classify a fetch error. Rewind only when a leader epoch proves truncation: a deposed leader has a short log too."""
        at = self._starts[tp]
        # librdkafka gives this offset only in its text.
        if found := re.search(r"log truncation detected at .*broker end offset is (\d+)", error.str()):
            message = f"{tp} was truncated from offset {at} to {found[1]}: forbid unclean leader elections"
            return Gap(int(found[1]), Reject("InputLost", message))
        if error.code() == KafkaError._BAD_COMPRESSION:
            end = end_of_bad_batch(self._settings, tp, first := event.offset() or 0)
            message = (
                f"the batch at offsets {first} to {end - 1} of {tp} is damaged, or holds over "
                f"{clients.MAX_INFLATED_BYTES // 10**6} MB once decompressed: send its comments again in smaller batches"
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
