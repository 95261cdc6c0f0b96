"""Arrow columns -> a JSON object for each row."""

import contextlib
from collections.abc import Sequence
from typing import Any

import msgspec
import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from pipeline.columnar.byte_ops import copy, put_string
from pipeline.columnar.compiled import kernel
from pipeline.columnar.spans import Bytes, Ints, Spans, read_only

_NULL = read_only(b"null")
_STRINGS = (pa.string(), pa.large_string(), pa.string_view(), pa.binary(), pa.large_binary(), pa.binary_view())
_NO_FORM = (pa.ArrowException, ValueError, OverflowError, LookupError, TypeError)
_encode = msgspec.json.Encoder(enc_hook=str, decimal_format="string").encode


def json_rows(names: Sequence[str], columns: Sequence[Any]) -> Spans:
    """The columns are Arrow arrays of one length. What JSON has no type for becomes a string."""
    keys = Spans.of([b"," + _encode(name) + b":" for name in names])
    cells = [_cells(column) for column in columns]
    shifts = np.cumsum([0, *(len(spans.data) for spans, _ in cells)])
    starts, ends = (
        np.stack([np.where(spans.starts < 0, -1, spans[side] + shifts[n]) for n, (spans, _) in enumerate(cells)])
        for side in (1, 2)
    )
    data = read_only(np.concatenate([spans.data for spans, _ in cells]))
    out, cuts = _join(keys, data, starts, ends, np.array([quoted for _, quoted in cells]))
    return Spans(read_only(out), cuts[:-1], cuts[1:])


def _cells(column: Any) -> tuple[Spans, bool]:
    """Each value's text, and whether it is a string that must still be quoted rather than JSON."""
    if pa.types.is_dictionary(column.type):
        column = column.dictionary_decode()
    kind = column.type
    if pa.types.is_integer(kind) or pa.types.is_boolean(kind):
        return _spans(column.cast(pa.large_string())), False
    if pa.types.is_timestamp(kind):
        return _spans(_time_texts(column)), True
    if pa.types.is_decimal(kind) or kind in _STRINGS:
        with contextlib.suppress(pa.ArrowException):
            return _spans(column.cast(pa.large_string())), True  # some writers store strings as bytes
    return Spans.of([_encode(_as_text(value) if kind in _STRINGS else value) for value in _values(column)]), False


def _as_text(value: bytes | None) -> str | bytes | None:
    """Bytes that are not UTF-8 stay bytes, and become base64."""
    try:
        return value and value.decode()
    except UnicodeDecodeError:
        return value


def _values(column: Any) -> list[Any]:
    """Python's values. One that Python has no form for, such as a nanosecond or the year 30000, is Arrow's text or null."""
    with contextlib.suppress(*_NO_FORM):
        return list(column.to_pylist(maps_as_pydicts="lossy"))
    with contextlib.suppress(*_NO_FORM):
        column = column.cast(_with_texts(column.type))
    return list(map(_value, column))


def _value(scalar: Any) -> Any:
    try:
        return scalar.as_py(maps_as_pydicts="lossy")
    except _NO_FORM:
        return None


def _with_texts(kind: Any) -> Any:
    """The type with strings in place of times, at any depth."""
    if pa.types.is_struct(kind):
        return pa.struct([field.with_type(_with_texts(field.type)) for field in kind])
    if pa.types.is_map(kind):
        return pa.map_(_with_texts(kind.key_type), _with_texts(kind.item_type))
    if pa.types.is_nested(kind):
        return pa.large_list(_with_texts(kind.value_type))
    return pa.string() if pa.types.is_temporal(kind) else kind


def _time_texts(column: Any) -> Any:
    """`2027-01-02 12:00:00`, with a fraction only where there is one; or, with a zone, RFC 3339 in UTC."""
    texts = column.view(pa.timestamp(column.type.unit)).cast(pa.large_string())
    if column.type.unit != "s":
        texts = pc.replace_substring_regex(texts, r"\.0+$|(\.\d{3})0+$|(\.\d{6})0+$", r"\1\2")
    return pc.replace_substring_regex(texts, "(.*) (.*)", r"\1T\2+00:00") if column.type.tz else texts


def _spans(strings: Any) -> Spans:
    _, offsets, data = strings.buffers()
    cuts = np.frombuffer(offsets, np.int64)[strings.offset : strings.offset + len(strings) + 1]
    starts, ends = cuts[:-1] - cuts[0], cuts[1:] - cuts[0]
    if strings.null_count:
        nulls = strings.is_null().to_numpy(zero_copy_only=False)
        starts[nulls] = ends[nulls] = -1
    return Spans(read_only(data or b"")[cuts[0] : cuts[-1]], starts, ends)


@kernel
def _join(keys: Spans, data: Bytes, starts: Ints, ends: Ints, quoted: Bytes) -> tuple[Bytes, Ints]:
    """`starts` and `ends` are by column and row, and -1 for a null. Each key has a comma before it."""
    width, height = starts.shape
    out = np.empty(6 * len(data) + height * (len(keys.data) + len(_NULL) * width + 1), np.uint8)
    cuts, at = np.zeros(height + 1, np.int64), 0
    for row in range(height):
        for column in range(width):
            at = copy(out, at, keys.data, keys.starts[column], keys.ends[column])
            start, end = starts[column, row], ends[column, row]
            if start < 0:
                at = copy(out, at, _NULL, 0, len(_NULL))
            else:
                at = put_string(out, at, data, start, end) if quoted[column] else copy(out, at, data, start, end)
        out[cuts[row]], out[at], at = 0x7B, 0x7D, at + 1
        cuts[row + 1] = at
    return out[:at], cuts
