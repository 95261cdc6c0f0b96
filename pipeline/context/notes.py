"""Bytes of any length that a few contexts keep beside their rows. A note goes when the row that wrote it goes."""

import struct
from collections.abc import Container

from pipeline.errors import SettingsError

NOTE_VERSION = 1
_KEY = struct.Struct("<QQc")  # the context's key, and a byte that tells it from a row's
_HEAD = struct.Struct("<BQ")  # the version, and the low half of the row's key
KEY_BYTES = _KEY.size


class Notes:
    """Held as their changelog records are."""

    def __init__(self) -> None:
        self.records: dict[bytes, bytes] = {}
        self.changed: set[bytes] = set()

    def take(self, high: int, low: int) -> bytes | None:
        """Remove a context's note, and return it."""
        if (value := self.records.pop(key := _KEY.pack(high, low, b"n"), None)) is None:
            return None
        self.changed.add(key)
        return value[_HEAD.size :]

    def put(self, high: int, low: int, row: int, note: bytes) -> None:
        self.records[key := _KEY.pack(high, low, b"n")] = _HEAD.pack(NOTE_VERSION, row) + note
        self.changed.add(key)

    def drop_those_of(self, rows: Container[tuple[int, int]]) -> None:
        for key, value in list(self.records.items()):
            high, low, _ = _KEY.unpack(key)
            if (high, _HEAD.unpack_from(value)[1]) in rows:
                self.take(high, low)

    def flush(self) -> tuple[list[bytes], list[bytes | None]]:
        """Keys and values of the changelog records for what changed since the last flush."""
        keys, self.changed = sorted(self.changed), set()
        return keys, [self.records.get(key) for key in keys]

    def load(self, key: bytes, value: bytes | None) -> None:
        if value is None:
            self.records.pop(key, None)
        elif len(value) >= _HEAD.size and value[0] == NOTE_VERSION:
            self.records[key] = value
        else:
            raise SettingsError("the changelog holds a note that this release cannot read: upgrade Moodvane")
