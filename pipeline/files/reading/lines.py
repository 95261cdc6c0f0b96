"""Formats with a comment a line: JSON Lines and plain text."""

from collections.abc import Iterator

import msgspec
import numpy as np

from pipeline.files.reading.batches import NOT_TEXT, Row, batch_of, batched, split_lines
from pipeline.files.reading.streams import InputFile
from pipeline.intake.comments import Batch


def json_lines(stream: InputFile, encoding: str) -> Iterator[Batch]:
    line = 1
    for block in stream.lines(encoding):
        values = split_lines(block)
        filled = (values.ends > values.starts) & (values.data[values.starts] == 0x7B)
        for row in np.flatnonzero(~filled).tolist():
            filled[row] = bool((values.item(row) or b"").strip(b" \t\r\x1a\xef\xbb\xbf"))
        if len(rows := np.flatnonzero(filled)):
            yield batch_of(values.take(rows), stream.origin, rows + line)
        line += values.size


def plain_lines(stream: InputFile, encoding: str) -> Iterator[Batch]:
    first = 1
    for block in stream.lines(encoding):
        lines = block.splitlines()
        yield from batched((_row(n, line) for n, line in enumerate(lines, first) if line.strip()), stream.origin)
        first += len(lines)


def _row(number: int, line: bytes) -> Row:
    try:
        return number, msgspec.json.encode({"text": line.decode()})
    except UnicodeDecodeError:
        return number, NOT_TEXT
