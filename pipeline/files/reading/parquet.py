"""Parquet."""

import io
from collections.abc import Iterator

import numpy as np
import polars as pl
import pyarrow as pa
import pyarrow.parquet

from pipeline.errors import InputError
from pipeline.files.reading.batches import batch_of, split_lines
from pipeline.files.reading.streams import BLOCK, Stream
from pipeline.intake.comments import Batch

_ROWS = 4096


def parquet(stream: Stream) -> Iterator[Batch]:
    count = 0
    try:
        file = pyarrow.parquet.ParquetFile(stream.seekable(), buffer_size=BLOCK, pre_buffer=False)
        for part in file.iter_batches(_ROWS, use_threads=False):
            frame = pl.DataFrame(part)
            for name in (name for name, kind in frame.schema.items() if kind == pl.Binary):
                frame = frame.with_columns(_as_text(frame[name]))
            for piece in frame.iter_slices(max(1, min(_ROWS, _ROWS * 2 * BLOCK // max(1, part.nbytes)))):
                piece.write_ndjson(out := io.BytesIO())
                positions, count = np.arange(piece.height) + count + 1, count + piece.height
                stream.done = count / file.metadata.num_rows
                yield batch_of(split_lines(out.getvalue()), stream.origin, positions)
    except (pa.ArrowException, OSError, pl.exceptions.PolarsError, pl.exceptions.PanicException) as error:
        raise InputError(f"{stream.name} is damaged, cut off, or has a column that JSON cannot hold: {error}") from None


def _as_text(column: pl.Series) -> pl.Series:
    """Some writers store strings as bytes. Other bytes become base64."""
    try:
        return column.cast(pl.String)
    except pl.exceptions.PolarsError:
        return column.bin.encode("base64")
