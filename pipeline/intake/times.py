"""Timestamps as producers write them -> epoch milliseconds."""

import numpy as np

from pipeline.columnar.compiled import helper, kernel
from pipeline.columnar.spans import Bytes, Ints, Spans

NO_TIME = -(2**62)
UNREADABLE = NO_TIME + 1
_MONTH_DAYS = np.array([0, 31, 28, 31, 30, 31, 30, 31, 31, 30, 31, 30, 31])


@helper
def _number(data: Bytes, start: int, size: int, end: int) -> int:
    """The value of exactly `size` digits, or a large negative number if they are not all digits."""
    if start + size > end:
        return -(10**6)
    value = 0
    for i in range(start, start + size):
        if not 0x30 <= data[i] <= 0x39:
            return -(10**6)
        value = value * 10 + int(data[i] & 15)
    return value


@helper
def _skip_digits(data: Bytes, at: int, end: int) -> int:
    while at < end and 0x30 <= data[at] <= 0x39:
        at += 1
    return at


@helper
def _fraction(data: Bytes, at: int, end: int) -> tuple[int, int]:
    """The thousandths in an optional `.123456`, and where it ends."""
    if at == end or data[at] != 0x2E or _number(data, at + 1, 1, end) < 0:
        return 0, at
    stop = _skip_digits(data, at + 1, end)
    size = min(3, stop - at - 1)
    return _number(data, at + 1, size, end) * (100 if size == 1 else 10 if size == 2 else 1), stop


@helper
def _epoch(data: Bytes, start: int, end: int) -> int:
    """The unit follows from the size: up to 11 digits are seconds, 14 milliseconds, 17 microseconds, 19 nanoseconds."""
    sign = -1 if data[start] == 0x2D else 1
    start += 1 if sign < 0 else 0
    stop = _skip_digits(data, start, end)
    thousandths, at = _fraction(data, stop, end)
    size = stop - start
    if at != end or not 1 <= size <= 19:
        return UNREADABLE
    if size <= 11:
        return sign * (_number(data, start, size, end) * 1000 + thousandths)
    return sign * _number(data, start, size - (0 if size <= 14 else 3 if size <= 17 else 6), end)


@helper
def _zone(data: Bytes, at: int, end: int) -> int:
    """Minutes east of UTC in nothing, `Z`, `+01`, `+0100` or `+01:00`."""
    if at == end or (at + 1 == end and data[at] | 0x20 == 0x7A):
        return 0
    size = end - at
    if not (data[at] == 0x2B or data[at] == 0x2D) or not (
        size == 3 or size == 5 or (size == 6 and data[at + 3] == 0x3A)
    ):
        return UNREADABLE
    hours, minutes = _number(data, at + 1, 2, end), 0 if size == 3 else _number(data, end - 2, 2, end)
    if not (0 <= hours < 24 and 0 <= minutes < 60):
        return UNREADABLE
    return (hours * 60 + minutes) * (1 if data[at] == 0x2B else -1)


@helper
def _calendar(data: Bytes, start: int, end: int) -> int:
    """RFC 3339. The zone (then UTC), the seconds or the whole time of day may be left out."""
    year, month, day = _number(data, start, 4, end), _number(data, start + 5, 2, end), _number(data, start + 8, 2, end)
    if year < 1 or not 1 <= month <= 12 or data[start + 7] != 0x2D:
        return UNREADABLE
    leap = month == 2 and year % 4 == 0 and (year % 100 != 0 or year % 400 == 0)
    if not 1 <= day <= _MONTH_DAYS[month] + leap:
        return UNREADABLE
    year -= month <= 2  # count from March, so that the leap day comes last
    days = year * 365 + year // 4 - year // 100 + year // 400 + (153 * ((month + 9) % 12) + 2) // 5 + day - 719469
    at = start + 10
    if at == end:
        return days * 86_400_000
    hour, minute, second = _number(data, at + 1, 2, end), _number(data, at + 4, 2, end), 0
    if not (0 <= hour < 24 and 0 <= minute < 60 and data[at + 3] == 0x3A):
        return UNREADABLE
    if data[at] | 0x20 != 0x74 and data[at] != 0x20:
        return UNREADABLE
    at, thousandths = at + 6, 0
    if at < end and data[at] == 0x3A:
        second = _number(data, at + 1, 2, end)
        if not 0 <= second <= 60:
            return UNREADABLE
        thousandths, at = _fraction(data, at + 3, end)
    zone = _zone(data, at, end)
    if zone == UNREADABLE:
        return UNREADABLE
    return (((days * 24 + hour) * 60 + minute - zone) * 60 + second) * 1000 + thousandths


@kernel
def parse_times(texts: Spans, otherwise: Ints) -> Ints:
    """Each text's time, `otherwise` where it is null or blank, or UNREADABLE."""
    data, times = texts.data, otherwise.copy()
    for row in range(len(times)):
        start, end = texts.starts[row], texts.ends[row]
        while start < end and data[start] == 0x20:
            start += 1
        while start < end and data[end - 1] == 0x20:
            end -= 1
        if start < end:
            dated = end - start >= 10 and data[start + 4] == 0x2D
            times[row] = _calendar(data, start, end) if dated else _epoch(data, start, end)
    return times


def parse_time(text: str) -> int | None:
    """One time, or None if it cannot be read."""
    time = int(parse_times(Spans.of([text]), np.array([UNREADABLE]))[0])
    return None if time == UNREADABLE else time
