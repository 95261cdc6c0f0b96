"""Converts the Python API's inputs (strings, dicts or a data frame) and keyword arguments."""

import json
import os
from collections.abc import Iterable, Mapping
from typing import Any, Protocol

import msgspec
import numpy as np

from pipeline.columnar.spans import Spans
from pipeline.errors import InputError
from pipeline.intake.comments import Batch, Dropped
from pipeline.intake.fields import paths_in
from pipeline.intake.times import NO_TIME
from pipeline.settings import Settings, settings_from


class Frame(Protocol):
    """A data frame of pandas, polars or PyArrow."""

    @property
    def columns(self) -> Any: ...


Inputs = str | Mapping[str, Any] | Iterable[str | Mapping[str, Any] | None] | Frame


def settings_of(arguments: Mapping[str, Any]) -> Settings:
    return settings_from({name: os.fspath(v) if isinstance(v, os.PathLike) else v for name, v in arguments.items()})


def records_of(given: Inputs, text_source: str) -> list[Any]:
    """A record for each comment. A bare text is put where `text_source` looks first."""
    if isinstance(given, str | Mapping):
        given = [given]
    elif hasattr(given, "columns"):
        import narwhals

        frame: Any = given
        return list(narwhals.from_native(frame, eager_only=True).rows(named=True))
    records: list[Any] = list(given)
    if set(map(type, records)) <= {dict}:
        return records
    key = paths_in(text_source)[0]
    return [dict(each) if isinstance(each, Mapping) else {key: each} for each in records]


def _plain(value: Any) -> Any:
    """Convert a NumPy or pandas scalar to a value that JSON can hold."""
    if type(value).__name__ in ("NAType", "NaTType"):
        return None
    if isinstance(value, np.datetime64):
        return None if np.isnat(value) else str(value)
    for method in ("isoformat", "tolist"):
        if hasattr(value, method):
            return getattr(value, method)()
    raise TypeError(f"a {type(value).__name__} cannot be written as JSON")


_encode = msgspec.json.Encoder(enc_hook=_plain).encode


def json_batch(records: list[Any], index: int, seen: int) -> Batch:
    """Encode records as a batch. `index` is the first one's position in its call, and `seen` counts those of earlier calls."""
    try:
        documents: list[bytes | None] = list(map(_encode, records))
    except (TypeError, UnicodeEncodeError):
        documents = [_encode_odd(record, number) for number, record in enumerate(records, index)]
    positions = np.arange(len(records)) + seen + index + 1
    return Batch(Spans.of(documents), "", positions, np.full(len(records), NO_TIME), documents=documents)


def _encode_odd(record: Any, index: int) -> bytes:
    try:
        try:
            return _encode(record)
        except UnicodeEncodeError:  # a lone surrogate: once it is escaped, the intake repairs it
            return json.dumps(record, default=_plain).encode()
    except TypeError as error:
        raise InputError(f"the comment at index {index}: {error}") from None


def raise_first_reject(dropped: Dropped, index: int) -> None:
    for row, reject in sorted(dropped.items()):
        if reject:
            raise InputError(f"the comment at index {index + row}: {reject.message}")
