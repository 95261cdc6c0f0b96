"""The report on a scored file: one page, for someone who will send it on."""

import numpy as np

from pipeline.alerts import wording
from pipeline.classifier.labels import LABELS, NEGATIVE, POSITIVE
from pipeline.classifier.model import Model
from pipeline.files.scoring import Corrected
from pipeline.intake.fields import Fields
from pipeline.reports import mood_aspects, mood_timeline
from pipeline.reports.mood_contexts import LARGE, AlertCollector, ContextRanking, entries_in
from pipeline.reports.mood_sample import ReservoirSample
from pipeline.reports.mood_words import WordCounts
from pipeline.reports.page import render
from pipeline.settings import Settings
from pipeline.system.text import one_line

_SAMPLE, _CONTEXT_SAMPLE = 20_000, 500


class MoodReport:
    """Takes a file's batches in row order. Its memory does not grow with the file."""

    def __init__(self, settings: Settings, model: Model) -> None:
        self._settings, self._model, self._fields = settings, model, Fields(settings.field, ())
        self._labels = np.zeros((len(LABELS), len(LABELS)), np.int64)  # raw by corrected
        self._timeline, self._standings, self._soured = mood_timeline.Timeline(), ContextRanking(), AlertCollector()
        self._sample = ReservoirSample(_SAMPLE, self._fields)
        self._samples: dict[str, ReservoirSample] = {}  # of the soured contexts, from the batch that brings the alert

    def add(self, corrected: Corrected) -> None:
        scored, verdicts, alerts = corrected
        events, primaries = scored.events, np.flatnonzero(scored.events["is_primary"])
        raw, final = events["label"][primaries].astype(np.int64), verdicts["label"][primaries].astype(np.int64)
        self._labels += np.bincount(raw * len(LABELS) + final, minlength=self._labels.size).reshape(self._labels.shape)
        self._timeline.add(events["time_ms"][primaries], raw, final)
        self._standings.add(scored)
        self._sample.add(scored, primaries)
        if alerts:
            self._soured.add(alerts)
            self._samples = {
                context: self._samples.get(context) or ReservoirSample(_CONTEXT_SAMPLE, self._fields)
                for context in self._soured.leading()
            }
        sided = np.flatnonzero(events["label"] <= NEGATIVE)
        for context, sample in self._samples.items():
            sample.add(scored, entries_in(context, scored, sided))

    def page(self, title: str) -> str:
        model = self._model
        series, items = self._timeline.series(), self._sample.items
        alert_times = [alert.time_ms for alert in self._soured.alerts if alert.time_ms is not None]
        usage = WordCounts(items)
        soured = [
            (context, alerts, WordCounts(sample.items).driving(NEGATIVE, model, 8, usage), len(sample.items))
            for context, alerts in self._soured.leading().items()
            for sample in [self._samples[context]]
        ]
        return render(
            "mood.html",
            title=one_line(title, 200),
            total=int(self._labels.sum()),
            labels=dict(zip(LABELS, self._labels.sum(axis=0).tolist(), strict=True)),
            to_negative=int(self._labels[POSITIVE, NEGATIVE]),
            to_positive=int(self._labels[NEGATIVE, POSITIVE]),
            series=series,
            step=mood_timeline.step(series) if series else "",
            charts=mood_timeline.charts(series, alert_times) if series else [],
            alert_count=self._soured.count,
            soured=soured,
            standings=self._standings.most_negative(),
            exact=self._standings.exact,
            large=LARGE,
            words={LABELS[side]: usage.driving(side, model, 12) for side in (NEGATIVE, POSITIVE)},
            sampled=len(items),
            snippets_only=not any(said.whole for said in items),
            opinions=mood_aspects.opinions([said.text for said in items if said.text], self._settings),
            model=model.name,
            wording=wording,
            plain=one_line,
            moment=mood_timeline.moment,
            percent=_percent,
        )


def _percent(share: float) -> str:
    return "<1%" if 0 < share < 0.01 else ">99%" if 0.99 < share < 1 else f"{share:.0%}"
