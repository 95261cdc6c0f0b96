"""Results as a table, CSV or Parquet: the user's columns, then ours."""

import csv
import io
import re
from collections.abc import Callable, Iterable, Iterator
from typing import Any, BinaryIO

import msgspec
import numpy as np

from pipeline.files.spool import Spool
from pipeline.job.results import RESULT_FIELDS
from pipeline.messages import Result

Columns = dict[str, list[Any]]

# The fields of a result that become columns. The comment's own fields come before them.
_OURS = {field.name: field.type for field in RESULT_FIELDS if field.source != "version" and field.type is not dict}
_FORMULA = re.compile(r"(?![-+]?\d+(?:[.,]\d+)?\Z)(?:\s*[-=+@＝＋－＠]|[\t\r])")  # what a spreadsheet would run
_decode = msgspec.json.Decoder(Result).decode_lines


def _text(value: Any) -> str | None:
    return value if value is None or isinstance(value, str) else msgspec.json.encode(value).decode()


def _kind(kinds: set[type]) -> type:
    """The type that holds all of a column's values whole; nested and mixed ones are written as JSON text."""
    kinds = kinds - {type(None)}
    return kinds.pop() if kinds in ({int}, {float}, {bool}) else float if kinds == {int, float} else str


def _table(results: Iterable[memoryview], spool: Spool) -> tuple[dict[str, type], Iterator[Columns]]:
    """Each column's type, and the table in parts. Rows may differ in their fields, so it takes two passes."""
    extents, found = [], dict[str, set[type]]()
    for lines in results:
        extents.append(spool.put(np.frombuffer(lines, np.uint8)))
        comments = [result.comment for result in _decode(lines)]
        for name in dict.fromkeys(name for names in dict.fromkeys(map(tuple, comments)) for name in names):
            values = [comment.get(name) for comment in comments]
            kinds = found.setdefault(name, set())
            kinds.update(map(type, values))
            if int in kinds and (largest := max((abs(v) for v in values if type(v) is int), default=0)) >= 2**53:
                kinds.add(str if largest >= 2**63 else _Long)
    theirs = {name: int if kinds - {type(None)} == {int, _Long} else _kind(kinds) for name, kinds in found.items()}
    ours = {}
    for field in _OURS:
        name = field
        while name.casefold() in map(str.casefold, theirs):
            name = f"moodvane_{name}"
        ours[name] = field

    def parts() -> Iterator[Columns]:
        for extent in extents:
            rows = _decode(spool.get(extent).data)
            columns: Columns = {name: [row.comment.get(name) for row in rows] for name in theirs}
            columns |= {name: list(map(_text, columns[name])) for name, kind in theirs.items() if kind is str}
            columns |= {name: [getattr(row, field) for row in rows] for name, field in ours.items()}
            lists = (name for name, field in ours.items() if _OURS[field] is list)
            yield columns | {name: list(map(", ".join, columns[name])) for name in lists}

    return theirs | {name: str if _OURS[field] is list else _OURS[field] for name, field in ours.items()}, parts()


def own_column(field: str, names: Iterable[str]) -> str:
    """The column of a table that holds a result's field. It has a prefix if the comments had a column of that name."""
    return max((name for name in names if re.fullmatch(f"(moodvane_)*{field}", name)), key=len, default=field)


def original_text(cell: str | None) -> str | None:
    """Undo what keeps a spreadsheet from running a cell."""
    return cell[1:] if cell and cell[0] == "'" and _FORMULA.match(cell, 1) else cell


class _Long:
    """Marks a column with an integer that a float would round."""


def _inert(text: str | None) -> str | None:
    return f"'{text}" if text and _FORMULA.match(text) else text


def write_csv(results: Iterable[memoryview], file: BinaryIO) -> None:
    with Spool() as spool:
        kinds, parts = _table(results, spool)
        write_sheet(kinds, parts, file)


def write_sheet(kinds: dict[str, type], parts: Iterable[Columns], file: BinaryIO) -> None:
    """CSV with a byte order mark, without which Excel misreads UTF-8, and an apostrophe before what looks like a formula."""
    text = io.TextIOWrapper(file, "utf-8-sig", newline="")
    # Text is quoted, or a spreadsheet that splits at `;` could find a formula inside a cell.
    writer = csv.writer(text, quoting=csv.QUOTE_NONNUMERIC)
    writer.writerow(map(_inert, kinds))
    for columns in parts:
        cells = [map(_inert, columns[name]) if kind is str else columns[name] for name, kind in kinds.items()]
        writer.writerows(zip(*cells, strict=True))
    text.detach()


def write_parquet(results: Iterable[memoryview], file: BinaryIO) -> None:
    import pyarrow as pa
    from pyarrow import parquet

    types = {str: pa.string(), int: pa.int64(), float: pa.float64(), bool: pa.bool_()}
    with Spool() as spool:
        kinds, parts = _table(results, spool)
        schema = pa.schema({name: types[kind] for name, kind in kinds.items()})
        with parquet.ParquetWriter(file, schema, compression="zstd") as writer:
            for columns in parts:
                writer.write_table(pa.table(columns, schema))


def write_lines(results: Iterable[memoryview], file: BinaryIO) -> None:
    file.writelines(results)


WRITERS: dict[str, Callable[[Iterable[memoryview], BinaryIO], None]] = {
    ".csv": write_csv,
    ".parquet": write_parquet,
    **dict.fromkeys((".jsonl", ".ndjson", ""), write_lines),
}
