"""Reads offset ranges of committed records, outside any consumer group."""

import bisect
import contextlib
import time
from collections.abc import Callable, Iterator, Mapping

import confluent_kafka
from confluent_kafka import KafkaError

from pipeline.errors import TryAgain
from pipeline.kafka import clients
from pipeline.kafka.failures import failure, translated
from pipeline.kafka.offsets import OffsetLookup
from pipeline.kafka.records import ConsumerRecords, TopicPartition, runs, topic_partition_of
from pipeline.settings import Settings

_TIMEOUT_SECONDS = 20
_STEP = 10_000


class RangeReader:
    """Each `read` uses a consumer of its own, so only `lookups` stays connected between calls."""

    def __init__(self, settings: Settings, lookups: OffsetLookup | None = None) -> None:
        self._settings, self.lookups = settings, lookups or OffsetLookup(settings)

    def offset_ranges(self, tps: list[TopicPartition], *, wait: bool) -> dict[TopicPartition, range]:
        """Each partition's offsets up to its last stable offset or, with `wait`, up to its high watermark."""
        firsts, ends = self.lookups.first_offsets(tps), self.lookups.end_offsets(tps, committed=not wait)
        return {tp: range(firsts[tp], ends[tp]) for tp in tps}

    def read(
        self, ranges: Mapping[TopicPartition, range], wanted: Callable[[], bool] = lambda: True
    ) -> Iterator[tuple[TopicPartition, ConsumerRecords]]:
        """Yield every committed record in the ranges, waiting for open transactions to end.

        Raises TryAgain if nothing arrives for 20 s, or once `wanted` returns false.
        """
        ends = {tp: offsets.stop for tp, offsets in ranges.items() if offsets}
        if not ends:
            return
        with contextlib.closing(clients.consumer(self._settings, {"fetch.wait.max.ms": 20})) as consumer:
            consumer.assign([confluent_kafka.TopicPartition(*tp, ranges[tp].start) for tp in ends])
            deadline = time.monotonic() + _TIMEOUT_SECONDS
            while ends:
                if time.monotonic() > deadline or not wanted():
                    raise TryAgain(f"{next(iter(ends))} gives no more records: a transaction may be open on it")
                for run in runs(consumer.consume(_STEP, 0.01)):
                    tp, error = topic_partition_of(run[0]), run[0].error()
                    if error and error.code() == KafkaError.GROUP_AUTHORIZATION_FAILED:
                        continue  # every consumer looks for a group's coordinator, though this one needs none
                    if error and error.code() != KafkaError._PARTITION_EOF:
                        raise failure(error, str(tp))
                    if tp not in ends:
                        continue
                    deadline = time.monotonic() + _TIMEOUT_SECONDS
                    if not error:
                        records = ConsumerRecords.of(run)
                        yield tp, records.take(slice(int(records.offsets.searchsorted(ends[tp]))))
                    if (run[-1].offset() or 0) + (not error) >= ends[tp]:
                        del ends[tp]
                        consumer.incremental_unassign([confluent_kafka.TopicPartition(*tp)])


def end_of_bad_batch(settings: Settings, tp: TopicPartition, first: int) -> int:
    """The offset after the batch at `first`, which cannot be decompressed. Raises TryAgain.

    librdkafka does not report it. A fetch from any offset inside the batch fails in the same way, so bisection finds
    it.
    """
    with contextlib.closing(clients.consumer(settings)) as consumer, translated(str(tp)):

        def is_past(offset: int) -> bool:
            consumer.assign([confluent_kafka.TopicPartition(*tp, offset)])
            event = consumer.poll(_TIMEOUT_SECONDS)
            code = event is not None and (error := event.error()) and error.code()
            if event is None or (code and code not in (KafkaError._BAD_COMPRESSION, KafkaError._PARTITION_EOF)):
                raise TryAgain(f"cannot find the end of the batch at offset {first} of {tp}")
            return code != KafkaError._BAD_COMPRESSION or event.offset() != first

        end = OffsetLookup(settings).end_offsets([tp], committed=False)[tp]
        return bisect.bisect_left(range(end), True, first + 1, key=is_past)
