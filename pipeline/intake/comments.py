"""Reads a batch of records. Each becomes exactly one of: a comment, a reject, or a skip."""

import re
import unicodedata
from typing import Any, NamedTuple

import msgspec
import numpy as np
from msgspec import UNSET

from pipeline.columnar.byte_ops import copy, put, put_integer
from pipeline.columnar.compiled import helper, kernel
from pipeline.columnar.spans import Bytes, Ints, Spans, read_only
from pipeline.intake.carry import Carry, empty_documents
from pipeline.intake.fields import URL, Fields, as_text
from pipeline.intake.file_times import FileTimeParser
from pipeline.intake.json_parts import UNDECODABLE
from pipeline.intake.rejects import Reject, diagnose
from pipeline.intake.times import UNREADABLE, parse_times
from pipeline.messages import MAX_COMMENT_BYTES, MAX_NAME_BYTES
from pipeline.settings import Settings

_UNDECODABLE = (*UNDECODABLE, TypeError)  # a record without a value raises the last
_ESCAPES = re.compile(rb"\\(?:ud[89ab]..\\ud[c-f]..|(ud[89a-f][0-9a-f]{2})|.)", re.IGNORECASE)
_PLAIN = {str, type(None)}

Dropped = dict[int, Reject | None]  # by row; None is a skip: a tombstone, or filtered out


class Batch(NamedTuple):
    """Records from one partition or file. A comment's default id is `origin` + its position, and its default time is in
    `times`.

    A file's batch also has `rejects`, by position, for rows that could not be made JSON or are no comments; a
    `time_parser`; and the fields whose columns were `guessed`, in which an odd value costs only itself.
    """

    values: Spans
    origin: str
    positions: Ints
    times: Ints
    rejects: Dropped | None = None
    time_parser: FileTimeParser | None = None
    documents: list[bytes | None] | None = None  # `values` as Python objects, if the caller has them anyway
    guessed: frozenset[str] = frozenset()

    def take(self, rows: Ints | slice) -> "Batch":
        documents = self.documents[rows] if self.documents and isinstance(rows, slice) else None
        values, positions, times = self.values.take(rows), self.positions[rows], self.times[rows]
        return self._replace(values=values, positions=positions, times=times, documents=documents)


class Comments(NamedTuple):
    """The comments of a batch, in columns. `rows` says which record each came from."""

    rows: Ints
    texts: Spans
    ids: Spans
    threads: Spans
    times: Ints
    carried: Spans
    urls: Spans  # null unless `--field url=` is set
    quotes: Spans  # the texts as alerts may quote them: masked, or empty if they are not carried

    def take(self, rows: Ints) -> "Comments":
        return Comments._make(column.take(rows) for column in self)


