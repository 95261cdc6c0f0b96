"""Reads a file of comments as batches of JSON records."""

import contextlib
import gzip
import io
import sys
import zlib
from collections.abc import Callable, Iterator
from pathlib import Path

import numpy as np

from pipeline.errors import InputError
from pipeline.intake.comments import Batch
from pipeline.intake.times import NO_TIME
from pipeline.messages import MAX_COMMENT_BYTES
from pipeline.settings import Settings
from pipeline.spans import Spans, frozen

STANDARD_INPUT = Path("-")
_BLOCK = 1 << 20


def read(path: Path) -> Iterator[Batch]:
    """JSON Lines, gzipped or not. A batch's positions are line numbers. Standard input is yielded as it comes."""
    with contextlib.nullcontext(sys.stdin.buffer) if path == STANDARD_INPUT else path.open("rb") as raw:
        assert isinstance(raw, io.BufferedReader)
        stream = io.BufferedReader(gzip.GzipFile(fileobj=raw)) if raw.peek(2).startswith(b"\x1f\x8b") else raw
        try:
            yield from _lines(stream, "stdin" if path == STANDARD_INPUT else path.name, path == STANDARD_INPUT)
        except (EOFError, gzip.BadGzipFile, zlib.error) as error:
            raise InputError(f"{path} is damaged or cut off: {error}") from None


def _lines(stream: io.BufferedReader, name: str, live: bool) -> Iterator[Batch]:
    rest, line = b"", 1
    while (block := stream.read1(_BLOCK) if live else stream.read(_BLOCK)) or rest:
        data = frozen(rest + (block or b"\n"))
        ends = np.flatnonzero(data == 0x0A)
        starts = np.concatenate(([0], ends + 1))
        rest = data[starts[-1] :][: MAX_COMMENT_BYTES + 2].tobytes()  # enough to see that a line is too long
        ends -= (ends > starts[:-1]) & (data[ends - 1] == 0x0D)
        values = Spans(data, starts[:-1], ends)
        filled = (ends > values.starts) & (data[values.starts] == 0x7B)
        for row in np.flatnonzero(~filled).tolist():
            filled[row] = bool((values.item(row) or b"").strip(b" \t\r\xef\xbb\xbf"))
        if len(rows := np.flatnonzero(filled)):
            yield Batch(values.take(rows), f"{name}:", rows + line, np.full(len(rows), NO_TIME))
        line += len(ends)


class Source:
    def __init__(self, path: Path, settings: Settings) -> None:
        self.path, self.settings = path, settings

    def batches(self) -> Iterator[Batch]:
        return read(self.path)


def open_source(path: Path, settings: Settings, notify: Callable[[str], None] | None = None) -> Source:
    return Source(path, settings)
