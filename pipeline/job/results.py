"""Writes results as JSON, straight from columns. Every interface gets its results from here.

The layout is derived from `messages.Result`: a field's type chooses how it is written, and its `source` says where
its value is. To add a field, declare it there and give it a column in `context/events.py`.
"""

import types
import typing
from typing import Any, NamedTuple

import msgspec
import numpy as np

from pipeline.classifier.labels import LABELS
from pipeline.classifier.model import MAX_NAME_LENGTH
from pipeline.columnar.byte_ops import copy, put, put_integer, put_string
from pipeline.columnar.compiled import helper, kernel, memcpy
from pipeline.columnar.spans import Bytes, Ints, Spans, read_only
from pipeline.context.events import EVENT, NO_SCORE, PARTS, VERDICT, Scored, StructArray, find_parts, text_size
from pipeline.intake.times import NO_TIME
from pipeline.messages import VERSION, Result

_INTEGER, _SCORE, _LABEL, _STRING, _NULLABLE_STRING, _ITEMS, _DOCUMENT, _VERSION, _MODEL = range(9)
# The most bytes that each kind of value takes, apart from the text that it copies.
_VALUE_BYTES = (20, 6, 2 + max(map(len, LABELS)), 2, 4, 2, 0, 1, 2 + MAX_NAME_LENGTH)
_KEY_BYTES = 32  # each key is padded to this, since a copy of a fixed size needs no call
_EVENT_BYTES, _VERDICT_BYTES, _PART_COUNT = EVENT.itemsize, VERDICT.itemsize, len(PARTS)
_NULL, _END = read_only(b"null"), read_only(b"}\n")
_LABELS = read_only("".join(f'"{label}"' for label in LABELS).encode())
_LABEL_STARTS = np.cumsum([0, *(len(label) + 2 for label in LABELS)])


class ResultField(NamedTuple):
    name: str
    type: Any  # without its annotations, and without None
    nullable: bool
    source: str  # `event.NAME`, `verdict.NAME`, `text.PART`, `model` or `version`


def _declared(field: msgspec.structs.FieldInfo) -> ResultField:
    kind, source = field.type.__origin__, field.type.__metadata__[-1].extra["source"]
    nullable = typing.get_origin(kind) in (typing.Union, types.UnionType)
    kind = typing.get_args(kind)[0] if nullable else kind
    kind = kind.__origin__ if typing.get_origin(kind) is typing.Annotated else kind
    kind = type(typing.get_args(kind)[0]) if typing.get_origin(kind) is typing.Literal else kind
    return ResultField(field.name, typing.get_origin(kind) or kind, nullable, source)


RESULT_FIELDS = [_declared(field) for field in msgspec.structs.fields(Result)]


def _encoder(field: ResultField) -> tuple[int, int]:
    """How the kernel writes a field, and the index of its value in the kernel's view of that kind."""
    struct, _, column = field.source.partition(".")
    if struct == "text":
        kinds = {str: _NULLABLE_STRING if field.nullable else _STRING, list: _ITEMS, dict: _DOCUMENT}
        return kinds[field.type], PARTS.index(column)
    if not column:
        return {"version": _VERSION, "model": _MODEL}[struct], 0
    layout, start = {"event": (EVENT, 0), "verdict": (VERDICT, _EVENT_BYTES)}[struct]
    kind, stored_as = {int: (_INTEGER, "<i8"), float: (_SCORE, "<u2"), str: (_LABEL, "u1")}[field.type]
    dtype, offset, *_ = typing.cast(Any, layout).fields[column]
    assert dtype == stored_as, f"{field.source} must be stored as {stored_as}"
    return kind, (start + offset) // dtype.itemsize


_KEY_TEXTS = [f'{"," if number else "{"}"{field.name}":'.encode() for number, field in enumerate(RESULT_FIELDS)]
_KEYS = read_only(b"".join(key.ljust(_KEY_BYTES) for key in _KEY_TEXTS))
_PLAN = np.array([(len(key), *_encoder(field)) for key, field in zip(_KEY_TEXTS, RESULT_FIELDS, strict=True)])
FRAME_BYTES = int(sum(size + _VALUE_BYTES[kind] for size, kind, _ in _PLAN)) + len(_END)  # all but the copied text


class Results(NamedTuple):
    """`values.data` is JSON Lines as it stands. A key is the context, else the id."""

    keys: Spans
    values: Spans


