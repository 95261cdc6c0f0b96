"""One partition of the windowed table: rows of a fixed size under 128-bit keys, in arrays that compiled code can reach."""

import numpy as np
from numpy.typing import NDArray

from pipeline.columnar.byte_ops import copy
from pipeline.columnar.compiled import helper, kernel
from pipeline.columnar.spans import Bytes, Ints, Spans, read_only
from pipeline.context import notes
from pipeline.context.events import Struct, StructArray
from pipeline.errors import SettingsError

MAX_ROWS = 1_000_000
ROW_VERSION = 1
KEY_BYTES = 16

# A changelog record is a row's bytes: the first 16 are its key, the rest its value.
ROW = np.dtype(
    [
        ("high", "<u8"),
        ("low", "<u8"),
        ("version", "u1"),  # 0 marks a row that a tombstone removed
        ("kind", "u1"),
        ("watched", "u1"),  # comments that have gone into the stream's baseline
        ("examples", "u1"),  # whether the context has a note
        ("touched", "<u4"),  # epoch seconds, by the pipeline's clock
        ("serial", "<i8"),  # the table's count of updates, when it last touched this row
        ("size", "<i8"),
        ("negatives", "<i8"),
        ("recent", "<u8"),  # a bit for each of the last 64 comments, the newest lowest; 1 is negative
        ("weight", "<f4"),  # the count of raw scores and their sum, both fading
        ("total", "<f4"),
        ("baseline", "<f4"),  # from here on, what `snowball` keeps
        ("baseline_weight", "<f4"),
        ("evidence", "<f4"),
        ("run", "<i4"),
        ("run_negatives", "<i4"),
        ("quiet", "<i4"),
        ("alert_minute", "<i8"),
    ],
    align=True,
)
_ROW_BYTES = ROW.itemsize
COUNT, SERIAL, FLUSHED, CHANGED = range(4)  # in `Table.counters`

Index = NDArray[np.int32]


