"""An open file: its batches, and the settings that find its columns."""

import contextlib
import itertools
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any

import msgspec

from pipeline.errors import InputError
from pipeline.files.reading import columns
from pipeline.files.reading.documents import lists_in
from pipeline.files.reading.formats import OpenFormat, open_format
from pipeline.files.reading.progress import progress
from pipeline.files.reading.streams import InputFile
from pipeline.intake.comments import Batch
from pipeline.intake.fields import FIELDS, LABEL_FIELDS, Fields, as_text
from pipeline.intake.file_times import FileTimeParser
from pipeline.settings import Settings

Notify = Callable[[str], None]
_SAMPLE_ROWS = 1000


class Source:
    """`settings` are the given ones, with `field` completed by the columns that were found."""

    def __init__(self, path: Path, settings: Settings, notify: Notify | None, labelled: bool, quiet: bool) -> None:
        Fields(settings.field, settings.where)  # report bad flags before any error in the file
        self._path, self._given, self._progress = path, settings, None if quiet else notify
        self._notify = notify or (lambda _: None)
        batches = self._read()
        first = list(itertools.islice(batches, 1))
        self._unread: Iterator[Batch] | None = itertools.chain(first, batches)
        for note in self._reader.notes:
            self._notify(note)
        found = self._find_columns(sample_of(first[0]) if first else [], FIELDS + LABEL_FIELDS * labelled)
        moved = tuple(f"{field}={source}" for field, source in found.items() if field != source)
        if moved:
            self._notify(f"Columns of {self._stream.name}: {', '.join(f'{f}={s}' for f, s in found.items())}")
        self.settings = msgspec.structs.replace(settings, field=(*moved, *settings.field))
        self._time_parser = FileTimeParser(settings.time_format, self._all_stamps, self._notify)

    def batches(self, max_rows: int | None = None) -> Iterator[Batch]:
        """The file's batches, whose positions are the row numbers that a user sees. A file can be read again; a pipe cannot.

        `max_rows` caps a batch, for slow work. The rows are then counted first, to estimate the time left.
        """
        batches, self._unread, rows = self._unread or self._read(), None, 0
        notify = self._progress if self._stream.size else None
        total = sum(batch.values.size for batch in batches_of(self._path, self._given)) if max_rows and notify else 0
        with progress(self._stream.name, notify) as tell:
            for batch in batches:
                for part in _parts(batch, max_rows) if max_rows else [batch]:
                    yield part._replace(time_parser=self._time_parser)
                    rows += part.values.size
                    tell(rows / total if total else self._stream.done, rows)

    def _read(self) -> Iterator[Batch]:
        with contextlib.ExitStack() as stack:
            self._stream = InputFile(self._path, stack)
            self._reader: OpenFormat = open_format(self._stream, self._given)
            yield from self._reader.batches

    def _find_columns(self, rows: list[dict[str, Any]], fields: tuple[str, ...]) -> dict[str, str]:
        file, chosen = self._stream.name, columns.given(self._given.field)
        names = list(dict.fromkeys(name for row in rows for name in row))
        if rows and self._reader.is_table:
            columns.check(file, names, chosen)
        found = columns.find(file, names, chosen, fields)
        if not rows or "text" in chosen | found:
            return found
        paths = lists_in(rows[0]) if len(rows) == 1 and not self._reader.is_table else []
        if self._stream.live and not self._reader.is_table and not paths:
            return found  # the rows to come may have a text
        remedy = " or ".join(f"--records {path}" for path in paths[:5]) or "--field text=COLUMN"
        raise InputError(f"{file}: the text is missing: the columns are {columns.listed(names)}; add {remedy}")

    def _all_stamps(self) -> Iterator[str]:
        """All of the file's timestamps, from a separate pass."""
        if not self._stream.size:
            return
        fields = Fields(self.settings.field, ())
        for batch in batches_of(self._path, self._given):
            for stamp in fields.column("timestamp", _decoded(batch, fields.decode)):
                if stamp is not msgspec.UNSET:
                    yield as_text(stamp)


def _parts(batch: Batch, max_rows: int) -> Iterator[Batch]:
    return (batch.take(slice(start, start + max_rows)) for start in range(0, batch.values.size, max_rows))


def _decoded(batch: Batch, decode: Callable[[bytes], Any]) -> list[Any]:
    rows = []
    for document in batch.values.items():
        with contextlib.suppress(msgspec.DecodeError, UnicodeDecodeError, RecursionError):
            rows.append(decode(document or b""))
    return rows


def sample_of(batch: Batch) -> list[dict[str, Any]]:
    """A batch's first rows that are JSON objects."""
    rows = _decoded(batch.take(slice(_SAMPLE_ROWS)), msgspec.json.decode)
    return [row for row in rows if row and isinstance(row, dict)]


def open_source(
    path: Path, settings: Settings, notify: Notify | None = None, *, labelled: bool = False, quiet: bool = False
) -> Source:
    """Raises InputError. `labelled` also looks for a label and stars, and `quiet` shows no progress."""
    return Source(path, settings, notify, labelled, quiet)


def batches_of(path: Path, settings: Settings) -> Iterator[Batch]:
    """A file's rows, with no search for its columns. Raises InputError."""
    with contextlib.ExitStack() as stack:
        yield from open_format(InputFile(path, stack), settings).batches
