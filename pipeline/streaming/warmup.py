"""Runs both stages once without Kafka, so that settings and model are checked and kernels compiled before joining."""

import importlib.util

import msgspec

from pipeline.alerts.history import BLOCKS
from pipeline.classifier.loading import load_model
from pipeline.classifier.model import Model
from pipeline.columnar.spans import Spans
from pipeline.intake.comments import Intake
from pipeline.job.partition_state import PartitionState
from pipeline.settings import Settings
from pipeline.streaming import metrics
from pipeline.streaming.classifier_stage import ClassifierStage
from pipeline.streaming.context_stage import ContextStage
from pipeline.streaming.counters import ResultCounters
from pipeline.streaming.outbox import writes_of
from pipeline.streaming.samples import COMMENT, TOPICS, sample_chunk


def sentiment(settings: Settings) -> Model:
    """Warm up the classifier and context stages, and return the loaded model."""
    Intake(settings)
    plain, model = msgspec.structs.replace(settings, field=(), where=()), load_model(settings.model)
    ClassifierStage(plain, TOPICS, model).process(first := sample_chunk(COMMENT))
    second = sample_chunk(*next(writes_of([first.outbox] * 2)).values.items(), topic="scored")
    ContextStage(plain, TOPICS, {0: PartitionState(plain)}).process(second)
    metrics.RESULTS.counters = ResultCounters(settings.keyword[:1])
    for action in second.outbox.once_committed:
        action()
    metrics.RESULTS.counters = ResultCounters(())
    PartitionState(plain).load(Spans.of([bytes(16), bytes(16) + BLOCKS.tag]), Spans.of([None, None]))
    return model


if __name__ == "__main__":  # fills the cache of kernels, as when an image is built
    for name in ("general", "fast"):
        sentiment(Settings(model=name, keyword=("screen",)))
    if importlib.util.find_spec("en_core_web_sm"):
        from pipeline.aspects.extractor import AspectExtractor
        from pipeline.streaming.aspect_stage import AspectStage

        AspectStage(Settings(), AspectExtractor(Settings())).canary()
