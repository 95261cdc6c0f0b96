"""An open input: its batches, and the settings that find its columns."""

import contextlib
import itertools
import re
from collections.abc import Callable, Iterator, Mapping
from pathlib import Path
from typing import Any, NamedTuple

import msgspec

from pipeline.errors import InputError
from pipeline.files.reading import columns
from pipeline.files.reading.batches import sample_of
from pipeline.files.reading.bundles import Bundle, is_zip_of_files
from pipeline.files.reading.documents import lists_in
from pipeline.files.reading.exports import ExportReader, recognise
from pipeline.files.reading.formats import open_format
from pipeline.files.reading.guessing import ColumnGuesser, flag_for
from pipeline.files.reading.progress import progress
from pipeline.files.reading.recipes import recipes_for
from pipeline.files.reading.streams import InputFile
from pipeline.intake.comments import Batch
from pipeline.intake.fields import FIELDS, LABEL_FIELDS, Fields, as_text, paths_in
from pipeline.intake.file_times import FileTimeParser
from pipeline.settings import Settings

Notify = Callable[[str], None]


class _Opened(NamedTuple):
    input: InputFile | Bundle
    batches: Iterator[Batch]
    is_table: bool = False  # every row has every column
    fields: Mapping[str, str] = {}  # where a recipe says that they are
    renamed: bool = False  # the rows have been given our names for their fields


class Source:
    """`settings` are the given ones, with `field` completed by the columns that were found."""

    def __init__(self, path: Path, settings: Settings, notify: Notify | None, labelled: bool, quiet: bool) -> None:
        Fields(settings.field, settings.where)  # report bad flags before any error in the file
        recipes_for(settings.source)
        self._path, self._given, self._progress = path, settings, None if quiet else notify
        self._notify = notify or _ignore
        batches = self._read(self._notify)
        first = list(itertools.islice(batches, 1))
        self._unread: Iterator[Batch] | None = itertools.chain(first, batches)
        self._name, rows = self._opened.input.name, sample_of(first[0]) if first else []
        if not first:
            self._notify(f"{self._name} is empty: it has no rows.")
        self._guesser = ColumnGuesser(self._name, rows, settings, self._notify)
        chosen = self._chosen_columns()
        found = self._find_columns(rows, chosen, FIELDS + LABEL_FIELDS * labelled)
        if any(field != source for field, source in found.items()):
            self._notify(f"Columns of {self._name}: {', '.join(f'{f}={s}' for f, s in found.items())}")
        self._sources = found | chosen
        self._taken = [path for source in self._sources.values() for path in paths_in(source)]
        if "timestamp" not in self._sources and (likely := self._guesser.likely_time(self._taken)):
            self._notify(
                f"No time was found in {self._name}: if it is {likely!r:.60}, add {flag_for('timestamp', likely)}"
            )
        moved = tuple(
            f"{field}={source}" for field, source in self._sources.items() if field != source or field in chosen
        )
        self.settings = msgspec.structs.replace(settings, field=moved)
        guessed = {field for field, source in found.items() if field != source} | set(
            FIELDS if self._opened.renamed else ()
        )
        self._guessed = frozenset(guessed - {"text", *chosen})
        self._time_parser = FileTimeParser(
            settings.time_format, self._all_stamps, self._notify, "timestamp" in self._guessed
        )

    def batches(self, max_rows: int | None = None) -> Iterator[Batch]:
        """The file's batches, whose positions are the row numbers that a user sees. A file can be read again; a pipe cannot.

        `max_rows` caps a batch, for slow work. The rows are then counted first, to estimate the time left.
        """
        batches, self._unread, rows = self._unread or self._read(_ignore), None, 0
        notify = self._progress if self._opened.input.size else None
        total = sum(batch.values.size for batch in self._read_apart()) if max_rows and notify else 0
        with progress(self._name, notify) as tell:
            for batch in batches:
                for part in _parts(batch, max_rows) if max_rows else [batch]:
                    yield part._replace(time_parser=self._time_parser, guessed=self._guessed)
                    rows += part.values.size
                    tell(rows / total if total else self._opened.input.done, rows)

    def check_labels(self) -> None:
        """Raises InputError if no column holds a label or stars. A later row of JSON may still have one."""
        if not (self._guesser.names and self._sources.keys().isdisjoint(LABEL_FIELDS)):
            return
        if (likely := self._guesser.likely_label(self._taken)) or self._opened.is_table:
            names, remedy = (
                columns.listed(self._guesser.names),
                likely or "--field label=COLUMN, or --field stars=COLUMN",
            )
            raise InputError(f"{self._name} has neither `label` nor `stars`: the columns are {names}; add {remedy}")

    def _read(self, notify: Notify) -> Iterator[Batch]:
        with contextlib.ExitStack() as stack:
            self._opened = _open(self._path, self._given, stack, notify)
            yield from self._opened.batches

    def _read_apart(self) -> Iterator[Batch]:
        """A further pass, which does not disturb the one under way."""
        with contextlib.ExitStack() as stack:
            yield from _open(self._path, self._given, stack, _ignore).batches

    def _chosen_columns(self) -> dict[str, str]:
        """Those of --field. In a table without a header, a number stands for its column."""
        names = self._guesser.names

        def named(number: re.Match[str]) -> str:
            return f"column {number[0]}" if number[0] not in names and f"column {number[0]}" in names else number[0]

        chosen = {f: re.sub(r"(?<![^|+])\d+(?![^|+])", named, s) for f, s in columns.given(self._given.field).items()}
        if names and self._opened.is_table:
            columns.check(self._name, names, chosen)
        return chosen

    def _find_columns(
        self, rows: list[dict[str, Any]], chosen: dict[str, str], fields: tuple[str, ...]
    ) -> dict[str, str]:
        opened, guesser = self._opened, self._guesser
        # A column that has a field's own name wins over a recipe, unless the recipe reads it too.
        known = {
            field: source
            for field, source in opened.fields.items()
            if field in fields and field not in chosen and guesser.has(source)
            if field not in guesser.names or field in paths_in(source)
        }
        if opened.renamed:
            known = {field: field for field in fields if field not in chosen and field in (*guesser.names, "text")}
            fields = tuple(field for field in fields if field not in ("id", "thread"))
        found = known | guesser.find(chosen | known, fields)
        if not rows or "text" in chosen | found:
            return found
        likely = guesser.likely_text()
        if self._given.no_header and likely:
            return found | {"text": likely}
        paths = [] if opened.is_table else lists_in(rows[0])
        if opened.input.live and not opened.is_table and not (paths and len(rows) == 1):
            return found  # the rows to come may have a text
        remedy = " or ".join(f"--records {path}" for path in paths[:5]) or "--field text=COLUMN"
        if likely and not (paths and len(rows) == 1):
            remedy += f"{', or' if paths else ', such as'} {flag_for('text', likely)}"
        remedy += ", or --no-header if its first row is a comment" * opened.is_table
        raise InputError(
            f"{self._name}: the text is missing: the columns are {columns.listed(guesser.names)}; add {remedy}"
        )

    def _all_stamps(self) -> Iterator[str]:
        """All of the file's timestamps."""
        fields = Fields(self.settings.field, ())
        for batch in self._read_apart() if self._opened.input.size else ():
            for stamp in fields.column(
                "timestamp", [fields.decode_or_nothing(row or b"") for row in batch.values.items()]
            ):
                if stamp is not msgspec.UNSET:
                    yield as_text(stamp)


