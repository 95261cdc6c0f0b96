"""Timestamps as people and spreadsheets write them -> epoch milliseconds."""

import itertools
import re
from collections.abc import Callable, Iterable
from datetime import UTC, datetime, timedelta

import numpy as np

from pipeline.columnar.spans import Ints, Spans
from pipeline.errors import InputError, SettingsError
from pipeline.intake.times import UNREADABLE, parse_times

_EPOCH, _EXCEL = datetime(1970, 1, 1, tzinfo=UTC), datetime(1899, 12, 30, tzinfo=UTC)
_NUMERIC = re.compile(r"(?<![\d:./-])(\d\d?)([./-]) ?(\d\d?)\2 ?(\d{4}|\d\d)(?!\d)")
_CLOCK = re.compile(r"(?:,? +(\d\d?):(\d\d)(?::(\d\d))?(?:\s*([AP])M)?)?", re.IGNORECASE)
_COMPACT = re.compile(r"((?:19|20)\d\d)(\d\d)(\d\d)(?:(\d\d)(\d\d)(\d\d)?)?")
_TWEET = re.compile(r"[A-Z][a-z]{2} [A-Z][a-z]{2} \d\d \d\d:\d\d:\d\d [+-]\d{4} \d{4}")
_NUMBER = re.compile(r"-?\d+(?:[.,]\d+)?")
_ZONE_NAME = re.compile(r"(?:GMT|UTC) ?(?=[+-]\d)|(?<=\d) \([\w ]+\)$")  # dateutil reads GMT+1 as an hour west
_ZONES = {"UTC": 0, "GMT": 0, "Z": 0, "CET": 1, "CEST": 2, "JST": 9, "EDT": -4, "EST": -5, "CDT": -5}
_ZONES |= {"MDT": -6, "MST": -7, "PDT": -7, "PST": -8}
_SERIALS = (25_569, 73_051)  # 1970 to 2099


