"""How the negative share, each theme and each large context changed from one period to the next."""

from typing import Any

import numpy as np

from pipeline.classifier.labels import NEGATIVE
from pipeline.columnar.spans import Ints
from pipeline.reports.mood_periods import Mask, Periods, clustered_variance, p_value
from pipeline.reports.mood_results import LARGE, ResultColumns
from pipeline.reports.mood_themes import CountedTheme
from pipeline.reports.mood_timeline import Series

Data = dict[str, Any]
_POINTS, _CONTEXTS = 12, 30
_LEAST_IN_POINT = 5
_LEVEL = 0.05  # of significance


class Trends:
    def __init__(self, results: ResultColumns, periods: Periods, series: Series | None) -> None:
        self._results, self._shown, self.compared = results, periods.shown, bool(periods.now)
        self.now, self.before = (
            span.holds(results.times) if span else np.zeros(results.size, bool)
            for span in (periods.now, periods.before)
        )
        # Which of the trend's points each comment falls in. The one past the last is for those that are not drawn.
        self._points = np.full(results.size, _POINTS)
        if series and series.timed:
            end = series.starts[-1] + series.width
            drawn = periods.shown & (results.times >= series.first) & (results.times < end)
            last = results.times[drawn].max()
            self._points[drawn] = (results.times[drawn] - series.first) * _POINTS // (last - series.first + 1)
        self._timed = bool((self._points < _POINTS).any())

    def overall(self) -> Data | None:
        """The negative share of all comments, by their corrected labels."""
        if not self.compared:
            return None
        results, negative = self._results, self._results.labels == NEGATIVE
        # A thread with over a twentieth of all comments is more a channel than one case among many, so it is no cluster.
        _, threads, sizes = np.unique(results.context_keys[results.is_thread], return_inverse=True, return_counts=True)
        clusters, small = np.arange(results.size), sizes[threads] <= results.size / 20
        clusters[results.context_rows[results.is_thread][small]] = results.size + threads[small]
        variance = clustered_variance(negative, self.now, self.before, clusters)
        return self._change(np.flatnonzero(negative), np.arange(results.size), 1, variance)

    def theme(self, theme: CountedTheme, tests: int) -> Data:
        """Its share is that of all comments."""
        count, everything = int(self._shown[theme.rows].sum()), np.arange(self._results.size)
        about = {"name": theme.name, "comments": count, "share": round(count / max(1, int(self._shown.sum())), 4)}
        change = self._change(theme.rows, everything, tests)
        return (
            about
            | change
            | {"trend": self._trend(theme.rows, everything), "phrases": theme.phrases, "examples": theme.examples}
        )

    def contexts(self) -> list[Data]:
        """The largest threads and keywords, and those that changed most, with the negative share of their raw opinions."""
        results = self._results
        keys, owners = np.unique(results.context_keys, return_inverse=True)
        rows, negative = results.context_rows, results.raw[results.context_rows] == NEGATIVE
        sizes = np.bincount(owners, self._shown[rows], len(keys))
        rises = sum(
            sign * np.bincount(owners, side[rows] & negative, len(keys)) / max(1, side.sum())
            for sign, side in ((1, self.now), (-1, self.before))
        )
        large = np.flatnonzero(sizes >= LARGE)
        by_size, by_rise = (large[np.argsort(-values[large], kind="stable")] for values in (sizes, np.abs(rises)))
        found = []
        for number in sorted({*by_size[:_CONTEXTS].tolist(), *by_rise[:5].tolist()}, key=lambda n: (-sizes[n], n)):
            opinions, negatives = rows[owners == number], rows[(owners == number) & negative]
            about = {"context": results.names[int(keys[number])], "opinions": int(sizes[number])}
            about |= {"negative_share": round(float(self._shown[negatives].sum() / sizes[number]), 4)}
            effect = round(float(np.asarray(rises)[number]), 4) if self.compared else None
            found.append(
                about
                | self._change(negatives, opinions, min(_CONTEXTS, len(large)))
                | {"effect": effect, "trend": self._trend(negatives, opinions)}
            )
        return found

    def _change(self, hits: Ints, among: Ints, tests: int, least_variance: float = 0.0) -> Data:
        """Of the share of `hits` among some comments. Where several `tests` are made, each needs more (Bonferroni)."""

        def counts(side: Mask) -> tuple[int, int]:
            return int(side[hits].sum()), int(side[among].sum())

        now, before = counts(self.now), counts(self.before)
        if min(now[1], before[1]) < _LEAST_IN_POINT:
            return {"change": None, "before": None, "now": None, "significant": False}
        shares = {"before": round(before[0] / before[1], 4), "now": round(now[0] / now[1], 4)}
        significant = p_value(now, before, least_variance) < _LEVEL / tests
        return {"change": round(now[0] / now[1] - before[0] / before[1], 4), **shares, "significant": significant}

    def _trend(self, hits: Ints, among: Ints) -> list[float | None]:
        counts, totals = (
            np.bincount(self._points[rows], minlength=_POINTS + 1)[: _POINTS * self._timed].tolist()
            for rows in (hits, among)
        )
        return [
            round(count / total, 4) if total >= _LEAST_IN_POINT else None
            for count, total in zip(counts, totals, strict=True)
        ]