class Intake:
    def __init__(
        self, settings: Settings, limit: int = MAX_COMMENT_BYTES, timed: bool = True, documents: bool = True
    ) -> None:
        """A caller that needs no times, or no carried `documents`, saves their cost by saying so."""
        self.fields, self._carry = Fields(settings.field, settings.where), Carry(settings)
        self._limit, self._timed, self._documents = limit, timed, documents
        self._decode_plain: Any = self.fields.plain and msgspec.json.Decoder(self.fields.plain).decode

    def read(self, batch: Batch) -> tuple[Comments, Dropped]:
        dropped: Dropped = {}
        if rejects := batch.rejects:
            dropped = {row: rejects[at] for row, at in enumerate(batch.positions.tolist()) if at in rejects}
        starts, ends, changed = _unframe(batch.values, self._limit)
        carried = Spans(batch.values.data, starts, ends)
        documents = batch.documents.copy() if batch.documents and not changed else carried.items()
        if not (columns := self._plain_columns(documents)):
            records, mended = self._decode(batch.values, documents, dropped)
            carried = Spans.of(documents) if mended else carried
            for row in self.fields.unwanted(records):
                dropped.setdefault(row, None)
            columns = [
                Spans.of(self._column(name, records, dropped, name in batch.guessed)) for name in self.fields.sources
            ]
        _check_utf8(documents, carried, dropped)
        return self._checked(batch, columns, carried, dropped)

    def _checked(
        self, batch: Batch, columns: list[Spans], carried: Spans, dropped: Dropped
    ) -> tuple[Comments, Dropped]:
        texts, ids, threads, stamps, *urls = columns
        ids, threads = (
            _short(own) if name in batch.guessed else own for name, own in (("id", ids), ("thread", _tidied(threads)))
        )
        ids = Spans(*_with_default_ids(ids, read_only(batch.origin.encode(errors="replace")), batch.positions))
        ids.data.flags.writeable = False
        times, links = self._times(batch, stamps), urls[0] if urls else Spans.nulls(texts.size)
        comments = Comments(np.arange(texts.size), texts, ids, threads, times, carried, links, texts)
        for row in _out_of_bounds(ids, threads, comments.times).tolist():
            dropped.setdefault(row, _out_of_bounds_cause(comments, row, stamps, batch.time_parser is not None))
        if dropped:
            comments = comments.take(np.delete(comments.rows, list(dropped)))
        if not self._documents:
            comments = comments._replace(carried=empty_documents(len(comments.rows)))
        return comments if self._carry.is_whole else self._restricted(comments), dropped

    def _restricted(self, comments: Comments) -> Comments:
        return comments._replace(
            ids=self._carry.names(comments.ids),
            threads=self._carry.names(comments.threads),
            carried=self._carry.documents(comments.carried),
            urls=self._carry.urls(comments.urls),
            quotes=self._carry.texts(comments.texts),
        )

    def _times(self, batch: Batch, stamps: Spans) -> Ints:
        if not self._timed:
            return batch.times
        if batch.time_parser:
            return batch.time_parser.read(stamps, batch.times, batch.origin, batch.positions)
        return parse_times(stamps, batch.times)

    def _plain_columns(self, documents: list[bytes | None]) -> list[Spans] | None:
        try:
            return (
                Spans.of_fields(list(map(self._decode_plain, documents)), len(self.fields.sources))
                if self.fields.plain
                else None
            )
        except _UNDECODABLE:
            return None

    def _decode(self, values: Spans, documents: list[bytes | None], dropped: Dropped) -> tuple[list[Any], bool]:
        """Decode each record, and say whether any of `documents` was repaired. After a failure, the fast path resumes."""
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
        return records, mended

    def _decode_odd(self, values: Spans, documents: list[bytes | None], row: int, dropped: Dropped) -> Any:
        """Retry a record with its lone surrogates replaced by U+FFFD. If it still fails, record why in `dropped`."""
        document, size = documents[row], values.ends[row] - values.starts[row]
        if document is None:
            message = f"the record is too large: {size:,} bytes, and the limit is {self._limit:,}"
            dropped[row] = Reject("TooLarge", message) if size else None
            return self.fields.nothing
        documents[row] = document = without_lone_surrogates(document)
        try:
            return self.fields.decode(document)
        except _UNDECODABLE as error:
            dropped[row] = diagnose(values.item(row) or b"", document, error)
            return self.fields.nothing

    def _column(self, name: str, records: list[Any], dropped: Dropped, guessed: bool) -> list[str | None]:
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
            if value is UNSET and name == "text":
                remedy = "if it is elsewhere, say so with --field text=PATH"
                dropped.setdefault(row, Reject("MissingText", f"the text is missing: no field {source!r}; {remedy}"))
            elif name not in ("text", URL) and type(value) in (int, float):
                column[row] = as_text(value)
            elif not (value is UNSET or name == URL or guessed):  # an odd link costs only itself
                wanted = "a string" if name == "text" else "a string or a number"
                message = f"the {name} must be {wanted}, but {source!r} is {as_text(value):.60}"
                dropped.setdefault(row, Reject("BadTimestamp" if name == "timestamp" else "BadField", message))
        return column


def without_lone_surrogates(document: bytes) -> bytes:
    return _ESCAPES.sub(lambda found: rb"\ufffd" if found[1] else found[0], document)


def _tidied(threads: Spans) -> Spans:
    """Without spaces around them, and with their accents composed, so that one thread has one name."""
    if not _any_untidy(threads):
        return threads
    names = threads.strings()
    tidy = {name: name and unicodedata.normalize("NFC", name).strip() for name in set(names)}
    return threads if all(old == new for old, new in tidy.items()) else Spans.of([tidy[name] for name in names])


