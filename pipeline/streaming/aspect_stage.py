"""The aspect agent's work: comments -> `aspects`. Records that are not comments are left to the classifier agent."""

import contextlib
import os
from collections import Counter
from pathlib import Path

from pipeline.aspects.extractor import AspectExtractor
from pipeline.aspects.reading import ReviewReader
from pipeline.columnar.spans import Spans
from pipeline.intake.rejects import Reject
from pipeline.kafka.records import OVERHEAD
from pipeline.messages import Aspects
from pipeline.settings import Settings
from pipeline.streaming import metrics
from pipeline.streaming.outbox import BY_KEY, Outbox
from pipeline.streaming.poison_records import PoisonFilter
from pipeline.streaming.samples import TOPICS, sample_batch
from pipeline.streaming.stage import Chunk, Stage
from pipeline.streaming.truncate import encode_within


class AspectStage(Stage):
    name, source, affects_health, chunk_size = "aspects", "comments", False, 50

    def __init__(self, settings: Settings, extractor: AspectExtractor) -> None:
        self._reader, self._extractor, self._poison = (
            ReviewReader(settings),
            extractor,
            PoisonFilter(self.name, self.canary),
        )
        self._counters = {
            (name, label): metrics.ASPECT_MENTIONS.labels(name, label)
            for name in extractor.names[: metrics.MAX_ASPECTS]
            for label in ("positive", "negative", "neutral")
        }

    def process(self, chunk: Chunk) -> None:
        batch = chunk.batch()

        def attempt(rows: slice) -> None:
            if reviews := self._reader.read(batch.take(rows))[0]:
                self._write(self._extractor.analyze(reviews), chunk.outbox)

        def on_poison(row: int, reject: Reject) -> None:
            reject = reject._replace(message=f"for the aspects stage only: {reject.message}")
            chunk.outbox.dead_letter([chunk.dead_letter(row, reject)])

        self._poison.run(range(batch.values.size), attempt, on_poison)

    def canary(self) -> None:
        self._write(self._extractor.analyze(ReviewReader(Settings()).read(sample_batch())[0]), Outbox(TOPICS))

    def _write(self, messages: list[Aspects], outbox: Outbox) -> None:
        room = outbox.limit("aspects") - OVERHEAD
        mentions = Counter((mention.aspect, mention.label) for message in messages for mention in message.aspects)
        values = Spans.of([encode_within(message, room - len(message.id.encode())) for message in messages])
        outbox.add("aspects", BY_KEY, Spans.of([message.id for message in messages]), values)

        def count_mentions() -> None:
            for key, times in mentions.items():
                if key in self._counters:
                    self._counters[key].inc(times)

        outbox.once_committed.append(count_mentions)


def lower_priority(niceness: int) -> None:
    """Lower the CPU priority of this thread, and of the threads that it will start."""
    os.nice(niceness)
    with contextlib.suppress(OSError):  # with autogroups, Linux shares the CPU between sessions first
        if os.getsid(0) == os.getpid():
            Path("/proc/self/autogroup").write_text(str(niceness))
