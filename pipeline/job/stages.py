"""The job's two stages, as batch functions. The agents, the file commands and the Python API all call these."""

import os
from collections.abc import Iterator
from typing import Any

import numpy as np

from pipeline.alerts.raising import Parts
from pipeline.classifier.loading import load_model
from pipeline.classifier.model import Model
from pipeline.columnar.spans import Ints, read_only
from pipeline.context.events import VERDICT, Scored, StructArray
from pipeline.context.keywords import Keywords
from pipeline.context.routing import Routed, by_partition, route
from pipeline.intake.comments import Batch, Comments, Dropped, Intake
from pipeline.job.partition_state import PartitionState
from pipeline.messages import MAX_COMMENT_BYTES, Alert
from pipeline.settings import Settings

STEP = 2048  # the batch size whose Python objects fit the processor's cache


def cores() -> int:
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1


class Scorer:
    """The first stage, which is stateless: records -> raw scores, routed to their contexts."""

    def __init__(
        self, settings: Settings, limit: int = MAX_COMMENT_BYTES, model: Model | None = None, documents: bool = True
    ) -> None:
        """Without a `model`, it loads the one in the settings, which then uses every core available to this process.

        `documents` is as for `Intake`.
        """
        threads = cores()
        self.intake = Intake(settings, limit, documents=documents)
        self.keywords = Keywords(settings.keyword)
        self.model = model or load_model(settings.model, threads)
        self.step = self.model.step and self.model.step * threads  # the batch size for a slow model, else None
        self._keyword_first = settings.context == "keyword"
        self._partitions = settings.partitions

    def score(self, batch: Batch) -> tuple[Routed, Dropped]:
        return self.score_read(*self.intake.read(batch), batch.times)

    def score_read(self, comments: Comments, dropped: Dropped, sent: Ints) -> tuple[Routed, Dropped]:
        """Score comments that the intake has already read. `sent` has each record's Kafka timestamp."""
        events, texts, data, partitions, owners = route(
            comments,
            sent[comments.rows] if dropped else sent,
            self.model.score(comments.texts),
            self.keywords.find(comments.texts),
            self.keywords.plain,
            self.keywords.quoted,
            self._keyword_first,
            self._partitions,
        )
        scored = Scored(events, texts, read_only(data), self.model.name)
        return Routed(scored, partitions, comments.rows[owners] if dropped else owners), dropped


def group_by_partition(partitions: Ints, partition_count: int) -> Iterator[tuple[int, Ints]]:
    """Yield each partition that has entries, with the indices of those entries in order."""
    order, bounds = by_partition(partitions, partition_count)
    start = 0
    for partition, end in enumerate(bounds.tolist()[1:]):
        if start < end:
            yield partition, order[start:end]
        start = end


class Corrector:
    """The second stage without a broker: every partition of the table in one process."""

    def __init__(self, settings: Settings, **options: Any) -> None:
        """`options` go to each `PartitionState`."""
        self._partitions = [PartitionState(settings, **options) for _ in range(settings.partitions)]

    def correct(
        self, events: StructArray, partitions: Ints, now: float, parts: Parts | None = None
    ) -> tuple[StructArray, list[Alert]]:
        """Each event's verdict and, given the entries' `parts`, the alerts in order."""
        verdicts, raised = np.empty(len(events), VERDICT), []
        for partition, entries in group_by_partition(partitions, len(self._partitions)):
            state = self._partitions[partition]
            raised += state.correct(events, entries, verdicts, now, parts)
            state.forget_changes()
        return verdicts, [alert for _, alert in sorted(raised)]