class FileTimeParser:
    """Parses one file's timestamps. It calls `all_stamps` only if a date's day and month are ambiguous.

    In a `guessed` column, a timestamp that cannot be read is left out, and does not spoil its row.
    """

    def __init__(
        self,
        form: str | None,
        all_stamps: Callable[[], Iterable[str]],
        notify: Callable[[str], None],
        guessed: bool = False,
    ) -> None:
        if form and "%" not in form and form not in ("day-first", "month-first", "excel", "epoch"):
            forms = "day-first, month-first, excel, epoch, or a pattern such as '%d/%m/%Y %H:%M'"
            raise SettingsError(f"--time-format cannot be {form!r}: use {forms}")
        self._form, self._all_stamps, self._notify = form or "", all_stamps, notify
        self._day_first = {"day-first": True, "month-first": False}.get(self._form)
        self._serials = {"excel": True, "epoch": False}.get(self._form)
        self._guessed, self._told = guessed, False
        self.respelled = False  # whether any timestamp so far is in a form that the stream would misread

    def read(self, stamps: Spans, otherwise: Ints, origin: str, positions: Ints) -> Ints:
        times = self._read(stamps, otherwise, origin, positions)
        if self._guessed and (odd := times == UNREADABLE).any():
            row, self.respelled = int(odd.argmax()), True
            if not self._told:
                self._told, stamp = True, (stamps.item(row) or b"").decode()
                self._notify(
                    f"{origin} row {positions[row]}: {stamp!r:.60} cannot be read as a time, so such rows have none."
                )
            return np.where(odd, otherwise, times)
        return times

    def _read(self, stamps: Spans, otherwise: Ints, origin: str, positions: Ints) -> Ints:
        times = parse_times(stamps, otherwise)
        if self._form == "epoch":
            return times
        # Read as epoch times, compact dates and Excel's serial days fall before 1977 or after 2500.
        doubtful = (times < 220 * 10**9) | (times > 19 * 10**12) | ("%" in self._form)
        rows = np.flatnonzero(doubtful & (stamps.ends > stamps.starts))
        if not len(rows):
            return times
        texts = [(text or "").strip() for text in stamps.take(rows).strings()]
        if "%" not in self._form:
            self._settle(texts, origin, positions[rows])
        known = {text: self._parse(text) for text in set(texts) if text}
        for row, text in zip(rows.tolist(), texts, strict=True):
            if (time := known.get(text)) is not None and time != times[row]:
                times[row], self.respelled = time, True
        return times

    def _settle(self, texts: list[str], origin: str, positions: Ints) -> None:
        if self._serials is None and (numbers := [text for text in texts if _NUMBER.fullmatch(text)]):
            values = [float(text.replace(",", ".")) for text in numbers]
            self._serials = 2 * sum(_SERIALS[0] <= value < _SERIALS[1] for value in values) > len(values)
            if self._serials:
                self._notify(f"Reading times such as {numbers[0]} as Excel's dates; if not, add --time-format epoch.")
        if self._day_first is not None:
            return
        dates = [(row, found) for row, found in enumerate(map(_NUMERIC.search, texts)) if found]
        if not (open_dates := [(row, found) for row, found in dates if int(found[1]) != int(found[3])]):
            return
        for found in filter(None, map(_NUMERIC.search, itertools.chain(texts, self._all_stamps()))):
            if min(int(found[1]), int(found[3])) <= 12 < max(int(found[1]), int(found[3])) <= 31:
                self._day_first = int(found[1]) > 12
                return
        row, found = open_dates[0]
        if found[2] != ".":  # with dots, the day comes first
            raise InputError(
                f"{origin} row {positions[row]}: {texts[row]!r:.60} may have the day or the month first, and no row "
                "settles it: add --time-format day-first or --time-format month-first"
            )
        self._day_first = True

    def _parse(self, text: str) -> int | None:
        """Epoch milliseconds, UNREADABLE, or None to keep what `parse_times` found."""
        try:
            moment = self._moment(text)
        except (ValueError, OverflowError, re.error):
            return UNREADABLE
        if moment is None:
            return None
        return round((moment.replace(tzinfo=moment.tzinfo or UTC) - _EPOCH) / timedelta(milliseconds=1))

    def _moment(self, text: str) -> datetime | None:
        if "%" in self._form:
            return datetime.strptime(text, self._form)
        if _TWEET.fullmatch(text):  # ten times as fast as dateutil
            return datetime.strptime(text, "%a %b %d %H:%M:%S %z %Y")
        if found := _COMPACT.fullmatch(text):
            year, month, day, hour, minute, second = map(int, found.groups("0"))
            return datetime(year, month, day, hour, minute, second)
        if _NUMBER.fullmatch(text):
            if not self._serials:
                return None
            if not _SERIALS[0] <= (days := float(text.replace(",", "."))) < _SERIALS[1]:
                raise ValueError(text)
            return _EXCEL + timedelta(seconds=round(days * 86_400))
        if found := _NUMERIC.search(text):
            day, month = (int(found[1]), int(found[3])) if self._day_first else (int(found[3]), int(found[1]))
            year = int(found[4]) + (0 if len(found[4]) == 4 else 2000 if found[4] < "70" else 1900)
            if (
                not found.start()
                and (clock := _CLOCK.fullmatch(text, found.end()))
                and not (clock[4] and int(clock[1]) > 12)
            ):
                hour, minute, second = (int(part or 0) for part in clock.groups()[:3])
                hour = hour % 12 + 12 * (clock[4] in "Pp") if clock[4] else hour
                return datetime(year, month, day, hour, minute, second)
            text = f"{text[: found.start()]}{datetime(year, month, day):%d %b %Y}{text[found.end() :]}"
        return _in_words(text)


def _in_words(text: str) -> datetime:
    """Parse a date such as `March 4, 2026`. Raises ValueError unless it has a year, a month and a day, and any zone is known."""
    from dateutil import parser

    def zone(name: str | None, offset: int | None) -> int:
        if offset is None and name and name not in _ZONES:
            raise ValueError(name)
        return _ZONES.get(name or "", 0) * 3600 if offset is None else offset

    if len(text) > 100 or not re.search(r"[a-z]{3}|^\d{4}", text, re.IGNORECASE):
        raise ValueError(text)
    if found := re.match(r"(\d{4})([./-])(\d\d?)\2(\d\d?)", text):
        datetime(int(found[1]), int(found[3]), int(found[4]))  # dateutil would swap a month over 12 with the day
    text = _ZONE_NAME.sub(" ", " ".join(text.split()))
    first: datetime
    first, second = (parser.parse(text, default=datetime(2000 + 4 * n, n, n), tzinfos=zone) for n in (1, 3))
    if first != second:
        raise ValueError(text)
    return first
