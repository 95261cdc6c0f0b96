"""One partition of a state table: rows of a fixed size under 128-bit keys, in arrays that compiled code can read."""

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from pipeline.columnar.byte_ops import copy
from pipeline.columnar.compiled import helper, kernel
from pipeline.columnar.spans import Bytes, Ints, Spans, read_only
from pipeline.context.events import StructArray
from pipeline.errors import SettingsError

KEY_BYTES = 16
# The fields that every layout starts with. A changelog record is a row's bytes: the key, and the rest as its value.
HEAD = [
    ("high", "<u8"),
    ("low", "<u8"),
    ("version", "u1"),  # of the layout; 0 marks a row that a tombstone removed
    ("kind", "u1"),
    ("watched", "u1"),  # for the layout's own use, like the next
    ("has_note", "u1"),
    ("touched", "<u4"),  # the last update, in epoch seconds of processing time
    ("serial", "<i8"),  # the table's count of updates at that time
]
COUNT, SERIAL, FLUSHED, CHANGED = range(4)  # in `counters`


class TableLayout(NamedTuple):
    dtype: np.dtype[Any]
    version: int  # that is written; all earlier ones are read
    tag: bytes  # ends each changelog key, so that several tables can share a topic
    max_rows: int


class TableArrays(NamedTuple):
    """A table as kernels see it."""

    rows: StructArray  # dense: the first `counters[COUNT]` are in use
    index_: NDArray[np.int32]  # an open-addressing hash table of row numbers
    changed: NDArray[np.int32]  # the numbers of the rows that are not flushed yet
    counters: Ints
    version: int