class Table:
    """Rows are dense, `index` is an open hash table of their numbers, and `changed` lists those not yet flushed."""

    def __init__(self, max_rows: int = MAX_ROWS) -> None:
        self.max_rows = max_rows
        self.counters = np.zeros(4, np.int64)
        self.evictions = 0
        self.notes = notes.Notes()
        self._removed: list[bytes] = []
        self._rebuild(np.zeros(0, ROW))

    def __len__(self) -> int:
        return int(self.counters[COUNT])

    @property
    def live(self) -> StructArray:
        return self.rows[: len(self)]

    @property
    def newest_serial(self) -> int:
        """The highest serial among the rows; 0 if there are none."""
        serial, (rebuilt_at, newest_then) = int(self.counters[SERIAL]), self._newest
        return serial if serial > rebuilt_at else newest_then

    def make_room(self) -> None:
        """Grow or, at the limit, evict the sixteenth of the rows that has gone untouched longest."""
        if len(self) < self.max_rows:
            self._rebuild(self.live)
            return
        serials, victims = self.live["serial"], len(self) - self.max_rows + max(1, self.max_rows // 16)
        self.evictions += victims
        self.remove(serials <= np.partition(serials, victims - 1)[victims - 1])

    def remove(self, which: NDArray[np.bool_]) -> None:
        if which.any():
            gone = self.live[which]
            self._removed.append(gone.tobytes())
            if noted := set(gone[gone["examples"] > 0][["high", "low"]].tolist()):
                self.notes.drop_those_of(noted)
            self._rebuild(self.live[~which])

    def flush(self) -> tuple[Spans, Spans]:
        """Keys and values of the changelog records for all that changed since the last flush. Removals come first."""
        removed = b"".join(self._removed)
        data = read_only(removed + self.rows.take(self.changed[: self.counters[CHANGED]]).tobytes())
        self.forget_changes()
        starts = np.arange(0, len(data), _ROW_BYTES)
        values = Spans(data, starts + KEY_BYTES, starts + _ROW_BYTES)
        values.starts[: len(removed) // _ROW_BYTES] = values.ends[: len(removed) // _ROW_BYTES] = -1
        return Spans(data, starts, starts + KEY_BYTES), values

    def forget_changes(self) -> None:
        self._removed = []
        self.counters[FLUSHED], self.counters[CHANGED] = self.counters[SERIAL], 0

    def load(self, keys: Spans, values: Spans) -> None:
        """Apply changelog records, in order. Call `loaded` after the last."""
        of_notes, done = keys.ends - keys.starts == notes.KEY_BYTES, 0
        for row in np.flatnonzero(of_notes).tolist():
            self.notes.load(keys.item(row) or b"", values.item(row))
        keys, values = (column.take(np.flatnonzero(~of_notes)) for column in (keys, values))
        while done < keys.size:
            done = _load(keys, values, done, self.rows, self.rows.view(np.uint8), self.index, self.counters)
            if done < 0:
                raise SettingsError("the changelog holds a row that this release cannot read: upgrade Moodvane")
            if done < keys.size:
                self._rebuild(self.live[self.live["version"] > 0], limited=False)

    def loaded(self, serial: int) -> None:
        self.counters[SERIAL] = self.counters[FLUSHED] = serial
        self._rebuild(self.live[self.live["version"] > 0])

    def _rebuild(self, rows: StructArray, limited: bool = True) -> None:
        capacity = max(64, 2 * len(rows))
        if limited:
            capacity = max(len(rows), min(capacity, self.max_rows))
        self.rows = np.zeros(capacity, ROW)
        self.rows.view(np.uint8)[: rows.nbytes] = rows.view(np.uint8)
        self.index = np.full(1 << (2 * capacity - 1).bit_length(), -1, np.int32)
        self.changed = np.empty(capacity, np.int32)
        self.counters[COUNT] = len(rows)
        self._newest = int(self.counters[SERIAL]), int(rows["serial"].max(initial=0))
        _reindex(self.rows, self.index, self.changed, self.counters)


@helper
def slot_of(rows: StructArray, index: Index, high: np.uint64, low: np.uint64) -> int:
    """The place in the index that holds this key's row number, or the free one (-1) where it belongs."""
    mask = len(index) - 1
    slot = int(np.int64((high ^ low) >> np.uint64(1))) & mask
    while index[slot] >= 0 and not (rows[index[slot]].high == high and rows[index[slot]].low == low):
        slot = (slot + 1) & mask
    return slot


@helper
def add_row(rows: StructArray, index: Index, counters: Ints, slot: int, high: np.uint64, low: np.uint64) -> Struct:
    """A blank row at a free slot. The caller has made sure of room."""
    index[slot] = counters[COUNT]
    counters[COUNT] += 1
    row = rows[index[slot]]
    row.high, row.low, row.version = high, low, ROW_VERSION
    return row


@helper
def touch(rows: StructArray, changed: Index, counters: Ints, number: int, now: int) -> None:
    row = rows[number]
    if row.serial <= counters[FLUSHED]:
        changed[counters[CHANGED]] = number
        counters[CHANGED] += 1
    counters[SERIAL] += 1
    row.serial, row.touched = counters[SERIAL], now


@kernel
def _reindex(rows: StructArray, index: Index, changed: Index, counters: Ints) -> None:
    counters[CHANGED] = 0
    for number in range(counters[COUNT]):
        index[slot_of(rows, index, rows[number].high, rows[number].low)] = number
        if rows[number].serial > counters[FLUSHED]:
            changed[counters[CHANGED]] = number
            counters[CHANGED] += 1


@kernel
def _load(keys: Spans, values: Spans, first: int, rows: StructArray, raw: Bytes, index: Index, counters: Ints) -> int:
    """Returns the first record for which there was no room, or -1 at one of another format."""
    key = np.zeros(KEY_BYTES, np.uint8)
    words = key.view(np.uint64)
    for i in range(first, len(keys.starts)):
        start, end = values.starts[i], values.ends[i]
        if keys.ends[i] - keys.starts[i] != KEY_BYTES:
            return -1
        if start >= 0 and (end - start != _ROW_BYTES - KEY_BYTES or values.data[start] != ROW_VERSION):
            return -1
        copy(key, 0, keys.data, keys.starts[i], keys.ends[i])
        slot = slot_of(rows, index, words[0], words[1])
        if start < 0:
            if index[slot] >= 0:
                rows[index[slot]].version = 0
            continue
        if index[slot] < 0:
            if counters[COUNT] == len(rows):
                return i
            add_row(rows, index, counters, slot, words[0], words[1])
        copy(raw, index[slot] * _ROW_BYTES + KEY_BYTES, values.data, start, end)
    return len(keys.starts)
