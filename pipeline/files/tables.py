"""Results as a table, CSV or Parquet: the user's columns, then ours."""

import csv
import io
import re
from collections import Counter, defaultdict
from collections.abc import Callable, Iterable, Iterator
from typing import Any, BinaryIO

import msgspec
import numpy as np

from pipeline.files.spool import Extent, Spool
from pipeline.job.results import RESULT_FIELDS
from pipeline.messages import Result

Columns = dict[str, list[Any]]

# The fields of a result that become columns. The comment's own fields come before them.
_OURS = {field.name: field.type for field in RESULT_FIELDS if field.source != "version" and field.type is not dict}
_FORMULA = re.compile(r"(?![-+]?\d+(?:[.,]\d+)?\Z)(?:\s*[-=+@＝＋－＠]|[\t\r])")  # what a spreadsheet would run
_SURE_COLUMNS = 200  # beyond the commonest so many, a field needs a tenth of the rows to get a column
_decode_all = msgspec.json.Decoder(Result).decode_lines


def _text(value: Any) -> str | None:
    return value if value is None or isinstance(value, str) else msgspec.json.encode(value).decode()


def _kind(kinds: set[type]) -> type:
    """The type that holds all of a column's values whole; nested and mixed ones are written as JSON text."""
    kinds = kinds - {type(None)}
    return kinds.pop() if kinds in ({int}, {float}, {bool}) else float if kinds == {int, float} else str


def _decode(lines: memoryview) -> list[Result]:
    """Results in which a value that Python cannot hold, such as 1e999, is its JSON text."""
    try:
        return _decode_all(lines)
    except (msgspec.DecodeError, RecursionError):
        return [_decode_odd(line) for line in bytes(lines).splitlines()]


def _decode_odd(line: bytes) -> Result:
    head, _, comment = line.partition(b',"comment":')  # it is the last field, and quotes in the others are escaped
    result = _decode_all(head + b',"comment":{}}')[0]
    for name, value in msgspec.json.decode(comment[:-1], type=dict[str, msgspec.Raw]).items():
        try:
            result.comment[name] = msgspec.json.decode(value, type=str | int | float | bool | None)
        except msgspec.DecodeError:
            result.comment[name] = str(value, "utf-8")
    return result


def _survey(results: Iterable[memoryview], spool: Spool) -> tuple[list[Extent], dict[str, type], set[str]]:
    """Spool the results. Returns where they are, the type of each carried field, and the fields too rare for a column."""
    extents, found, counts, total = [], dict[str, set[type]](), Counter[str](), 0
    for lines in results:
        extents.append(spool.put(np.frombuffer(lines, np.uint8)))
        alike = defaultdict(list)  # the comments' values, by the names that they have
        for result in _decode(lines):
            alike[tuple(result.comment)].append(result.comment.values())
        for names, rows in alike.items():
            total += len(rows)
            for name, values in zip(names, zip(*rows, strict=True), strict=True):
                counts[name] += len(values)
                kinds = found.setdefault(name, set())
                kinds.update(map(type, values))
                if int in kinds and (largest := max((abs(v) for v in values if type(v) is int), default=0)) >= 2**53:
                    kinds.add(str if largest >= 2**63 else _Long)
    rare = {name for name, count in counts.most_common()[_SURE_COLUMNS:] if count < total / 10}
    return (
        extents,
        {name: int if own - {type(None)} == {int, _Long} else _kind(own) for name, own in found.items()},
        rare,
    )


def _table(results: Iterable[memoryview], spool: Spool) -> tuple[dict[str, type], Iterator[Columns]]:
    """Each column's type, and the table in parts. Rows may differ in their fields, so it takes two passes."""
    extents, found, rare = _survey(results, spool)
    theirs = {name: kind for name, kind in found.items() if name not in rare}
    taken = {name.casefold() for name in theirs}

    def free(name: str) -> str:
        return free(f"moodvane_{name}") if name.casefold() in taken else name

    ours, others = {free(field): field for field in _OURS}, {free("other_fields"): str} if rare else {}

    def parts() -> Iterator[Columns]:
        for rows in (_decode(spool.get(extent).data) for extent in extents):
            columns: Columns = {name: [row.comment.get(name) for row in rows] for name in theirs}
            columns |= {name: list(map(_text, columns[name])) for name, kind in theirs.items() if kind is str}
            for name in others:
                columns[name] = [_text({k: v for k, v in row.comment.items() if k in rare} or None) for row in rows]
            yield columns | {name: [getattr(row, field) for row in rows] for name, field in ours.items()}

    return theirs | others | {name: _OURS[field] for name, field in ours.items()}, parts()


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
        columns |= {name: list(map(", ".join, columns[name])) for name, kind in kinds.items() if kind is list}
        cells = [map(_inert, columns[name]) if kind in (str, list) else columns[name] for name, kind in kinds.items()]
        writer.writerows(zip(*cells, strict=True))
    text.detach()


def write_parquet(results: Iterable[memoryview], file: BinaryIO) -> None:
    import pyarrow as pa
    from pyarrow import parquet

    types = {str: pa.string(), int: pa.int64(), float: pa.float64(), bool: pa.bool_(), list: pa.list_(pa.string())}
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
