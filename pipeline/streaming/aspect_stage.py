"""The aspect agent's work: comments -> `aspects`. Records that are not comments are left to the classifier agent."""

import contextlib
import os
from collections import Counter
from pathlib import Path

from pipeline.aspects.extractor import AspectExtractor
from pipeline.aspects.reading import ReviewReader
from pipeline.aspects.review import Review
from pipeline.columnar.spans import Spans
from pipeline.intake.carry import Carry
from pipeline.intake.rejects import Reject
from pipeline.kafka import registry
from pipeline.kafka.dead_letters import only_for
from pipeline.kafka.records import OVERHEAD
from pipeline.messages import Aspects
from pipeline.settings import Settings
from pipeline.streaming import metrics
from pipeline.streaming.outbox import BY_KEY, Outbox
from pipeline.streaming.poison_records import PoisonFilter
from pipeline.streaming.replays import as_input
from pipeline.streaming.samples import TOPICS, sample_batch
from pipeline.streaming.stage import Chunk, Stage
from pipeline.streaming.truncate import encode_within


class AspectStage(Stage):
    name, sources, affects_health, chunk_size = "aspects", ("comments", "replays"), False, 50

    def __init__(self, settings: Settings, extractor: AspectExtractor) -> None:
        self._reader, self._extractor, self._carry = ReviewReader(settings), extractor, Carry(settings)
        self._decode, self._poison = registry.decoder(settings), PoisonFilter(self.name, self.canary)
        self._counters = {
            (name, label): metrics.ASPECT_MENTIONS.labels(name, label)
            for name in extractor.names[: metrics.MAX_ASPECTS]
            for label in ("positive", "negative", "neutral")
        }

    def process(self, chunk: Chunk) -> None:
        for own in as_input(chunk, self.name):
            self._process_input(own)

    def _process_input(self, chunk: Chunk) -> None:
        batch, _ = chunk.batch(self._decode)

        def attempt(rows: slice) -> None:
            if reviews := self._reader.read(batch.take(rows))[0]:
                self._write(self._analyze(reviews), chunk.outbox)

        def on_poison(row: int, reject: Reject) -> None:
            chunk.outbox.dead_letter([chunk.dead_letter(row, only_for(self.name, reject))])

        self._poison.run(range(batch.values.size), attempt, on_poison)

    def _analyze(self, reviews: list[Review]) -> list[Aspects]:
        """Offsets count in the text that results carry. Where they carry none, no word of it is written."""
        carry, named = self._carry, set(self._extractor.names)
        texts = [carry.text(review.text or "") if carry.has_text else review.text for review in reviews]
        messages = self._extractor.analyze(
            [review._replace(id=carry.name(review.id), text=text) for review, text in zip(reviews, texts, strict=True)]
        )
        for mention in (mention for message in messages for mention in message.aspects if not carry.has_text):
            mention.term, mention.aspect = "", mention.aspect if mention.aspect in named else ""
        return messages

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
