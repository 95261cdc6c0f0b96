"""The classifier agent's work: comments -> `scored`, and dead letters."""

from collections.abc import Mapping

import msgspec

from pipeline.classifier.model import Model
from pipeline.intake.comments import Batch, Dropped
from pipeline.intake.rejects import Reject
from pipeline.job.results import FRAME_BYTES
from pipeline.job.stages import STEP, Scorer
from pipeline.kafka import registry
from pipeline.kafka.records import OVERHEAD
from pipeline.kafka.topics import Topic
from pipeline.messages import MAX_COMMENT_BYTES, MAX_NAME_BYTES
from pipeline.settings import Settings
from pipeline.streaming import metrics
from pipeline.streaming.outbox import Outbox
from pipeline.streaming.poison_records import PoisonFilter
from pipeline.streaming.repartition import RoutedEntries
from pipeline.streaming.replays import as_input
from pipeline.streaming.samples import COMMENT, sample_batch, sample_chunk
from pipeline.streaming.stage import Chunk, Stage

# The usual upper bound of what a result adds to its comment. A result that escapes make larger is caught when written.
_GROWTH = OVERHEAD + FRAME_BYTES + 4 * MAX_NAME_BYTES


class ClassifierStage(Stage):
    name, sources = "classifier", ("comments", "replays")

    def __init__(self, settings: Settings, topics: Mapping[str, Topic], model: Model) -> None:
        self._settings = msgspec.structs.replace(settings, partitions=topics["scored"].partitions)
        limit = min(MAX_COMMENT_BYTES, min(topics["scored"].limit, topics["sentiment"].limit) - _GROWTH)
        self.scorer, self.chunk_size = Scorer(self._settings, limit, model), model.step
        self._decode = registry.decoder(settings)
        self.handled = 0  # records, so far
        self._poison = PoisonFilter(self.name, self._canary)

    def process(self, chunk: Chunk) -> None:
        for own in as_input(chunk, self.name):
            self._process_input(own)
        self.handled += len(chunk.records.offsets)

    def _process_input(self, chunk: Chunk) -> None:
        batch, undecodable = chunk.batch(self._decode)
        self._poison.run(
            range(len(chunk.records.offsets)),
            lambda rows: chunk.outbox.merge(self._score(self.scorer, chunk, batch, undecodable, rows)),
            lambda row, reject: chunk.outbox.dead_letter([chunk.dead_letter(row, reject)]),
        )

    def _canary(self) -> None:
        plain = msgspec.structs.replace(self._settings, field=(), where=())
        self._score(Scorer(plain, model=self.scorer.model), sample_chunk(COMMENT), sample_batch(), {}, slice(0, 1))

    def _score(
        self, scorer: Scorer, chunk: Chunk, batch: Batch, undecodable: Mapping[int, Reject], rows: slice
    ) -> Outbox:
        records, outbox, dropped = chunk.records, Outbox(chunk.outbox.topics), Dropped()
        for start in range(rows.start, rows.stop, STEP):
            (scored, partitions, comments), own = scorer.score(batch.take(slice(start, min(start + STEP, rows.stop))))
            dropped |= {start + row: undecodable.get(start + row, why) for row, why in own.items()}
            outbox.add_entries(RoutedEntries(scored, partitions, chunk.tp, records.offsets[start + comments]))
        if dropped:
            outbox.dead_letter([chunk.dead_letter(row, why) for row, why in sorted(dropped.items()) if why])
            outbox.once_committed.append(lambda: metrics.SKIPS.inc(list(dropped.values()).count(None)))
        return outbox
