"""Verdicts over time, and their charts."""

from collections.abc import Sequence
from datetime import UTC, datetime, timedelta
from typing import NamedTuple

import numpy as np
from markupsafe import Markup
from numpy.typing import NDArray

from pipeline.classifier.labels import NEGATIVE
from pipeline.columnar.spans import Ints
from pipeline.intake.times import NO_TIME
from pipeline.reports.charts import Axis, histogram, line_chart

_MINUTE, _HOUR, _DAY = 60_000, 3_600_000, 86_400_000
# Each width divides the next, so that buckets merge exactly.
_TIME_WIDTHS = (
    *(1000, 5000, 15_000, _MINUTE, 5 * _MINUTE, 15 * _MINUTE, _HOUR, 3 * _HOUR, 6 * _HOUR, _DAY),
    *(7 * _DAY << n for n in range(24)),
)
_ROW_WIDTHS = tuple(factor * 10**n for n in range(15) for factor in (1, 5))
_MAX_BUCKETS = 10_000
_MAX_POINTS = 90
_FEW = 20  # comments that make a share worth drawing


class Buckets:
    """Only the occupied ones. Columns: comments, those that take a side, raw negatives, corrected negatives."""

    def __init__(self, widths: Sequence[int], places: Ints, counts: NDArray[np.int8]) -> None:
        self.widths, self.level = widths, 0
        self.starts, self.counts = places, counts.astype(np.int64)
        while True:
            self.starts, self.counts = _merged(self.starts, self.counts, self.widths[self.level])
            if len(self.starts) <= _MAX_BUCKETS:
                return
            self.level += 1


class Series(NamedTuple):
    timed: bool
    width: int
    starts: Ints
    counts: Ints  # as in `Buckets`
    first: int
    last: int
    untimed: int  # comments left out for having no time
    stray: int  # and for a time far from the rest


class Timeline:
    def __init__(self, times: Ints, raw: Ints | None = None, corrected: Ints | None = None) -> None:
        """Without labels, it knows only when comments came."""
        self._count = len(times)
        self._times, counts, timed = times, np.ones((len(times), 4), np.int8), times != NO_TIME
        if raw is not None:
            counts[:, 1], counts[:, 2], counts[:, 3] = raw <= NEGATIVE, raw == NEGATIVE, corrected == NEGATIVE
        self._by_time = Buckets(_TIME_WIDTHS, times[timed], counts[timed])
        self._by_row = Buckets(_ROW_WIDTHS, np.arange(len(times)), counts)

    def usual_span(self) -> tuple[int, int] | None:
        """The first and last time, less those far from the rest; None if the series does not go by time."""
        if not ((series := self.series()) and series.timed):
            return None
        end = series.last + self._by_time.widths[self._by_time.level]
        times = self._times[(self._times >= series.first) & (self._times < end)]
        return int(times.min()), int(times.max())

    def series(self) -> Series | None:
        """By time where at least half of the comments have one and the times differ, else by row."""
        if not self._count:
            return None
        with_time = int(self._by_time.counts[:, 0].sum())
        kept = _bulk(self._by_time) if with_time else slice(0, 0)
        timed = 2 * with_time >= self._count and kept.stop - kept.start > 1
        buckets, kept = (self._by_time, kept) if timed else (self._by_row, slice(None))
        starts, counts = buckets.starts[kept], buckets.counts[kept]
        first, last, shown = int(starts[0]), int(starts[-1]), int(counts[:, 0].sum())
        points = min(_MAX_POINTS, max(10, shown // _FEW))
        width = next(width for width in buckets.widths[buckets.level :] if (last - first) // width < points)
        left_out = (self._count - with_time, with_time - shown) if timed else (0, 0)
        return Series(timed, width, *_merged(starts, counts, width), first, last, *left_out)


def _merged(places: Ints, counts: Ints, width: int) -> tuple[Ints, Ints]:
    starts, owners = np.unique(places // width * width, return_inverse=True)
    return starts, np.column_stack([np.bincount(owners, own, len(starts)) for own in counts.T]).astype(np.int64)


def _bulk(buckets: Buckets) -> slice:
    """The range of buckets that leaves out outliers: it grows from the middle until a gap is twice as wide as the range."""
    starts, running = buckets.starts.tolist(), buckets.counts[:, 0].cumsum()
    total = int(running[-1])
    spare = max(total // 8, int(total > 2))
    low, high = np.searchsorted(running, [spare + 1, total - spare]).tolist()
    least = _HOUR if total >= _FEW else 365 * _DAY
    while True:
        reach = max(least, 2 * (starts[high] - starts[low]))
        if low and starts[low] - starts[low - 1] <= reach:
            low -= 1
        elif high + 1 < len(starts) and starts[high + 1] - starts[high] <= reach:
            high += 1
        else:
            return slice(low, high + 1)


def moment(time_ms: int, form: str = "%d %b %Y, %H:%M") -> str:
    """In UTC."""
    try:
        return (datetime(1970, 1, 1, tzinfo=UTC) + timedelta(milliseconds=time_ms)).strftime(form)
    except OverflowError:
        return "an impossible date"


def step(series: Series) -> str:
    """What one point stands for."""
    units = (("week", 7 * _DAY), ("day", _DAY), ("hour", _HOUR), ("minute", _MINUTE), ("second", 1000))
    name, size = next(unit for unit in units if unit[1] <= series.width) if series.timed else ("comment", 1)
    return name if series.width == size else f"{series.width // size:,} {name}s"


def charts(series: Series, alert_times: Sequence[int]) -> list[Markup]:
    x, half = _axis(series), series.width / 2
    rows = list(zip(series.starts.tolist(), series.counts.tolist(), strict=True))
    enough = min(_FEW, float(np.median(series.counts[:, 1])) / 2)
    sided = [(start + half, counts) for start, counts in rows if counts[1] and counts[1] >= enough]
    lines = {
        name: [(at, 100 * counts[column] / counts[1]) for at, counts in sided]
        for name, column in (("from the text alone", 2), ("corrected by context", 3))
    }
    rules = {}
    if series.timed and (marks := [float(at) for at in alert_times if x.low <= at <= x.high]):
        rules["alerts"] = marks
    y = Axis("negative", 0, 100, [(share, f"{share}%") for share in range(0, 101, 25)])
    gap = 3 * series.width
    volume = [(start, counts[0]) for start, counts in rows]
    made = (
        [line_chart("Negative share of the comments that take a side", x, y, lines, lines, gap, rules)] if sided else []
    )
    if series.timed:
        made.append(histogram(f"Comments per {step(series)}", x, "comments", series.width, volume))
    return made


def _axis(series: Series) -> Axis:
    low, high = int(series.starts[0]), int(series.starts[-1]) + series.width
    if not series.timed:
        ticks = [(at, f"{at:,.0f}") for at, _ in Axis.over("", 0, high).ticks if at <= high and at == int(at)]
        return Axis("comment number", 0, high, ticks)
    widths = sorted({*_TIME_WIDTHS, 30_000, 2 * _MINUTE, 30 * _MINUTE, 2 * _HOUR, 12 * _HOUR, 2 * _DAY, 4 * _DAY})
    gap = next(width for width in widths if width >= series.width and (high - low) / width <= 5)
    forms = ((180 * _DAY, "%b %Y"), (_DAY, "%d %b"), (6 * _HOUR, "%a %H:%M"), (_MINUTE, "%H:%M"), (0, "%H:%M:%S"))
    form = next(form for least, form in forms if gap >= least)
    return Axis("time (UTC)", low, high, [(at, moment(at, form)) for at in range(-(-low // gap) * gap, high, gap)])