def _short(names: Spans) -> Spans:
    """With null for those that are too long."""
    long = names.ends - names.starts > MAX_NAME_BYTES
    return Spans(names.data, np.where(long, -1, names.starts), np.where(long, -1, names.ends))


def _check_utf8(documents: list[bytes | None], spans: Spans, dropped: Dropped) -> None:
    """Reject documents that are not valid UTF-8. The JSON decoder checks only the strings that it keeps."""
    rows = _not_ascii(spans)
    try:
        if len(rows):
            spans.take(rows).strings()
    except (UnicodeDecodeError, msgspec.DecodeError):
        for row in rows.tolist():
            try:
                (documents[row] or b"").decode()
            except UnicodeDecodeError as error:
                dropped.setdefault(row, diagnose(b"", documents[row] or b"", error))


def _out_of_bounds_cause(comments: Comments, row: int, stamps: Spans, in_file: bool) -> Reject:
    if comments.times[row] == UNREADABLE:
        stamp = (stamps.item(row) or b"").decode()
        forms = "RFC 3339, or epoch seconds, milliseconds or microseconds" + ", or --time-format" * in_file
        return Reject("BadTimestamp", f"the timestamp {stamp!r:.60} cannot be read: use {forms}")
    name = "id" if len(comments.ids.item(row) or b"") > MAX_NAME_BYTES else "thread"
    return Reject("TooLarge", f"the {name} is too long: the limit is {MAX_NAME_BYTES:,} bytes")


@kernel
def _unframe(values: Spans, limit: int) -> tuple[Ints, Ints, bool]:
    """Skip a schema registry's five-byte prefix or a byte order mark. A value over the limit becomes null.

    Returns the new starts and ends, and whether any differs.
    """
    data, starts, ends, changed = values.data, values.starts.copy(), values.ends.copy(), False
    for row in range(len(starts)):
        start, size = starts[row], ends[row] - starts[row]
        if size > limit:
            starts[row] = ends[row] = -1
        elif size > 5 and data[start] == 0:
            starts[row] += 5
        elif size > 3 and data[start] == 0xEF and data[start + 1] == 0xBB and data[start + 2] == 0xBF:
            starts[row] += 3
        changed |= starts[row] != start
    return starts, ends, changed


@kernel
def _out_of_bounds(ids: Spans, threads: Spans, times: Ints) -> Ints:
    rows, count = np.empty(len(times), np.int64), 0
    for row in range(len(times)):
        longest = max(ids.ends[row] - ids.starts[row], threads.ends[row] - threads.starts[row])
        if longest > MAX_NAME_BYTES or times[row] == UNREADABLE:
            rows[count] = row
            count += 1
    return rows[:count]


@helper
def _is_ascii(data: Bytes, start: int, size: int) -> bool:
    bits = np.uint8(0)
    for i in range(size):
        bits = np.uint8(bits | data[np.uint64(start + i)])
    return bool(bits < 0x80)


@kernel
def _not_ascii(column: Spans) -> Ints:
    rows, count = np.empty(len(column.starts), np.int64), 0
    for row in range(len(rows)):
        rows[count] = row
        count += not _is_ascii(column.data, column.starts[row], column.ends[row] - column.starts[row])
    return rows[:count]


@kernel
def _any_untidy(column: Spans) -> bool:
    """Whether an item is not ASCII, or has white space at either end."""
    for row in range(len(column.starts)):
        start, end = column.starts[row], column.ends[row]
        if start < end and (
            min(column.data[start], column.data[end - 1]) <= 0x20 or not _is_ascii(column.data, start, end - start)
        ):
            return True
    return False


@kernel
def _with_default_ids(ids: Spans, origin: Bytes, positions: Ints) -> tuple[Bytes, Ints, Ints]:
    room = 0
    for row in range(len(positions)):
        room += ids.ends[row] - ids.starts[row] or len(origin) + 20
    out, bounds = np.empty(room, np.uint8), np.zeros(len(positions) + 1, np.int64)
    for row in range(len(positions)):
        if ids.ends[row] > ids.starts[row]:
            bounds[row + 1] = copy(out, bounds[row], ids.data, ids.starts[row], ids.ends[row])
        else:
            bounds[row + 1] = put_integer(out, put(out, bounds[row], origin), positions[row])
    return out, bounds[:-1], bounds[1:]
