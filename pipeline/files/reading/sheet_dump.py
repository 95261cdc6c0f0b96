"""A program that writes a workbook's cells as JSON Lines, within a limit of memory. `sheets.py` runs it.

The library holds each sheet as a full rectangle, with a copy of a shared string in every cell, and aborts the process if
memory runs out. This file imports nothing of Moodvane, so that it starts quickly.

The workbook is its standard input. Each line is a sheet's name, or a row of that sheet: its number and its cells.
"""

import resource
import sys
from typing import Any

import msgspec
from python_calamine import CalamineError, CalamineSheet, CalamineWorkbook, SheetTypeEnum, SheetVisibleEnum

MAX_MEMORY, MAX_OUTPUT = 640 << 20, 192 << 20
REFUSED, NO_SUCH_SHEET = 65, 66  # exit statuses, with the cause or the sheets' names on standard error


def dump(sheet: CalamineSheet, room: int) -> int:
    """Write a sheet without its empty rows, or the empty cells that end a row. Returns the room that is left."""
    write, encode = sys.stdout.buffer.write, msgspec.json.encode
    write(encode(sheet.name) + b"\n")
    row: list[Any]
    for number, row in enumerate(sheet.iter_rows() if sheet.start else (), 1):
        filled, cells = len(row) - row.count(""), []
        for cell in row:
            if not filled:
                break
            filled -= cell != ""
            cells.append(int(cell) if isinstance(cell, float) and cell.is_integer() else None if cell == "" else cell)
        if cells and (room := room - write(encode((number, cells)) + b"\n")) < 0:
            raise MemoryError
    return room


def main(name: str = "") -> int:
    allowed = resource.getrlimit(resource.RLIMIT_AS)[1]
    resource.setrlimit(resource.RLIMIT_CORE, (0, 0))
    if sys.platform == "linux":
        resource.setrlimit(resource.RLIMIT_AS, (MAX_MEMORY if allowed < 0 else min(MAX_MEMORY, allowed), allowed))
    try:
        book, room = CalamineWorkbook.from_filelike(sys.stdin.buffer), MAX_OUTPUT
        if name and name not in book.sheet_names:
            sys.stderr.write(", ".join(map(repr, book.sheet_names[:30])))
            return NO_SUCH_SHEET
        usual = (SheetTypeEnum.WorkSheet, SheetVisibleEnum.Visible)
        for title in (
            [name] if name else [each.name for each in book.sheets_metadata if (each.typ, each.visible) == usual]
        ):
            room = dump(book.get_sheet_by_name(title, load_merged_cells=False), room)
    except CalamineError as error:
        sys.stderr.write(str(error))
        return REFUSED
    return 0


if __name__ == "__main__":
    sys.exit(main(*sys.argv[1:]))
