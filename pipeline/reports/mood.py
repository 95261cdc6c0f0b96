"""The report on some results: as data, or as one page for someone who will send it on."""

import html
from collections.abc import Iterable
from pathlib import Path

import msgspec
import numpy as np

from pipeline.alerts import wording
from pipeline.classifier.labels import LABELS, NEGATIVE, POSITIVE
from pipeline.files.scoring import OnDropped
from pipeline.files.spool import Spool
from pipeline.intake.comments import Batch
from pipeline.intake.times import NO_TIME
from pipeline.messages import Alert
from pipeline.reports import mood_answer, mood_aspects, mood_timeline
from pipeline.reports.charts import sparkline
from pipeline.reports.mood_periods import periods_of
from pipeline.reports.mood_results import LARGE, ResultColumns
from pipeline.reports.mood_themes import sample, themes_of
from pipeline.reports.mood_trends import Data, Trends
from pipeline.reports.page import render
from pipeline.settings import Settings
from pipeline.system.text import one_line

VERSION = 1
_LISTED_ALERTS, _SHOWN_ALERTS = 1000, 12


class MoodReport:
    """`data` is the report as JSON would hold it. `since` and `until` are in epoch milliseconds."""

    def __init__(
        self,
        batches: Iterable[Batch],
        settings: Settings,
        on_dropped: OnDropped,
        since: int | None = None,
        until: int | None = None,
    ) -> None:
        with Spool() as spool:
            results = ResultColumns(batches, settings, spool, on_dropped)
            self._periods = periods = periods_of(results.times, since, until)
            raw, labels = results.raw[periods.shown], results.labels[periods.shown]
            timeline = mood_timeline.Timeline(results.times[periods.shown], raw, labels)
            self._series, span = timeline.series(), timeline.usual_span()
            trends = Trends(results, periods, self._series)
            themes = themes_of(results, periods.shown, trends.now, trends.before)
            wants_aspects = settings.aspect or settings.aspect_model or settings.category
            self._opinions = (
                mood_aspects.opinions(sample(results, periods.shown, 2000), settings) if wants_aspects else None
            )
        self._alerts = [alert for alert in results.alerts if _is_within(alert, since, until)]
        comparison = trends.overall()
        if comparison and periods.now and periods.before:
            comparison |= {
                "now_period": periods.now._asdict(),
                "before_period": periods.before._asdict(),
                "halves": periods.halves,
            }
        body: Data = {
            "comments": len(labels),
            "first_ms": span and span[0],
            "last_ms": span and span[1],
            "labels": dict(zip(LABELS, np.bincount(labels, minlength=len(LABELS)).tolist(), strict=True)),
            "turned": {LABELS[side]: int(np.sum((labels == side) & (raw != side))) for side in (NEGATIVE, POSITIVE)},
            "comparison": comparison,
            "themes": [
                trends.theme(theme, len(themes[NEGATIVE]))
                for theme in themes[NEGATIVE]
                if periods.shown[theme.rows].any()
            ],
            "praise": [
                trends.theme(theme, len(themes[POSITIVE]))
                for theme in themes[POSITIVE]
                if periods.shown[theme.rows].any()
            ],
            "contexts": trends.contexts(),
            "alert_count": len(self._alerts),
            "alerts": self._alerts[-_LISTED_ALERTS:],
            "with_text": int(results.has_text[periods.shown].sum()),
            "without_time": int(np.sum(results.times == NO_TIME)),
            "models": results.models,
        }
        self.data: Data = {"v": VERSION, "answer": " ".join(mood_answer.answer(body, periods))} | body

    def as_file(self, path: Path, title: str) -> bytes:
        """JSON for a path that ends in .json, else the page."""
        if path.suffix.lower() == ".json":
            return msgspec.json.format(msgspec.json.encode(self.data)) + b"\n"
        series, times = self._series, [alert.time_ms for alert in self._alerts if alert.time_ms is not None]
        largest = sorted(self._alerts, key=_excess, reverse=True)[:_SHOWN_ALERTS]
        page = render(
            "mood.html",
            **self.data | {"alerts": sorted(largest, key=lambda alert: alert.time_ms or 0)},
            title=one_line(title, 200),
            periods=self._periods,
            series=series,
            step=mood_timeline.step(series) if series else "",
            charts=mood_timeline.charts(series, times) if series else [],
            opinions=self._opinions,
            large=LARGE,
            wording=wording,
            say=mood_answer,
            plain=one_line,
            decoded=html.unescape,
            sparkline=sparkline,
            moment=mood_timeline.moment,
        )
        return page.encode(errors="replace")


def _is_within(alert: Alert, since: int | None, until: int | None) -> bool:
    if alert.time_ms is None:
        return since is until is None
    return (since is None or since <= alert.time_ms) and (until is None or alert.time_ms < until)


def _excess(alert: Alert) -> float:
    """How many more negative comments it counted than usual."""
    return alert.surge.negatives - alert.surge.usual if alert.surge else alert.comments * (alert.share - alert.baseline)
