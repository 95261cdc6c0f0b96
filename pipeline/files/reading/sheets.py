"""Spreadsheets."""

import itertools
import shutil
import subprocess
import sys
import tempfile
import zipfile
from collections.abc import Iterator
from typing import IO, Any

import msgspec

from pipeline.errors import InputError
from pipeline.files.reading import columns, sheet_dump
from pipeline.files.reading.batches import Row, batched
from pipeline.files.reading.streams import MAX_WHOLE_BYTES, InputFile
from pipeline.files.reading.tables import TOP_ROWS, Header, find_header
from pipeline.intake.comments import Batch
from pipeline.intake.fields import as_text
from pipeline.settings import Settings
from pipeline.system.atomic_file import TEMPORARY, naming_errors

_decode_row = msgspec.json.Decoder(tuple[int, list[Any]]).decode


def workbook(stream: InputFile, settings: Settings) -> Iterator[Batch]:
    """The sheet that --records names, or the only one that has comments."""
    chosen = columns.given(settings.field)
    with tempfile.TemporaryFile() as cells:
        _dump(stream, settings.records, cells)
        tables = []
        for name, start in _sheets(cells).items():
            top = list(itertools.islice(_rows_from(cells, start), TOP_ROWS))
            if header := find_header([row for _, row in top], chosen, settings.no_header):
                tables.append((name, start, header))
        tables = [table for table in tables if table[2].has_text] or tables
        if len(tables) > 1:
            found = columns.listed([name for name, _, _ in tables])
            raise InputError(f"{stream.name} has the sheets {found}: choose one with --records NAME")
        for _, start, header in tables:
            yield from batched(_rows(stream, cells, start, header, chosen), stream.origin)


def _dump(stream: InputFile, name: str | None, cells: IO[bytes]) -> None:
    file, damaged = stream.seekable(), f"{stream.name} is damaged, locked or not a spreadsheet"
    try:
        size = sum(i.file_size for i in zipfile.ZipFile(file).infolist()) if stream.head[:2] == b"PK" else stream.size
    except zipfile.BadZipFile as error:
        raise InputError(f"{damaged}: {error}") from None
    if size > MAX_WHOLE_BYTES:
        raise InputError(f"{stream.name} is over {MAX_WHOLE_BYTES >> 20} MiB unpacked: save it as CSV")
    command = [sys.executable, "-P", sheet_dump.__file__, name or ""]
    with tempfile.TemporaryFile() as book, tempfile.TemporaryFile() as errors, naming_errors(TEMPORARY):
        file.seek(0)
        shutil.copyfileobj(file, book)
        book.seek(0)
        with subprocess.Popen(command, stdin=book, stdout=subprocess.PIPE, stderr=errors) as program:
            assert program.stdout
            shutil.copyfileobj(program.stdout, cells)
        errors.seek(0)
        said = errors.read(2000).decode(errors="replace")
    if program.returncode == sheet_dump.NO_SUCH_SHEET:
        raise InputError(f"{stream.name} has no sheet {name!r}: it has {said}")
    if program.returncode > 0 and "MemoryError" not in said:
        last_line = said.strip().rpartition("\n")[2]
        raise InputError(f"{damaged}: {last_line}")
    if program.returncode:
        raise InputError(
            f"{stream.name} is past the limits of {sheet_dump.MAX_MEMORY >> 20} MiB of memory and "
            f"{sheet_dump.MAX_OUTPUT >> 20} MiB of cells: delete any stray cell far from the table (Ctrl+End finds it), "
            "or save the sheet as CSV"
        )


def _sheets(cells: IO[bytes]) -> dict[str, int]:
    """Where each sheet's rows start."""
    cells.seek(0)
    return {msgspec.json.decode(line): cells.tell() for line in iter(cells.readline, b"") if line.startswith(b'"')}


def _rows_from(cells: IO[bytes], start: int) -> Iterator[tuple[int, list[Any]]]:
    cells.seek(start)
    return map(_decode_row, itertools.takewhile(lambda line: line.startswith(b"["), iter(cells.readline, b"")))


def _rows(stream: InputFile, cells: IO[bytes], start: int, header: Header, chosen: dict[str, str]) -> Iterator[Row]:
    texts = [place for place, name in enumerate(header.names) if columns.is_text(name, chosen)]
    size, width = cells.seek(0, 2), len(header.names)
    for number, row in itertools.islice(_rows_from(cells, start), header.row + 1, None):
        stream.done = cells.tell() / size
        if row != header.names:
            row += [None] * (width - len(row))
            for place in texts:  # a spreadsheet takes the comment "10" for a number
                row[place] = "" if row[place] is None else as_text(row[place])
            beyond = {f"column {place}": cell for place, cell in enumerate(row[width:], width + 1) if cell is not None}
            yield number, msgspec.json.encode(dict(zip(header.names, row, strict=False)) | beyond)
