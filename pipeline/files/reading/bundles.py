"""A zip or a folder as one input: the known exports in it or, if there are none, every file that has a text column."""

import contextlib
import functools
import itertools
import os
import zipfile
from collections.abc import Callable, Generator, Iterator
from pathlib import Path, PurePath
from typing import IO, NamedTuple

from pipeline.errors import InputError
from pipeline.files.reading import columns
from pipeline.files.reading.batches import batched, sample_of
from pipeline.files.reading.exports import ExportReader, recognise
from pipeline.files.reading.formats import is_export_text, open_format
from pipeline.files.reading.guessing import ColumnGuesser
from pipeline.files.reading.recipes import NO_RECIPE, Recipe
from pipeline.files.reading.streams import PACKED, InputFile
from pipeline.intake.comments import Batch
from pipeline.intake.fields import FIELDS, LABEL_FIELDS
from pipeline.intake.rejects import Reject
from pipeline.settings import Settings

_TABLES = (".json", ".jsonl", ".ndjson", ".csv", ".tsv", ".xlsx", ".parquet", *PACKED)
_ONLY_EXPORTS = (".txt", ".js")  # WhatsApp's and X's; other such files are notes and programs


class BundledFile(NamedTuple):
    path: PurePath  # within the bundle
    size: int
    open: Callable[[], IO[bytes]]


def is_zip_of_files(stream: InputFile) -> bool:
    """Whether it is a zip, and not a spreadsheet. One that is damaged is judged by its name."""
    if not stream.head.startswith((b"PK\x03\x04", b"PK\x05\x06")):
        return False
    try:
        return {"[Content_Types].xml", "mimetype"}.isdisjoint(zipfile.ZipFile(stream.seekable()).namelist())
    except zipfile.BadZipFile:
        return stream.suffix == ".zip"


class Bundle:
    """It has the attributes by which an `InputFile` shows its progress."""

    def __init__(self, source: Path | InputFile) -> None:
        files = _in_folder(source) if isinstance(source, Path) else _in_zip(source)
        self.name, self.live = source.resolve().name if isinstance(source, Path) else source.name, False
        self._files = [
            file
            for file in sorted(files, key=lambda file: file.path)
            if file.path.suffix.lower() in (*_TABLES, *_ONLY_EXPORTS) and not any(map(_is_hidden, file.path.parts))
        ]
        self._bytes = max(1, sum(file.size for file in self._files))
        self.size, self.done = self._bytes if isinstance(source, Path) else source.size, 0.0

    def batches(self, settings: Settings, notify: Callable[[str], None]) -> Iterator[Batch]:
        """Rows with our names for their fields. A file that cannot be read is one bad row. Raises InputError."""
        self._settings, self._notify, self._said = settings, functools.cache(notify), False
        left = self._files
        for exports in (True, False) if settings.source in (None, NO_RECIPE) else (True,):
            left, bad, done = [], [], 0
            for file in self._files:
                try:
                    if not (yield from self._read(file, exports)):
                        left.append(file)
                except InputError as error:
                    bad.append((file, Reject("BadField", f"the rest of this file cannot be read: {error}")))
                self.done = (done := done + file.size) / self._bytes
            if self._said:
                break
        if not self._said:
            causes = [reject.message.partition(": ")[2] for _, reject in bad]
            names = columns.listed([str(file.path) for file in self._files]) or "no table, JSON or chat"
            raise InputError(
                causes[0]
                if causes
                else f"{self.name} has no known export, and no file with a text column: it has {names}"
            )
        for file, reject in bad:
            yield from batched([(1, reject)], f"{file.path}:")
        if left:
            names = ", ".join(str(file.path)[-60:] for file in left[:5]) + ", ..." * (len(left) > 5)
            notify(f"Files of {self.name} that were left out, as not of that kind: {len(left):,} ({names})")

    def _read(self, file: BundledFile, exports: bool) -> Generator[Batch, None, bool]:
        """Yield a file's batches if it is of the wanted kind, and return whether it is."""
        with contextlib.ExitStack() as stack:
            stream, only_export = InputFile(file.path, stack, file.open), file.path.suffix.lower() in _ONLY_EXPORTS
            if only_export and not (exports and is_export_text(stream)):
                return False
            opened = open_format(stream, self._settings)
            if not (first := next(opened.batches, None)):
                return True
            if not (recipe := self._recipe(file, first, exports)):
                return False
            for note in (
                f"Reading {self.name} as {recipe.title or 'tables'}.",
                *opened.notes,
            ):
                self._notify(note)
            self._said, folder = True, file.path.parent.name or PurePath(self.name).stem
            reader = ExportReader(recipe, columns.given(self._settings.field), file.path, folder)
            yield from reader.batches(itertools.chain([first], opened.batches))
            return True

    def _recipe(self, file: BundledFile, first: Batch, exports: bool) -> Recipe | None:
        found = recognise(first, self._settings, str(file.path), insist=False)
        if exports:
            recipe = found.recipe if found and found.recipe.names else None
            return None if recipe and recipe.other_files and file.path.name.startswith(recipe.other_files) else recipe
        guesser = ColumnGuesser(str(file.path), sample_of(first), self._settings, self._notify)
        fields = guesser.find(chosen := columns.given(self._settings.field), FIELDS + LABEL_FIELDS) | chosen
        if "raw_label" in guesser.names or not guesser.has(fields.get("text")):
            return None
        return Recipe(fields=fields, mojibake=bool(found and found.recipe.mojibake))


def _is_hidden(name: str) -> bool:
    return name.startswith((".", "__MACOSX", "~$"))


def _opened(path: Path) -> IO[bytes]:
    return path.open("rb")


def _in_folder(folder: Path) -> Iterator[BundledFile]:
    def refuse(error: OSError) -> None:
        raise error

    for parent, folders, names in os.walk(folder, onerror=refuse):
        folders[:] = itertools.filterfalse(_is_hidden, folders)
        for path in filter(Path.is_file, (Path(parent, name) for name in names)):
            yield BundledFile(path.relative_to(folder), path.stat().st_size, functools.partial(_opened, path))


def _in_zip(stream: InputFile) -> Iterator[BundledFile]:
    try:
        archive = zipfile.ZipFile(stream.seekable())
    except zipfile.BadZipFile as error:
        raise InputError(f"{stream.name} is damaged or cut off: {error}") from None

    def opened(entry: zipfile.ZipInfo) -> IO[bytes]:
        try:
            return archive.open(entry)
        except (zipfile.BadZipFile, RuntimeError):  # NotImplementedError is one too
            raise InputError(
                f"{entry.filename} is locked, damaged or packed in a rare way: unpack {stream.name}"
            ) from None

    for entry in archive.infolist():
        if not entry.is_dir():
            yield BundledFile(
                PurePath(entry.filename.replace("\\", "/")), entry.file_size, functools.partial(opened, entry)
            )
