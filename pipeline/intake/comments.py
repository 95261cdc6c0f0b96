"""Reads a batch of records. Each becomes exactly one of: a comment, a reject, or a skip."""

import itertools
import re
from dataclasses import dataclass
from typing import Any, NamedTuple

import msgspec
import numpy as np
from msgspec import UNSET

from pipeline.compiled import kernel
from pipeline.intake.fields import Carry, Fields, as_text
from pipeline.intake.rejects import Reject, diagnose
from pipeline.intake.times import UNREADABLE, parse_times
from pipeline.messages import MAX_COMMENT_BYTES, MAX_NAME_BYTES
from pipeline.settings import Settings
from pipeline.spans import Ints, Spans

_UNDECODABLE = (msgspec.DecodeError, UnicodeDecodeError, RecursionError, TypeError)
_ESCAPES = re.compile(rb"\\(?:ud[89ab]..\\ud[c-f]..|(ud[89a-f][0-9a-f]{2})|.)", re.IGNORECASE)
_PLAIN = {str, type(None)}

Dropped = dict[int, Reject | None]  # by row; None is a skip: a tombstone, or filtered out


class Batch(NamedTuple):
    """Records from one place. A comment without an id is named `origin` + position; one without a time takes `times`."""

    values: Spans
    origin: str
    positions: Ints
    times: Ints

    def take(self, rows: Ints | slice) -> "Batch":
        return Batch(self.values.take(rows), self.origin, self.positions[rows], self.times[rows])


@dataclass(slots=True)
class Comments:
    """The comments of a batch, in columns. `rows` says which record each came from."""

    rows: Ints
    strings: list[str | None]
    texts: Spans
    ids: Spans
    threads: Spans
    times: Ints
    carried: Spans


class Intake:
    def __init__(self, settings: Settings, limit: int = MAX_COMMENT_BYTES) -> None:
        self.fields = Fields(settings.field, settings.where)
        self._carry = None if settings.carry == "all" else Carry(settings.carry)
        self._limit = limit

    def read(self, batch: Batch) -> tuple[Comments, Dropped]:
        dropped: Dropped = {}
        carried, records = self._decode(batch.values, dropped)
        for row in self.fields.unwanted(records):
            dropped.setdefault(row, None)
        strings = self._column("text", records, dropped)
        ids = self._column("id", records, dropped)
        if not all(ids):
            ids = [id or f"{batch.origin}{at}" for id, at in zip(ids, batch.positions.tolist(), strict=True)]
        stamps = self._column("timestamp", records, dropped)
        comments = Comments(
            np.arange(len(records)),
            strings,
            Spans.of(strings),
            Spans.of(ids),
            Spans.of(self._column("thread", records, dropped)),
            parse_times(Spans.of(stamps), batch.times),
            carried,
        )
        for row in _out_of_bounds(comments.ids, comments.threads, comments.times).tolist():
            dropped.setdefault(row, _out_of_bounds_cause(comments, row, stamps[row]))
        if dropped:
            comments = _without(comments, list(dropped))
        if self._carry:
            comments.carried = Spans.of([self._carry(document or b"") for document in comments.carried.items()])
        return comments, dropped

    def _decode(self, values: Spans, dropped: Dropped) -> tuple[Spans, list[Any]]:
        """The JSON of each record and its decoded fields. A record that fails costs time; its neighbours do not."""
        starts, ends = _unframe(values, self._limit)
        spans = Spans(values.data, starts, ends)
        documents = spans.items()
        mended = False
        records: list[Any] = []
        remaining = iter(documents)
        while len(records) < len(documents):
            try:
                records.extend(map(self.fields.decode, remaining))  # type: ignore[arg-type]
            except _UNDECODABLE:
                row = len(records)
                records.append(self._decode_odd(values, documents, row, dropped))
                mended |= row not in dropped
        try:  # the decoder checks only the strings that it keeps
            present: list[bytes] = list(filter(None, documents))
            b"\n".join([*itertools.filterfalse(bytes.isascii, present)]).decode()
        except UnicodeDecodeError:
            for row, document in enumerate(documents):
                try:
                    (document or b"").decode()
                except UnicodeDecodeError as error:
                    dropped.setdefault(row, diagnose(b"", document or b"", error))
        return Spans.of(documents) if mended else spans, records

    def _decode_odd(self, values: Spans, documents: list[bytes | None], row: int, dropped: Dropped) -> Any:
        """Put U+FFFD for half a surrogate pair, which cutting a UTF-16 string leaves; say why anything else fails."""
        document, size = documents[row], values.ends[row] - values.starts[row]
        if document is None:
            message = f"the record is too large: {size:,} bytes, and the limit is {self._limit:,}"
            dropped[row] = Reject("TooLarge", message) if size else None
            return self.fields.nothing
        documents[row] = document = _ESCAPES.sub(lambda found: rb"\ufffd" if found[1] else found[0], document)
        try:
            return self.fields.decode(document)
        except _UNDECODABLE as error:
            dropped[row] = diagnose(values.item(row) or b"", document, error)
            return self.fields.nothing

    def _column(self, name: str, records: list[Any], dropped: Dropped) -> list[str | None]:
        column = self.fields.column(name, records)
        kinds = set(map(type, column))
        if kinds <= _PLAIN:
            return column
        if name != "text" and kinds == {type(UNSET)}:
            return [None] * len(column)
        if name != "text" and kinds == {int}:
            return list(map(str, column))
        source = self.fields.sources[name]
        for row, value in enumerate(column):
            if type(value) in _PLAIN:
                continue
            column[row] = None
            if value is UNSET:
                if name == "text":
                    cure = "if it is elsewhere, say so with --field text=PATH"
                    dropped.setdefault(row, Reject("MissingText", f"the text is missing: no field {source!r}; {cure}"))
            elif name != "text" and type(value) in (int, float):
                column[row] = as_text(value)
            else:
                wanted = "a string" if name == "text" else "a string or a number"
                message = f"the {name} must be {wanted}, but {source!r} is {as_text(value):.60}"
                dropped.setdefault(row, Reject("BadTimestamp" if name == "timestamp" else "BadField", message))
        return column


