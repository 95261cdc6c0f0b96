"""Spreadsheets."""

import itertools
import zipfile
from collections.abc import Iterator
from typing import Any

from python_calamine import CalamineError, CalamineSheet, CalamineWorkbook, SheetTypeEnum, SheetVisibleEnum

from pipeline.errors import InputError
from pipeline.files.reading import columns
from pipeline.files.reading.batches import Row, batched
from pipeline.files.reading.streams import MAX_WHOLE_BYTES, InputFile
from pipeline.files.reading.tables import TOP_ROWS, Header, find_header
from pipeline.intake.comments import Batch
from pipeline.intake.fields import as_text


def workbook(stream: InputFile, name: str | None, chosen: dict[str, str]) -> Iterator[Batch]:
    """The sheet called `name`, or the only one that has comments."""
    file = stream.seekable()
    try:
        size = sum(i.file_size for i in zipfile.ZipFile(file).infolist()) if stream.head[:2] == b"PK" else stream.size
        if size > MAX_WHOLE_BYTES:
            raise InputError(f"{stream.name} is over {MAX_WHOLE_BYTES >> 20} MiB unpacked: save it as CSV")
        file.seek(0)
        book = CalamineWorkbook.from_filelike(file)
        if name and name not in book.sheet_names:
            raise InputError(f"{stream.name} has no sheet {name!r}: it has {columns.listed(book.sheet_names)}")
        usual = (SheetTypeEnum.WorkSheet, SheetVisibleEnum.Visible)
        titles = [name] if name else [each.name for each in book.sheets_metadata if (each.typ, each.visible) == usual]
        sheets = [book.get_sheet_by_name(title, load_merged_cells=False) for title in titles]
    except (CalamineError, zipfile.BadZipFile) as error:
        raise InputError(f"{stream.name} is damaged, locked or not a spreadsheet: {error}") from None
    headers = [(sheet, find_header([*itertools.islice(_cells(sheet), TOP_ROWS)], chosen)) for sheet in sheets]
    tables = [(sheet, header) for sheet, header in headers if header]
    tables = [table for table in tables if table[1].has_text] or tables
    if len(tables) > 1:
        found = columns.listed([sheet.name for sheet, _ in tables])
        raise InputError(f"{stream.name} has the sheets {found}: choose one with --records NAME")
    for sheet, header in tables:
        yield from batched(_rows(stream, sheet, header, chosen), stream.origin)


def _cells(sheet: CalamineSheet) -> Iterator[list[Any]]:
    """The cell values of each row, from the sheet's first row even if that is empty."""
    for row in sheet.iter_rows() if sheet.start else ():
        yield [int(c) if isinstance(c, float) and c.is_integer() else None if c == "" else c for c in row]


def _rows(stream: InputFile, sheet: CalamineSheet, header: Header, chosen: dict[str, str]) -> Iterator[Row]:
    texts = [place for place, name in enumerate(header.names) if columns.is_text(name, chosen)]
    for number, cells in itertools.islice(enumerate(_cells(sheet), 1), header.row + 1, None):
        stream.done = number / (sheet.total_height + 1)
        if any(cell is not None for cell in cells) and cells != header.names:
            for place in texts:  # a spreadsheet takes the comment "10" for a number
                cells[place] = "" if cells[place] is None else as_text(cells[place])
            yield number, header.encode(cells)