def encode_results(scored: Scored, verdicts: StructArray) -> Results:
    """A result for each primary entry."""
    structs = scored.events.view(np.uint8), verdicts.view(np.uint8)
    model = read_only(scored.model.encode())
    data, bounds = _encode(scored.events, scored.texts, scored.data, *structs, model)
    return Results(Spans(scored.data, bounds[0], bounds[1]), Spans(read_only(data), bounds[2], bounds[3]))


@helper
def _put_score(out: Bytes, at: int, score: int) -> int:
    rest = np.uint64(score)
    for i in range(at + 5, at + 1, -1):
        out[np.uint64(i)] = np.uint64(0x30) + rest % np.uint64(10)
        rest //= np.uint64(10)
    out[at], out[at + 1] = np.uint64(0x30) + rest, 0x2E
    return at + 6


@helper
def _put_on_one_line(out: Bytes, at: int, data: Bytes, start: int, size: int) -> int:
    """Copy JSON with its line breaks as spaces: in valid JSON they can only be white space."""
    for i in range(size):
        byte = data[np.uint64(start + i)]
        out[np.uint64(at + i)] = max(byte, np.uint8(0x20))
    return at + size


@helper
def _put_text(out: Bytes, at: int, kind: int, data: Bytes, start: int, end: int) -> int:
    if kind == _DOCUMENT:
        return _put_on_one_line(out, at, data, start, end - start)
    if kind == _ITEMS:
        out[at], out[at + 1 + end - start] = 0x5B, 0x5D
        return copy(out, at + 1, data, start, end) + 1
    return put(out, at, _NULL) if kind == _NULLABLE_STRING and start == end else put_string(out, at, data, start, end)


@kernel
def _encode(
    events: StructArray, texts: StructArray, data: Bytes, raw_events: Bytes, raw_verdicts: Bytes, model: Bytes
) -> tuple[Bytes, Ints]:
    """The JSON Lines; and the start and end of each result's key in `data`, and of its line."""
    count, room = 0, _KEY_BYTES
    for entry in range(len(events)):
        if events[entry].is_primary:  # an escape makes six bytes of one
            count += 1
            room += FRAME_BYTES + text_size(texts[entry]) + 5 * (np.int64(texts[entry].context) + texts[entry].id)
    out, bounds = np.empty(room, np.uint8), np.empty((4, count), np.int64)
    labels, starts = np.empty(_EVENT_BYTES + _VERDICT_BYTES, np.uint8), np.empty(_PART_COUNT + 1, np.int64)
    scores, integers = labels.view(np.uint16), labels.view(np.int64)  # three views of an entry's event and verdict
    at, row = 0, 0
    for entry in range(len(events)):
        if not events[entry].is_primary:
            continue
        memcpy(labels, 0, raw_events, entry * _EVENT_BYTES, _EVENT_BYTES)
        memcpy(labels, _EVENT_BYTES, raw_verdicts, entry * _VERDICT_BYTES, _VERDICT_BYTES)
        find_parts(texts[entry], starts)
        bounds[0, row], bounds[1, row], bounds[2, row] = starts[0], starts[1 if texts[entry].context else 2], at
        for field in range(len(_PLAN)):
            memcpy(out, at, _KEYS, field * _KEY_BYTES, _KEY_BYTES)
            at, kind, index = at + _PLAN[field, 0], _PLAN[field, 1], _PLAN[field, 2]
            if kind == _INTEGER:
                at = put(out, at, _NULL) if integers[index] == NO_TIME else put_integer(out, at, integers[index])
            elif kind == _SCORE:
                at = put(out, at, _NULL) if scores[index] == NO_SCORE else _put_score(out, at, scores[index])
            elif kind == _LABEL:
                at = copy(out, at, _LABELS, _LABEL_STARTS[labels[index]], _LABEL_STARTS[labels[index] + 1])
            elif kind == _VERSION:
                at = put_integer(out, at, VERSION)
            elif kind == _MODEL:  # its name needs no escapes
                out[at], out[at + 1 + len(model)] = 0x22, 0x22
                at = put(out, at + 1, model) + 1
            else:
                at = _put_text(out, at, kind, data, starts[index], starts[index + 1])
        at = put(out, at, _END)
        bounds[3, row] = at - 1
        row += 1
    return out[:at], bounds
