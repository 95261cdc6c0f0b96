"""Holds arrays in a temporary file, so that a second pass over a large input needs no memory for them."""

import os
import tempfile
from typing import Any, NamedTuple, Self

import numpy as np
from numpy.typing import NDArray

from pipeline.system.atomic_file import TEMPORARY, naming_errors


class Extent(NamedTuple):
    start: int
    size: int
    dtype: np.dtype[Any]


class Spool:
    def __init__(self) -> None:
        self.file = tempfile.TemporaryFile(buffering=0)  # noqa: SIM115
        self._end = 0

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.file.close()

    def put(self, array: NDArray[Any]) -> Extent:
        extent, rest = Extent(self._end, array.nbytes, array.dtype), np.ascontiguousarray(array).view(np.uint8).data
        with naming_errors(TEMPORARY):
            while rest:
                rest = rest[self.file.write(rest) :]
        self._end += array.nbytes
        return extent

    def get(self, extent: Extent) -> NDArray[Any]:
        """Read an array back, as a read-only copy."""
        return np.frombuffer(self.read(extent.start, extent.size), extent.dtype)

    def read(self, start: int, size: int) -> bytes:
        return os.pread(self.file.fileno(), size, start)
