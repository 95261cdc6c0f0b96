"""The classifier agent's work: comments -> `scored`, and dead letters."""

import asyncio
from collections import defaultdict
from collections.abc import Mapping
from concurrent.futures import ThreadPoolExecutor

import msgspec
import numpy as np

from pipeline.broker.records import OVERHEAD
from pipeline.broker.topics import Topic
from pipeline.intake.comments import Batch, Dropped
from pipeline.intake.times import NO_TIME
from pipeline.messages import MAX_COMMENT_BYTES, MAX_NAME_BYTES
from pipeline.results import FRAME_BYTES
from pipeline.settings import Settings
from pipeline.spans import Spans
from pipeline.stages import STEP, Scorer, shares
from pipeline.streaming import metrics
from pipeline.streaming.isolation import single_out
from pipeline.streaming.lane import Chunk, Stage
from pipeline.streaming.outbox import Outbox
from pipeline.streaming.packing import pack

# What a result usually adds to its comment at most. One that adds more, by escapes, is caught when it is written.
_GROWTH = OVERHEAD + FRAME_BYTES + 4 * MAX_NAME_BYTES


class Classifying(Stage):
    name, source = "classifier", "comments"

    def __init__(self, settings: Settings, topics: Mapping[str, Topic]) -> None:
        self._partitions = topics["scored"].partitions
        limit = min(MAX_COMMENT_BYTES, min(topics["scored"].limit, topics["sentiment"].limit) - _GROWTH)
        self.scorer = Scorer(msgspec.structs.replace(settings, partitions=self._partitions), limit, threads=1)
        self.handled = 0  # records, so far
        self._thread = None
        if self.scorer.step:  # commits and heartbeats must go on while a slow model works
            self._thread, self.fetch_bytes, self.most_records = ThreadPoolExecutor(1), 64 << 10, self.scorer.step

    async def handle(self, chunk: Chunk) -> None:
        if self._thread and chunk.records.values.size:
            await asyncio.get_running_loop().run_in_executor(self._thread, self._fill, chunk)
        else:
            self._fill(chunk)

    def _fill(self, chunk: Chunk) -> None:
        self.handled += chunk.records.values.size
        records = chunk.records
        times = np.where(records.times < 0, NO_TIME, records.times)
        batch = Batch(records.values, f"{chunk.topic}:{chunk.partition}:", records.offsets, times)

        def attempt(rows: slice) -> None:
            outbox, packed, dropped = Outbox(chunk.outbox.topics), defaultdict(list), Dropped()
            for start in range(rows.start, rows.stop, STEP):
                (scored, partitions, _), own = self.scorer.score(batch.take(slice(start, min(start + STEP, rows.stop))))
                dropped |= {start + row: why for row, why in own.items()}
                for partition, entries in shares(partitions, self._partitions):
                    packed[partition].append(pack(scored, entries, outbox.limit("scored")))
            for partition, parts in packed.items():
                values = Spans.joined(parts)
                outbox.add("scored", partition, Spans.nulls(values.size), values)
            if dropped:
                outbox.bury([chunk.letter(row, why) for row, why in sorted(dropped.items()) if why])
                outbox.once_committed.append(lambda: metrics.SKIPS.inc(list(dropped.values()).count(None)))
            chunk.outbox.merge(outbox)

        single_out(range(len(times)), attempt, lambda row, reject: chunk.outbox.bury([chunk.letter(row, reject)]))