def _open(path: Path, settings: Settings, stack: contextlib.ExitStack, notify: Notify) -> _Opened:
    if path.is_dir() or is_zip_of_files(stream := InputFile(path, stack)):
        bundle = Bundle(path if path.is_dir() else stream)
        return _Opened(bundle, bundle.batches(settings, notify), renamed=True)
    opened = open_format(stream, settings)
    first = list(itertools.islice(opened.batches, 1))
    batches = itertools.chain(first, opened.batches)
    for note in opened.notes:
        notify(note)
    if not (found := first and recognise(first[0], settings, stream.name, insist=True)):
        return _Opened(stream, batches, opened.is_table)
    recipe, as_is = found
    if recipe.names:
        notify(f"Reading {stream.name} as {recipe.title} (--source {recipe.names[0]}).")
    if as_is:
        return _Opened(stream, batches, opened.is_table, recipe.fields)
    reader = ExportReader(recipe, columns.given(settings.field), None if stream.live else path, None)
    return _Opened(stream, reader.batches(batches), opened.is_table, renamed=bool(recipe.names))


def _ignore(_: str) -> None:
    pass


def _parts(batch: Batch, max_rows: int) -> Iterator[Batch]:
    return (batch.take(slice(start, start + max_rows)) for start in range(0, batch.values.size, max_rows))


def open_source(
    path: Path, settings: Settings, notify: Notify | None = None, *, labelled: bool = False, quiet: bool = False
) -> Source:
    """Raises InputError. `labelled` also looks for a label and stars, and `quiet` shows no progress."""
    return Source(path, settings, notify, labelled, quiet)


def batches_of(path: Path, settings: Settings) -> Iterator[Batch]:
    """A file's rows as they are, with no recipe and no search for its columns. Raises InputError."""
    with contextlib.ExitStack() as stack:
        yield from open_format(InputFile(path, stack), settings).batches
