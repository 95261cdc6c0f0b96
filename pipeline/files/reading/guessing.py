"""Chooses a file's columns by their names, checks each against the first rows, and suggests those that it cannot choose."""

import re
import shlex
from collections.abc import Callable, Iterable, Mapping
from typing import Any

import numpy as np

from pipeline.columnar.spans import Spans
from pipeline.files.reading import columns
from pipeline.intake.fields import as_text, paths_in, reach
from pipeline.intake.file_times import FileTimeParser
from pipeline.intake.times import NO_TIME, UNREADABLE
from pipeline.messages import MAX_NAME_BYTES
from pipeline.settings import Settings

_TRIED_VALUES, _MAX_PATHS = 20, 300
_PLAUSIBLE_MS = (631_152_000_000, 4_102_444_800_000)  # 1990 to 2100
_TIME_NAME = re.compile(r"(?i)time|date|creat|post|publish|sent\b|when|(\b|_)(ts|at)$|datum|fecha|zeit")
_STARS_NAME = re.compile(r"(?i)star|rat|score|note|grade")
_LABEL_NAME = re.compile(r"(?i)label|sentim|polar|class|target|gold|categor|^y$")


def flag_for(field: str, source: str) -> str:
    return f"--field {shlex.quote(f'{field}={source[:100]}')}"


class ColumnGuesser:
    def __init__(
        self, file: str, rows: list[dict[str, Any]], settings: Settings, notify: Callable[[str], None]
    ) -> None:
        self._file, self._rows, self._time_format, self._notify = file, rows, settings.time_format, notify
        self.names = list(dict.fromkeys(name for row in rows for name in row))

    def find(self, chosen: dict[str, str], fields: Iterable[str]) -> dict[str, str]:
        """As `columns.find`, but a column whose values cannot be the field gives way to the next."""
        return columns.find(self._file, self.names, chosen, fields, self._fits)

    def has(self, source: str | None) -> bool:
        return bool(source) and any(self._values(path) for path in paths_in(source or ""))

    def likely_text(self) -> str | None:
        """A nested field with a usual name, or else the column with the most words."""
        paths = [path for path in self._paths() if all(isinstance(value, str) for value in self._values(path))]
        named = [path for path in paths if columns.is_text(path.rpartition(".")[2], {})]
        return max(
            named or paths,
            key=lambda path: sum(len(v.split()) + len(v) / 100 for v in self._values(path)),
            default=None,
        )

    def likely_time(self, taken: Iterable[str]) -> str | None:
        """A column of plausible times. Numbers and words count only under a telling name."""
        for path in sorted(
            set(self._paths()) - set(taken), key=lambda path: (not _TIME_NAME.search(path), len(path), path)
        ):
            values = self._values(path)
            if not (_TIME_NAME.search(path) or re.match(r"\d{1,4}[./-]\d\d?[./-]\d{2,4}\b", as_text(values[0]))):
                continue
            if np.mean([_PLAUSIBLE_MS[0] < time < _PLAUSIBLE_MS[1] for time in self._times(values)]) > 0.5:
                return path
        return None

    def likely_label(self, taken: Iterable[str]) -> str | None:
        """The flag for a column that has few values, such as stars or the names of labels."""
        ranked = []
        for path in set(self._paths()) - set(taken):
            values = {as_text(value).casefold().removesuffix(".0") for value in self._values(path, 1000)}
            if values <= {*"12345"} and not values <= {*"012"}:
                ranked.append((2 if _STARS_NAME.search(path) else 0, flag_for("stars", path)))
            elif len(values) <= 5 and any(value.startswith(("pos", "neg")) for value in values):
                ranked.append((3, flag_for("label", path)))
            elif len(values) <= 5 and (_LABEL_NAME.search(path) or values <= {"-1", "0", "1", "2", "4"}):
                ranked.append((1 if _LABEL_NAME.search(path) else -1, flag_for("label", path)))
        return max(ranked)[1] if ranked else None

    def _fits(self, field: str, source: str) -> bool:
        found = zip(*(self._values(path) for path in source.split("+")), strict=False)
        values = [parts[0] if len(parts) == 1 else " ".join(map(as_text, parts)) for parts in found]
        if field == "text":  # an array is never the text, and is no surprise
            return (
                not values
                or any(isinstance(value, str) for value in values)
                or (source == field and not isinstance(values[0], list | dict))
            )
        if source == field or not values:  # the field's own name is no guess
            return True
        if field == "timestamp":
            readable = self._times(values) != UNREADABLE
        else:
            readable = np.array(
                [
                    type(value) in (str, int, float) and len(as_text(value).encode()) <= MAX_NAME_BYTES
                    for value in values
                ]
            )
        if readable.mean() < 0.5:
            example = as_text(values[int(readable.argmin())])
            self._notify(f"The column {source!r} of {self._file} is not used as the {field}: it holds {example!r:.40}.")
        return bool(readable.mean() >= 0.5)

    def _times(self, values: list[Any]) -> Any:
        """Each value's time in whichever order of day and month can read it, or UNREADABLE."""
        stamps, unknown = Spans.of([as_text(value)[:100] for value in values]), np.full(len(values), NO_TIME)
        forms = [self._time_format] if self._time_format else ["day-first", "month-first"]
        return np.max(
            [FileTimeParser(form, list, lambda _: None).read(stamps, unknown, "", unknown) for form in forms], axis=0
        )

    def _values(self, path: str, count: int = _TRIED_VALUES) -> list[Any]:
        """The first that are not blank."""
        keys, values = path.split("."), []
        for row in self._rows:
            if (value := reach(row, keys)) or value == 0:
                values.append(value)
                if len(values) == count:
                    break
        return values

    def _paths(self) -> list[str]:
        """The paths to the first rows' values that are neither blank nor nested."""
        paths = dict.fromkeys(path for row in self._rows[:_TRIED_VALUES] for path in _leaves(row, "", 4))
        return [path for path in paths if path.isprintable() and not {*'"\\+|'} & {*path}][:_MAX_PATHS]


def _leaves(row: Mapping[str, Any], start: str, depth: int) -> Iterable[str]:
    for name, value in row.items():
        if isinstance(value, dict) and depth:
            yield from _leaves(value, f"{start}{name}.", depth - 1)
        elif type(value) in (str, int, float) and value != "" and name:
            yield start + name
