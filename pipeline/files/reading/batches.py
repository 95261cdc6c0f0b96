"""Rows -> batches."""

import contextlib
from collections.abc import Iterable, Iterator
from typing import Any

import msgspec
import numpy as np

from pipeline.columnar.spans import Ints, Spans, read_only
from pipeline.files.reading.streams import BLOCK
from pipeline.intake.comments import Batch, Dropped
from pipeline.intake.json_parts import UNDECODABLE
from pipeline.intake.rejects import Reject
from pipeline.intake.times import NO_TIME

_SAMPLE_ROWS = 1000
_decode_row = msgspec.json.Decoder(dict[str, Any], float_hook=float).decode

Row = tuple[int, bytes | Reject]  # its number, and its JSON or what is wrong with it
NOT_TEXT = Reject("NotUtf8", "the row is not UTF-8 or in the encoding of the rows before it: try --encoding")


class Skipped(bytes):
    """The JSON of a row that is no comment, such as a photo."""


def batch_of(values: Spans, origin: str, positions: Ints) -> Batch:
    return Batch(values, origin, positions, np.full(len(positions), NO_TIME))


def batched(rows: Iterable[Row], origin: str) -> Iterator[Batch]:
    remaining = iter(rows)
    while True:
        values, positions, rejects, size = [], [], Dropped(), 0
        for position, value in remaining:
            if isinstance(value, Reject):
                rejects[position], value = value, b"{}"
            elif isinstance(value, Skipped):
                rejects[position], value = None, bytes(value)
            values.append(value)
            positions.append(position)
            if (size := size + len(value) + 32) > BLOCK:
                break
        if not values:
            return
        yield batch_of(Spans.of(values), origin, np.array(positions))._replace(rejects=rejects)


def sample_of(batch: Batch) -> list[dict[str, Any]]:
    """A batch's first rows that are JSON objects."""
    rows = []
    for document in batch.values.take(slice(_SAMPLE_ROWS)).items():
        with contextlib.suppress(*UNDECODABLE):
            rows.append(_decode_row(document or b""))
    return list(filter(None, rows))


def split_lines(block: bytes) -> Spans:
    """The lines of a block, which must end with a line break."""
    data = read_only(block)
    ends = np.flatnonzero(data == (0x0A if block.endswith(b"\n") else 0x0D))
    starts = np.concatenate(([0], ends + 1))[:-1]
    return Spans(data, starts, ends - ((ends > starts) & (data[ends - 1] == 0x0D)))
