"""The aspect agent's work: comments -> `aspects`. Records that are not comments are left to the classifier agent."""

import asyncio
from collections import Counter
from concurrent.futures import ThreadPoolExecutor

import numpy as np

from pipeline.aspects.method import Method
from pipeline.aspects.reading import ReviewReader
from pipeline.broker.records import OVERHEAD
from pipeline.bytework import partition_of
from pipeline.compiled import kernel
from pipeline.intake.comments import Batch
from pipeline.intake.rejects import Reject
from pipeline.intake.times import NO_TIME
from pipeline.messages import Aspects
from pipeline.settings import Settings
from pipeline.spans import Ints, Spans
from pipeline.stages import shares
from pipeline.streaming import metrics
from pipeline.streaming.cutting import encode_within
from pipeline.streaming.isolation import single_out
from pipeline.streaming.lane import Chunk, Stage
from pipeline.streaming.outbox import Outbox


class Dissecting(Stage):
    name, source, vital = "aspects", "comments", False
    fetch_bytes, most_records = 32 << 10, 200

    def __init__(self, settings: Settings, method: Method) -> None:
        self._reader, self._method = ReviewReader(settings), method
        self._thread = ThreadPoolExecutor(1)  # a chunk can take longer than the group waits for a heartbeat
        self._counters = {
            (name, label): metrics.ASPECT_MENTIONS.labels(name, label)
            for name in method.names[: metrics.MOST_ASPECTS]
            for label in ("positive", "negative", "neutral")
        }

    async def handle(self, chunk: Chunk) -> None:
        if chunk.records.values.size:
            await asyncio.get_running_loop().run_in_executor(self._thread, self.fill, chunk)

    def fill(self, chunk: Chunk) -> None:
        """The work itself, which blocks."""
        records = chunk.records
        times = np.full(records.values.size, NO_TIME)
        batch = Batch(records.values, f"{chunk.topic}:{chunk.partition}:", records.offsets, times)

        def attempt(rows: slice) -> None:
            reviews, _ = self._reader.read(batch.take(rows))
            if reviews:
                outbox = Outbox(chunk.outbox.topics)
                self._write(self._method.analyze(reviews), outbox)
                chunk.outbox.merge(outbox)

        def blame(row: int, reject: Reject) -> None:
            chunk.outbox.bury(
                [chunk.letter(row, Reject(reject.reason, f"for the aspects stage only: {reject.message}"))]
            )

        single_out(range(len(times)), attempt, blame)

    def _write(self, messages: list[Aspects], outbox: Outbox) -> None:
        room, count = outbox.limit("aspects") - OVERHEAD, outbox.topics["aspects"].partitions
        keys = Spans.of([message.id for message in messages])
        values = Spans.of([encode_within(message, room - len(message.id.encode())) for message in messages])
        for partition, rows in shares(_partitions(keys, count), count):
            outbox.add("aspects", partition, keys.take(rows), values.take(rows))
        mentions = Counter((mention.aspect, mention.label) for message in messages for mention in message.aspects)

        def count_mentions() -> None:
            for key, times in mentions.items():
                if key in self._counters:
                    self._counters[key].inc(times)

        outbox.once_committed.append(count_mentions)


@kernel
def _partitions(keys: Spans, count: int) -> Ints:
    partitions = np.empty(len(keys.starts), np.int64)
    for row in range(len(partitions)):
        partitions[row] = partition_of(keys.data, keys.starts[row], keys.ends[row], count)
    return partitions