def _without(comments: Comments, rows: list[int]) -> Comments:
    kept = np.delete(comments.rows, rows)
    return Comments(
        kept,
        [comments.strings[row] for row in kept.tolist()],
        comments.texts.take(kept),
        comments.ids.take(kept),
        comments.threads.take(kept),
        comments.times[kept],
        comments.carried.take(kept),
    )


def _out_of_bounds_cause(comments: Comments, row: int, stamp: str | None) -> Reject:
    if comments.times[row] == UNREADABLE:
        forms = "RFC 3339, or epoch seconds, milliseconds or microseconds"
        return Reject("BadTimestamp", f"the timestamp {stamp!r:.60} cannot be read: use {forms}")
    name = "id" if len(comments.ids.item(row) or b"") > MAX_NAME_BYTES else "thread"
    return Reject("TooLarge", f"the {name} is too long: the limit is {MAX_NAME_BYTES:,} bytes")


@kernel
def _unframe(values: Spans, limit: int) -> tuple[Ints, Ints]:
    """The JSON behind a schema registry's five-byte frame or a byte order mark. A value past the limit becomes null."""
    data, starts, ends = values.data, values.starts.copy(), values.ends.copy()
    for row in range(len(starts)):
        start, size = starts[row], ends[row] - starts[row]
        if size > limit:
            starts[row] = ends[row] = -1
        elif size > 5 and data[start] == 0:
            starts[row] += 5
        elif size > 3 and data[start] == 0xEF and data[start + 1] == 0xBB and data[start + 2] == 0xBF:
            starts[row] += 3
    return starts, ends


@kernel
def _out_of_bounds(ids: Spans, threads: Spans, times: Ints) -> Ints:
    rows, count = np.empty(len(times), np.int64), 0
    for row in range(len(times)):
        longest = max(ids.ends[row] - ids.starts[row], threads.ends[row] - threads.starts[row])
        if longest > MAX_NAME_BYTES or times[row] == UNREADABLE:
            rows[count] = row
            count += 1
    return rows[:count]
