"""CSV and TSV. Arrow reads the large blocks that are in good order; `csv` reads the others, and finds their bad rows."""

import csv
import functools
import io
import itertools
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from pipeline.columnar.spans import read_only
from pipeline.files.reading.batches import Row, batch_of, batched
from pipeline.files.reading.streams import BLOCK, InputFile
from pipeline.files.reading.tables import TOP_ROWS, Header, find_header
from pipeline.intake.comments import Batch
from pipeline.intake.rejects import Reject

_LONGEST_ROW = 4 << 20  # a quote that is still open after this is never closed
_BAD_QUOTE = Reject("BadField", "a quote is not closed, or a quote inside a quoted cell is not doubled")


class Dialect(NamedTuple):
    separator: str
    header: Header
    spaced: bool  # whether a space follows each separator


def find_dialect(head: str, chosen: dict[str, str], suffix: str, no_header: bool) -> Dialect | None:
    """Choose the separator: one under which a header names the text column, or else the one that gives the most regular rows."""
    csv.field_size_limit(max(csv.field_size_limit(), 4 * _LONGEST_ROW))
    tried = (_try(head, separator, chosen, no_header) for separator in ("\t,;|" if suffix == ".tsv" else ",\t;|"))
    if not (trials := [trial for trial in tried if trial]):
        return None
    if tables := [trial for trial in trials if trial.layout.header.has_text and trial.layout.header.named > 1]:
        return max(tables, key=lambda trial: trial.fitting).layout
    widest = max(trials, key=lambda trial: trial.fitting)
    # A single cell such as "Reviews" above it is a title, not a header.
    if widest.fitting > 2 and widest.regular and "text" not in chosen:
        return widest.layout
    return next(
        (trial for trial in trials if trial.layout.header.has_text and not trial.layout.header.row), widest
    ).layout


class _Trial(NamedTuple):
    layout: Dialect
    fitting: int  # rows that are as wide as a header of several columns
    regular: bool  # whether nearly all below the header are


def _try(head: str, separator: str, chosen: dict[str, str], no_header: bool) -> _Trial | None:
    rows = list(itertools.islice(csv.reader(io.StringIO(head, newline=""), delimiter=separator), TOP_ROWS))
    if not (header := find_header(rows, chosen, no_header)):
        return None
    table = [row for row in rows[max(0, header.row) :] if row]
    fits = [len(row) == len(header.names) > 1 for row in table]
    spaced = len(header.names) > 1 and all(cell.startswith(" ") for cell in table[0][1:])
    return _Trial(Dialect(separator, header, spaced), sum(fits), sum(fits) >= 0.9 * len(fits))


class CsvTable:
    """A batch's positions are the row numbers that a spreadsheet shows."""

    def __init__(self, stream: InputFile, encoding: str, layout: Dialect) -> None:
        self._stream, self._encoding = stream, encoding
        self._separator, self._header, self._spaced = layout
        self._count, self._rest = 0, b""

    def batches(self) -> Iterator[Batch]:
        for block in self._stream.lines(self._encoding):
            block = self._rest + block
            large = len(block) > BLOCK // 2 and self._count > self._header.row and not self._spaced
            if large and (batch := self._at_once(block)):
                yield batch
            else:
                yield from batched(self._row_by_row(block, len(block) > _LONGEST_ROW), self._stream.origin)
        yield from batched(self._row_by_row(self._rest, True), self._stream.origin)

    def _row_by_row(self, block: bytes, last: bool) -> Iterator[Row]:
        """After a bad quote, reading goes on with the next line, so that the quote swallows no other row."""
        lines = io.StringIO(block.decode(errors="surrogateescape"), newline="").readlines()
        self._rest, at, header = b"", 0, self._header
        while at < len(lines):
            start = at
            remaining = map(lines.__getitem__, range(at, len(lines)))
            reader = csv.reader(remaining, delimiter=self._separator, skipinitialspace=self._spaced, strict=True)
            try:
                for cells in reader:
                    if self._count <= header.row or not "".join(cells).strip(" \t\x1a"):
                        row = None
                    elif isinstance(row := header.encode(cells), Reject) and start + reader.line_num > at + 1:
                        break
                    self._count, at = self._count + 1, start + reader.line_num
                    if row and cells != header.names:
                        yield self._count, row
                else:
                    return
            except csv.Error as error:
                if "end of data" in str(error) and not (last and (at == 0 or len(block) <= _LONGEST_ROW)):
                    self._rest = "".join(lines[at:]).encode(errors="surrogateescape")
                    return
                row = _BAD_QUOTE
                if self._separator == "\t":  # many TSV files have no quoting
                    row = header.encode(lines[at].rstrip("\r\n").split("\t"))
            self._count, at = self._count + 1, at + 1
            if row and self._count > header.row + 1:
                yield self._count, row

    def _at_once(self, block: bytes) -> Batch | None:
        """Parse a block with Arrow. Returns None if a quote is misplaced, or a row is ragged or not UTF-8."""
        import pyarrow as pa
        import pyarrow.compute as pc
        import pyarrow.csv

        from pipeline.files.reading.arrow_rows import json_rows

        data, names = read_only(block), self._header.names
        quotes, breaks = np.flatnonzero(data == 0x22), np.flatnonzero(data == 0x0A)
        breaks = breaks[np.searchsorted(quotes, breaks) % 2 == 0]
        beside = np.concatenate((data[quotes[::2] - 1], data[quotes[1::2] + 1]))
        if not len(breaks) or not np.isin(beside, read_only(f'"\r\n{self._separator}'.encode())).all():
            return None
        end = int(breaks[-1]) + 1
        try:
            table = pyarrow.csv.read_csv(
                pa.py_buffer(block).slice(0, end),
                pyarrow.csv.ReadOptions(column_names=names, use_threads=False, block_size=end + 1),
                pyarrow.csv.ParseOptions(delimiter=self._separator, newlines_in_values=True, ignore_empty_lines=False),
                pyarrow.csv.ConvertOptions(column_types=dict.fromkeys(names, pa.large_string())),
                memory_pool=pa.system_memory_pool(),
            )
        except pa.ArrowInvalid:
            return None
        if table.num_rows != len(breaks):
            return None
        columns = [column.combine_chunks() for column in table.columns]
        empty = functools.reduce(pc.and_, (pc.equal(pc.ascii_trim(column, " \t\x1a"), "") for column in columns))
        heading = functools.reduce(pc.and_, map(pc.equal, columns, names))
        rows = np.flatnonzero(~pc.or_(empty, heading).to_numpy(zero_copy_only=False))
        if not len(rows):
            return None
        batch = batch_of(json_rows(names, columns).take(rows), self._stream.origin, rows + self._count + 1)
        self._count, self._rest = self._count + len(breaks), block[end:]
        return batch
