"""A column of byte strings in one buffer: how text reaches compiled code."""

from collections.abc import Sequence
from typing import Any, NamedTuple, Self

import msgspec
import numpy as np
from numpy.typing import NDArray

from pipeline.columnar.compiled import helper, kernel, memcpy

Bytes = NDArray[np.uint8]
Ints = NDArray[np.int64]
Floats = NDArray[np.float32]
Doubles = NDArray[np.float64]

_pack = msgspec.msgpack.Encoder().encode
_unpack_strings = msgspec.msgpack.Decoder(list[str | None]).decode
_NOT_TEXT = -2
_unpack = msgspec.msgpack.Decoder(list[bytes | None]).decode


def read_only(buffer: Any) -> Bytes:
    """A read-only byte view of any buffer. numba compiles a kernel again for a writable array, so kernels get only these."""
    return np.frombuffer(memoryview(buffer).toreadonly(), np.uint8)


class Spans(NamedTuple):
    """Item `i` is `data[starts[i]:ends[i]]`. A null item has a start and an end of -1. Text is valid UTF-8."""

    data: Bytes
    starts: Ints
    ends: Ints

    @classmethod
    def of(cls, items: Sequence[str | bytes | None]) -> Self:
        """Pack a list. MessagePack's encoder is the fastest way from many Python strings to one UTF-8 buffer."""
        data = np.frombuffer(_pack(items), np.uint8)
        bounds = _find_items(data, len(items), 1)
        return cls(data, bounds[0, 0], bounds[0, 1])

    @classmethod
    def of_fields(cls, structs: Sequence[msgspec.Struct], width: int) -> list[Self]:
        """A column for each of the `width` fields of some structs, which hold strings and None."""
        data = np.frombuffer(_pack(structs), np.uint8)
        bounds = _find_items(data, len(structs), width)
        return [cls(data, bounds[column, 0], bounds[column, 1]) for column in range(width)]

    @classmethod
    def joined(cls, columns: Sequence[Self]) -> Self:
        """Concatenate columns that have no nulls."""
        if len(columns) == 1:
            return columns[0]
        shifts = np.cumsum([0, *(len(column.data) for column in columns[:-1])])
        starts, ends = (
            np.concatenate([c[side] + shift for c, shift in zip(columns, shifts, strict=True)]) for side in (1, 2)
        )
        return cls(read_only(np.concatenate([column.data for column in columns])), starts, ends)

    @classmethod
    def nulls(cls, count: int) -> Self:
        bounds = np.full(count, -1)
        return cls(read_only(b""), bounds, bounds)

    @property
    def size(self) -> int:
        return len(self.starts)

    def take(self, rows: Ints | slice) -> "Spans":
        return Spans(self.data, self.starts[rows], self.ends[rows])

    def item(self, row: int) -> bytes | None:
        return None if self.starts[row] < 0 else self.data[self.starts[row] : self.ends[row]].tobytes()

    def items(self) -> list[bytes | None]:
        """The items as bytes. It goes through MessagePack's decoder, which is the fastest way to many Python objects."""
        return _unpack(_as_list(self, 0xC6).data)

    def strings(self) -> list[str | None]:
        return _unpack_strings(_as_list(self, 0xDB).data)


@helper
def _find_item(data: Bytes, at: int) -> tuple[int, int]:
    tag, size, at = int(np.int64(data[at])), 0, at + 1
    if 0xA0 <= tag <= 0xBF:
        return at, at + tag - 0xA0
    if not (0xD9 <= tag <= 0xDB or 0xC4 <= tag <= 0xC6):
        return -1 if tag == 0xC0 else _NOT_TEXT, at
    for _ in range(1 << (tag - (0xD9 if tag >= 0xD9 else 0xC4))):
        size, at = size << 8 | int(data[at]), at + 1
    return at, at + size


@kernel
def _find_items(data: Bytes, count: int, width: int) -> Ints:
    """Find the start and end of each item, by column, in a MessagePack list of items or (if `width` > 1) of maps."""
    bounds = np.empty((width, 2, count), np.int64)
    at = 1 if count < 16 else 3 if count < 65536 else 5
    for row in range(count):
        at += width > 1
        for column in range(width):
            if width > 1:
                _, at = _find_item(data, at)
            start, at = _find_item(data, at)
            if start == _NOT_TEXT:
                raise TypeError("a column holds only strings, bytes and None")
            bounds[column, 0, row], bounds[column, 1, row] = start, at if start >= 0 else -1
    return bounds


@helper
def _put_head(out: Bytes, at: int, tag: int, size: int) -> int:
    out[at] = tag
    for i in range(4):
        out[at + 4 - i] = size >> 8 * i & 0xFF
    return at + 5


@kernel
def _as_list(column: Spans, tag: int) -> Bytes:
    count, room = len(column.starts), 5
    for row in range(count):
        room += 5 + column.ends[row] - column.starts[row]
    out = np.empty(room, np.uint8)
    at = _put_head(out, 0, 0xDD, count)
    for row in range(count):
        start, size = column.starts[row], column.ends[row] - column.starts[row]
        if start < 0:
            out[at], at = 0xC0, at + 1
        else:
            at = _put_head(out, at, tag, size)
            memcpy(out, at, column.data, start, size)
            at += size
    return out[:at]
