"""A context's note: the examples of an alert that may be coming, and the outbreaks that it has alerted on.

Notes are stored in the table's changelog, so a restart changes no alert. A note is removed with the row that owns it.
"""

import struct
from collections.abc import Callable, Container

import msgspec

from pipeline.columnar.spans import Spans
from pipeline.errors import SettingsError
from pipeline.messages import Example

TAG = b"n"  # ends the changelog key
VERSION = 2  # version 1 is only a list of `Example`
_KEY = struct.Struct("<QQ")
_HEAD = struct.Struct("<BQ")  # the version, and the low half of the owning row's key


class KeptComment(msgspec.Struct, array_like=True, gc=False):
    id: str
    snippet: str
    url: str | None = None
    time_ms: int | None = None
    context: int = 0  # for the stream: a hash of the comment's own context, if that is one of the stream's largest


class Note(msgspec.Struct, array_like=True):
    examples: list[KeptComment] = []  # oldest first
    outbreaks: list[tuple[int, int]] = []  # the start and end of each, in event time; the latest to be extended is last


class Notes:
    def __init__(self) -> None:
        self._notes: dict[tuple[int, int], tuple[int, Note]] = {}  # by context: the owning row, and the note
        self._changed: set[tuple[int, int]] = set()

    @property
    def has_changes(self) -> bool:
        return bool(self._changed)

    def edit(self, high: int, low: int, owner: int) -> Note:
        """A context's note, to be changed in place. It is empty if there was none."""
        _, note = self._notes.get((high, low)) or (owner, Note())
        self._notes[high, low] = owner, note
        self._changed.add((high, low))
        return note

    def discard_if_empty(self, high: int, low: int) -> None:
        if self._notes[high, low][1] == Note():
            del self._notes[high, low]

    def drop_those_of(self, rows: Container[tuple[int, int]]) -> None:
        for key in [key for key, (owner, _) in self._notes.items() if (key[0], owner) in rows]:
            del self._notes[key]
            self._changed.add(key)

    def censor(self, allowed: Callable[[KeptComment], KeptComment]) -> None:
        """Replace each example by what may be kept of it."""
        for key, (_, note) in self._notes.items():
            if (examples := list(map(allowed, note.examples))) != note.examples:
                note.examples = examples
                self._changed.add(key)

    def flush(self) -> tuple[Spans, Spans]:
        """The keys and values of the changelog records for all changes since the last flush."""
        keys, self._changed = sorted(self._changed), set()
        values = [
            held and _HEAD.pack(VERSION, held[0]) + msgspec.json.encode(held[1]) for held in map(self._notes.get, keys)
        ]
        return Spans.of([_KEY.pack(*key) + TAG for key in keys]), Spans.of(values)

    def forget_changes(self) -> None:
        self._changed.clear()

    def load(self, keys: Spans, values: Spans) -> None:
        """Apply changelog records in order. Raises SettingsError for an unknown format."""
        for key, value in zip(keys.items(), values.items(), strict=True):
            context = _KEY.unpack_from(key or b"")
            if value is None:
                self._notes.pop(context, None)
            else:
                self._notes[context] = _decode(value)


def _decode(value: bytes) -> tuple[int, Note]:
    try:
        (version, owner), body = _HEAD.unpack_from(value), value[_HEAD.size :]
        if version == VERSION:
            return owner, msgspec.json.decode(body, type=Note)
        if version == 1:
            return owner, Note(
                [KeptComment(old.id, old.snippet) for old in msgspec.json.decode(body, type=list[Example])]
            )
    except (struct.error, ValueError):
        pass
    raise SettingsError("the changelog holds a note that this release cannot read: upgrade Moodvane")
