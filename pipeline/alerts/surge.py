"""`surge`: negative comments that come much faster than at the same time of day on earlier days.

Each window that ends now is tested against a negative binomial. Its mean comes from the same hours of up to seven earlier
days, and its dispersion from how far windows of that length strayed on those days, so bursty traffic needs a larger rise.
"""

import math

import numpy as np

from pipeline.alerts.history import BUCKET_MINUTES, DAY, DAYS, LENGTH
from pipeline.alerts.likelihood import count_rise
from pipeline.alerts.signals import EXAMPLE, NOTHING, SURGE, set_shares
from pipeline.classifier.labels import NEGATIVE, POSITIVE
from pipeline.columnar.compiled import helper, outlined
from pipeline.columnar.spans import Doubles
from pipeline.context.events import Struct

WINDOWS = np.array([2, 3, 6, 12, 18, 24, 36, 72])  # in buckets
SCRATCH = (3, LENGTH + 1)  # `read_history`'s two rows, and one for a value of each earlier day
_VALUES = 2
_LEAST_RATIO, _LEAST_EXCESS = 1.6, 12
_LEAST_PER_DAY = 10  # a day with fewer comments, such as one with a wrong time, is not history
_BURSTY = 0.04  # a dispersion
_SMOOTHING = 4  # buckets on each side of a short window that also go into its mean


@helper
def _negatives(sums: Doubles, back: int, width: int) -> float:
    """In the `width` buckets that end `back` buckets ago."""
    return float(sums[NEGATIVE, back + width] - sums[NEGATIVE, back])


@helper
def _comments(sums: Doubles, back: int, width: int) -> float:
    return float(_negatives(sums, back, width) + sums[POSITIVE, back + width] - sums[POSITIVE, back])


@helper
def _known_length(sums: Doubles) -> int:
    """How many buckets back the history reaches: to the first comment of the oldest day that has enough."""
    length = LENGTH
    while length and _comments(sums, length - DAY, DAY) < _LEAST_PER_DAY:
        length -= DAY
    while length and not _comments(sums, length - 1, 1):
        length -= 1
    return length


@outlined
def _usual(sums: Doubles, back: int, width: int, known: int, own_day: int) -> tuple[float, int]:
    """The mean count of a window at one time of day, over the earlier days but `own_day`; and how many days those are.

    A day counts for at most half as much again as the median, so that an earlier outbreak or outage moves it little.
    """
    values, days = sums[_VALUES], 0
    for day in range(1, DAYS + 1):
        start = back + day * DAY
        if start + width <= known and day != own_day:
            pad = min(_SMOOTHING, known - start - width) if width < 12 else 0
            value, at = _negatives(sums, start - pad, width + 2 * pad) * width / (width + 2 * pad), days
            while at and values[at - 1] > value:  # an insertion sort
                values[at], at = values[at - 1], at - 1
            values[at], days = value, days + 1
    if not days:
        return 0.0, 0
    median, total = values[days // 2], 0.0
    for day in range(days):
        total += min(max(values[day], median / 1.5), 1.5 * median + 2)
    return total / days, days


@helper
def _dispersion(sums: Doubles, width: int, known: int, days: int, expected: float) -> float:
    """The squared coefficient of variation of such windows, beyond Poisson's. The worst day of four or more is left out.

    Uneven traffic adds a variance that grows with the square of the mean, and clusters one that grows with the mean.
    Both are fitted, and the one that allows more at the `expected` count is taken.
    """
    if days < 2:
        return 0.1 if width < 12 else 0.06
    excess = means = squares = worst_excess = worst_means = worst_squares = 0.0
    for day in range(1, DAYS + 1):
        own_excess = own_means = own_squares = 0.0
        for back in range(0, min(DAY, known - day * DAY) - width + 1, min(width, 12)):
            usual, others = _usual(sums, back, width, known, day)
            if others:
                own_excess += (_negatives(sums, back + day * DAY, width) - usual) ** 2 - usual
                own_means, own_squares = own_means + usual + 1, own_squares + usual * usual + 1
        excess, means, squares = excess + own_excess, means + own_means, squares + own_squares
        if days >= 4 and own_excess > worst_excess:
            worst_excess, worst_means, worst_squares = own_excess, own_means, own_squares
    measured = max(0.0, excess - worst_excess) / max(
        1.0, min(squares - worst_squares, (means - worst_means) * expected)
    )
    return measured * (1 + 1 / days**2) + 0.005 + 0.03 / days


@helper
def _is_sustained(sums: Doubles, width: int, known: int) -> bool:
    """Whether each third of a long window is high. Otherwise a shorter one describes it better, or it is over."""
    for back in range(0, width if width >= 6 else 0, max(1, width // 3)):
        if _negatives(sums, back, width // 3) < 1.2 * _usual(sums, back, width // 3, known, 0)[0]:
            return False
    return True


@helper
def _is_spread_out(sums: Doubles, width: int, count: float, usual: float) -> bool:
    """Whether at least three buckets, and two thirds of the window, have a fair part of the rise."""
    high = 0
    for back in range(width):
        high += _negatives(sums, back, 1) * width > usual + 0.4 * (count - usual)
    return high >= max(3, 2 * width // 3)


@helper
def _had_as_high(sums: Doubles, width: int, known: int, evidence: float, dispersion: float) -> bool:
    """Whether two earlier days reached this evidence: rare large bursts are then usual, whatever the dispersion."""
    close = 0
    for day in range(1, DAYS + 1):
        for back in range(0, min(DAY, known - day * DAY) - width + 1, max(1, width // 3)):
            usual, others = _usual(sums, back, width, known, day)
            if others and count_rise(_negatives(sums, back + day * DAY, width), usual + 1, dispersion) > evidence:
                close += 1
                break
    return close >= 2


@helper
def check_rate(sums: Doubles, threshold: float, signal: Struct) -> int:
    """Test the history that `read_history` has read. Returns SURGE, EXAMPLE if one may be coming, or NOTHING."""
    known, kind = _known_length(sums), NOTHING
    for width in WINDOWS:
        count, (usual, days) = _negatives(sums, 0, width), _usual(sums, 0, width, known, 0)
        if not days or count < 1.4 * usual + _LEAST_EXCESS / 2 or not _is_sustained(sums, width, known):
            continue
        required = threshold - math.log(width / 2)  # there are fewer long windows to be wrong about
        if count_rise(count, usual + 1, 0.005) < required / 2:  # spares most windows the costly estimate
            continue
        dispersion = _dispersion(sums, width, known, days, usual + 1)
        evidence = count_rise(count, usual + 1, dispersion)
        if kind == NOTHING and evidence > required / 2:
            kind = EXAMPLE
        if evidence < required or count < max(_LEAST_RATIO * usual, usual + _LEAST_EXCESS):
            continue
        spread_out = _is_spread_out(sums, width, count, usual)  # a single burst must stand out more
        if not spread_out and dispersion >= _BURSTY and evidence < 3 * required:
            continue
        if not _had_as_high(sums, width, known, (0.5 if spread_out else 0.25) * evidence, dispersion):
            if kind != SURGE:  # the shortest window is reported, and the longest says how far back it reaches
                earlier = _comments(sums, width, known - width)
                baseline = _negatives(sums, width, known - width) / earlier
                set_shares(signal, _comments(sums, 0, width), count, baseline, earlier)
                signal.minutes, signal.usual, signal.days = width * BUCKET_MINUTES, usual, days
            kind, signal.span_minutes = SURGE, width * BUCKET_MINUTES * (1.5 if width >= 12 else 1)
    return kind
