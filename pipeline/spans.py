"""A column of byte strings in one buffer: how text reaches compiled code."""

from collections.abc import Sequence
from typing import Any, NamedTuple, Self

import msgspec
import numpy as np
from numpy.typing import NDArray

from pipeline.compiled import helper, kernel, memcpy

Bytes = NDArray[np.uint8]
Ints = NDArray[np.int64]

_pack = msgspec.msgpack.Encoder().encode
_unpack = msgspec.msgpack.Decoder(list[bytes | None]).decode


def frozen(buffer: Any) -> Bytes:
    """A read-only view of any buffer. Kernels get only these, so each is compiled once."""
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
        return cls(data, *_find_items(data, len(items)))

    @classmethod
    def nulls(cls, count: int) -> Self:
        bounds = np.full(count, -1)
        return cls(frozen(b""), bounds, bounds)

    @property
    def size(self) -> int:
        return len(self.starts)

    def take(self, rows: Ints | slice) -> "Spans":
        return Spans(self.data, self.starts[rows], self.ends[rows])

    def item(self, row: int) -> bytes | None:
        return None if self.starts[row] < 0 else self.data[self.starts[row] : self.ends[row]].tobytes()

    def items(self) -> list[bytes | None]:
        """Unpack, by way of MessagePack too."""
        return _unpack(_as_list(self).data)


@kernel
def _find_items(data: Bytes, count: int) -> tuple[Ints, Ints]:
    starts, ends = np.empty(count, np.int64), np.empty(count, np.int64)
    at = 1 if count < 16 else 3 if count < 65536 else 5
    for row in range(count):
        tag = np.int64(data[at])
        at += 1
        if tag == 0xC0:
            starts[row] = ends[row] = -1
            continue
        size = 0
        if 0xA0 <= tag <= 0xBF:
            size = int(tag) - 0xA0
        elif 0xD9 <= tag <= 0xDB or 0xC4 <= tag <= 0xC6:
            for _ in range(1 << (tag - (0xD9 if tag >= 0xD9 else 0xC4))):
                size = size << 8 | data[at]
                at += 1
        else:
            raise TypeError("a column holds only strings, bytes and None")
        starts[row], ends[row] = at, at + size
        at += size
    return starts, ends


@helper
def _put_head(out: Bytes, at: int, tag: int, size: int) -> int:
    out[at] = tag
    for i in range(4):
        out[at + 4 - i] = size >> 8 * i & 0xFF
    return at + 5


@kernel
def _as_list(column: Spans) -> Bytes:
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
            at = _put_head(out, at, 0xC6, size)
            memcpy(out, at, column.data, start, size)
            at += size
    return out[:at]