class Table:
    def __init__(self, layout: TableLayout) -> None:
        self.layout, self.counters, self.evictions = layout, np.zeros(4, np.int64), 0
        self._removed: list[bytes] = []
        self._rebuild(np.zeros(0, layout.dtype))

    def __len__(self) -> int:
        return int(self.counters[COUNT])

    @property
    def live(self) -> StructArray:
        return self.arrays.rows[: len(self)]

    @property
    def serial(self) -> int:
        return int(self.counters[SERIAL])

    @property
    def has_changes(self) -> bool:
        return bool(self._removed or self.counters[CHANGED])

    @property
    def newest_serial(self) -> int:
        """The highest serial among the rows; 0 if there are none."""
        rebuilt_at, newest_then = self._newest
        return self.serial if self.serial > rebuilt_at else newest_then

    def make_room(self, count: int) -> StructArray:
        """Grow until `count` more rows fit or, at the limit, evict the least recently used sixteenth. Returns those."""
        limit = self.layout.max_rows
        if len(self) + count <= limit:
            if len(self) + count > len(self.arrays.rows):
                self._rebuild(self.live)
            return self.live[:0]
        serials, victims = self.live["serial"], len(self) + count - limit + limit // 16
        self.evictions += victims
        return self.remove(serials <= np.partition(serials, victims - 1)[victims - 1])

    def remove(self, which: NDArray[np.bool_]) -> StructArray:
        """Remove the live rows that a mask selects, and return them."""
        if len(gone := self.live[which]):
            self._removed.append(gone.tobytes())
            self._rebuild(self.live[~which])
        return gone

    def flush(self) -> tuple[Spans, Spans]:
        """The keys and values of the changelog records for all changes since the last flush. Tombstones come first."""
        removed, size, tag = b"".join(self._removed), self.layout.dtype.itemsize, self.layout.tag
        data = read_only(removed + self.arrays.rows.take(self.arrays.changed[: self.counters[CHANGED]]).tobytes())
        self.forget_changes()
        starts = np.arange(0, len(data), size)
        keys, values = Spans(data, starts, starts + KEY_BYTES), Spans(data, starts + KEY_BYTES, starts + size)
        values.starts[: len(removed) // size] = values.ends[: len(removed) // size] = -1
        return Spans.of([(key or b"") + tag for key in keys.items()]) if tag else keys, values

    def forget_changes(self) -> None:
        self._removed = []
        self.counters[FLUSHED], self.counters[CHANGED] = self.counters[SERIAL], 0

    def load(self, keys: Spans, values: Spans) -> None:
        """Apply changelog records in order; call `loaded` after the last. Raises SettingsError for an unknown format."""
        done, key_bytes = 0, KEY_BYTES + len(self.layout.tag)
        while done < keys.size:
            done = _load(keys, values, done, self.arrays, self.arrays.rows.view(np.uint8), key_bytes)
            if done < 0:
                raise SettingsError("the changelog holds a row that this release cannot read: upgrade Moodvane")
            if done < keys.size:
                self._rebuild(self.live[self.live["version"] > 0], limited=False)

    def loaded(self, serial: int) -> None:
        """Raises SettingsError for a row with a number that no release writes."""
        self.counters[SERIAL] = self.counters[FLUSHED] = serial
        self._rebuild(self.live[self.live["version"] > 0])
        floats = (self.live[name] for name in self.live.dtype.names or () if self.live.dtype[name].kind == "f")
        if not all(np.isfinite(column).all() for column in floats):
            raise SettingsError("the changelog holds a damaged row: restore the topic, or start under another --prefix")

    def _rebuild(self, kept: StructArray, limited: bool = True) -> None:
        capacity = max(64, 2 * len(kept))
        if limited:
            capacity = max(len(kept), min(capacity, self.layout.max_rows))
        rows, index = np.zeros(capacity, self.layout.dtype), np.full(1 << (2 * capacity - 1).bit_length(), -1, np.int32)
        rows.view(np.uint8)[: kept.nbytes] = kept.view(np.uint8)
        self.arrays = TableArrays(rows, index, np.empty(capacity, np.int32), self.counters, self.layout.version)
        self.counters[COUNT], self._newest = len(kept), (self.serial, int(kept["serial"].max(initial=0)))
        _reindex(self.arrays)


@helper
def _slot_of(table: TableArrays, high: np.uint64, low: np.uint64) -> int:
    """The slot of the index that holds this key's row number, or the free one (-1) where it belongs."""
    rows, index, mask = table.rows, table.index_, len(table.index_) - 1
    slot = int(np.int64((high ^ low) >> np.uint64(1))) & mask
    while index[slot] >= 0 and not (rows[index[slot]].high == high and rows[index[slot]].low == low):
        slot = (slot + 1) & mask
    return slot


@helper
def find_row(table: TableArrays, high: np.uint64, low: np.uint64) -> int:
    """The number of the key's row, or -1."""
    return int(np.int64(table.index_[_slot_of(table, high, low)]))


@helper
def has_room(table: TableArrays, count: int) -> bool:
    return bool(table.counters[COUNT] + count <= len(table.rows))


@helper
def find_or_add_row(table: TableArrays, high: np.uint64, low: np.uint64, kind: int) -> int:
    """The number of the key's row, which is added blank if need be. The caller has checked `has_room`."""
    slot = _slot_of(table, high, low)
    if table.index_[slot] < 0:
        table.index_[slot], row = table.counters[COUNT], table.rows[table.counters[COUNT]]
        row.high, row.low, row.version, row.kind = high, low, table.version, kind
        table.counters[COUNT] += 1
    return int(np.int64(table.index_[slot]))


@helper
def touch(table: TableArrays, number: int, now: int) -> None:
    """Mark a row as changed, and as recently used."""
    row, counters = table.rows[number], table.counters
    if row.serial <= counters[FLUSHED]:
        table.changed[counters[CHANGED]] = number
        counters[CHANGED] += 1
    counters[SERIAL] += 1
    row.serial, row.touched = counters[SERIAL], now


@kernel
def _reindex(table: TableArrays) -> None:
    rows, counters = table.rows, table.counters
    counters[CHANGED] = 0
    for number in range(counters[COUNT]):
        table.index_[_slot_of(table, rows[number].high, rows[number].low)] = number
        if rows[number].serial > counters[FLUSHED]:
            table.changed[counters[CHANGED]] = number
            counters[CHANGED] += 1


@kernel
def _load(keys: Spans, values: Spans, first: int, table: TableArrays, raw: Bytes, key_bytes: int) -> int:
    """Returns the first record for which there was no room, or -1 at one of an unknown format."""
    key, size = np.zeros(KEY_BYTES, np.uint8), table.rows.itemsize
    words = key.view(np.uint64)
    for i in range(first, len(keys.starts)):
        start, end = values.starts[i], values.ends[i]
        if keys.ends[i] - keys.starts[i] != key_bytes:
            return -1
        if start >= 0 and (end - start != size - KEY_BYTES or not 0 < values.data[start] <= table.version):
            return -1
        copy(key, 0, keys.data, keys.starts[i], keys.starts[i] + KEY_BYTES)
        number = find_row(table, words[0], words[1])
        if start < 0:
            if number >= 0:
                table.rows[number].version = 0
            continue
        if number < 0 and not has_room(table, 1):
            return i
        copy(raw, find_or_add_row(table, words[0], words[1], 0) * size + KEY_BYTES, values.data, start, end)
    return len(keys.starts)
