"""Parquet."""

from collections.abc import Iterator

import numpy as np
import pyarrow as pa
import pyarrow.parquet

from pipeline.errors import InputError
from pipeline.files.reading.arrow_rows import json_rows
from pipeline.files.reading.batches import batch_of
from pipeline.files.reading.streams import BLOCK, InputFile
from pipeline.intake.comments import Batch

_ROWS = 4096


def parquet(stream: InputFile) -> Iterator[Batch]:
    count = 0
    try:
        file = pyarrow.parquet.ParquetFile(
            stream.seekable(), buffer_size=BLOCK, pre_buffer=False, arrow_extensions_enabled=True
        )
        for part in file.iter_batches(_ROWS, use_threads=False):
            step = max(1, min(_ROWS, _ROWS * 2 * BLOCK // max(1, part.nbytes)))
            for piece in (part.slice(start, step) for start in range(0, part.num_rows, step)):
                positions, count = np.arange(piece.num_rows) + count + 1, count + piece.num_rows
                stream.done = count / file.metadata.num_rows
                yield batch_of(json_rows(piece.schema.names, piece.columns), stream.origin, positions)
    except (pa.ArrowException, OSError, ValueError, OverflowError) as error:
        raise InputError(f"{stream.name} is damaged or cut off: {error}") from None
