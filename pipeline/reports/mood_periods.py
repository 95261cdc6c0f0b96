"""Which comments a report is about, which it compares, and whether a difference between them is more than chance."""

import math
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from pipeline.columnar.spans import Ints
from pipeline.intake.times import NO_TIME
from pipeline.reports.mood_timeline import Timeline

Mask = NDArray[np.bool_]
_LEAST = 10  # comments on each side of a comparison


class Span(NamedTuple):
    since: int
    until: int  # exclusive

    def holds(self, times: Ints) -> Mask:
        return np.asarray((times >= self.since) & (times < self.until) & (times != NO_TIME))


class Periods(NamedTuple):
    """`shown` are the report's comments. `now` is compared with `before`; both are None if there is nothing to compare."""

    shown: Mask
    now: Span | None = None
    before: Span | None = None
    halves: bool = False  # whether those are the two halves of what is shown, for want of an earlier period


def periods_of(times: Ints, since: int | None, until: int | None) -> Periods:
    limits = Span(NO_TIME if since is None else since, np.iinfo(np.int64).max if until is None else until)
    shown = np.ones(len(times), bool) if since is until is None else limits.holds(times)
    usual = Timeline(times[shown]).usual_span()  # a few wrong clocks must not stretch the period
    if not usual:
        return Periods(shown)
    if since is not None:
        now = Span(since, usual[1] + 1 if until is None else until)
        if (before := Span(2 * since - now.until, since)).holds(times).sum() >= _LEAST:
            return Periods(shown, now, before)
    middle = (usual[0] + usual[1]) // 2 + 1
    before, now = Span(usual[0], middle), Span(middle, usual[1] + 1)
    enough = min(now.holds(times).sum(), before.holds(times).sum()) >= _LEAST
    return Periods(shown, now, before, True) if enough else Periods(shown)


def p_value(now: tuple[int, int], before: tuple[int, int], least_variance: float = 0.0) -> float:
    """Two-sided, for a difference between two shares, each given as a count and a total. It has Yates's correction."""
    (count, total), (earlier_count, earlier) = now, before
    if not (total and earlier):
        return 1.0
    pooled, scale = (count + earlier_count) / (total + earlier), 1 / total + 1 / earlier
    difference = max(0.0, abs(count / total - earlier_count / earlier) - scale / 2)
    return math.erfc(difference / math.sqrt(2 * max(least_variance, pooled * (1 - pooled) * scale, 1e-18)))


def clustered_variance(negative: Mask, now: Mask, before: Mask, clusters: Ints) -> float:
    """Of the difference between two negative shares, where the comments of one cluster, such as a thread, are alike."""
    terms = sum(
        sign * side * (negative - negative[side].mean()) / side.sum() for sign, side in ((1, now), (-1, before))
    )
    return float(np.sum(np.bincount(clusters, terms) ** 2))
