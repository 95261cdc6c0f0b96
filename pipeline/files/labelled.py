"""Reading labelled comments from JSON Lines, plain or gzipped."""

import codecs
import gzip
import zlib
from collections.abc import Iterator
from pathlib import Path

import msgspec

from pipeline.classifier.examples import Example, Label
from pipeline.errors import InputError

MAX_ROW_BYTES = 512 * 1024
_LABELS: dict[str, Label | None] = {"negative": "negative", "neutral": "neutral", "positive": "positive", "mixed": None}


class Row(msgspec.Struct):
    text: str | None
    label: str | msgspec.UnsetType | None = msgspec.UNSET
    stars: float | msgspec.UnsetType | None = msgspec.UNSET
    thread: str | int | float | None = None


_decode = msgspec.json.Decoder(Row, strict=False).decode


def read_examples(path: Path) -> Iterator[Example]:
    """The rows that can be learnt from. Raises InputError, which names the line.

    A row has a `text`, and a `label` or else `stars` out of five. Left out are a null text or label, `mixed`, and
    three stars without a polar label: lukewarm is not neutral.
    """
    for number, line in enumerate(_lines(path), 1):
        try:
            if len(line) > MAX_ROW_BYTES:
                raise ValueError(f"the row is longer than {MAX_ROW_BYTES // 1024} KiB")
            if not line.strip():
                continue
            row = _decode(line.removeprefix(codecs.BOM_UTF8))
            label = label_of(row)
        except UnicodeDecodeError:
            raise InputError(f"{path}, line {number}: not UTF-8") from None
        except (msgspec.DecodeError, ValueError, RecursionError) as error:
            raise InputError(f"{path}, line {number}: {error}") from None
        if label and row.text:
            yield Example(row.text, label, None if row.thread is None else str(row.thread))


def label_of(row: Row) -> Label | None:
    if row.label is msgspec.UNSET and row.stars is msgspec.UNSET:
        raise ValueError("the row has neither `label` nor `stars`")
    if isinstance(row.label, str):
        if (name := row.label.strip().lower()) not in _LABELS:
            raise ValueError(f"the label {row.label[:40]!r} is not negative, neutral or positive")
        return None if name == "neutral" and row.stars == 3 else _LABELS[name]
    if isinstance(row.stars, float):
        if not 0 <= row.stars <= 5:
            raise ValueError(f"`stars` must be from 0 to 5, not {row.stars:g}")
        return "negative" if row.stars <= 2 else "positive" if row.stars >= 4 else None
    return None


def _lines(path: Path) -> Iterator[bytes]:
    try:
        with path.open("rb") as raw:
            file = gzip.GzipFile(fileobj=raw) if raw.peek(2).startswith(b"\x1f\x8b") else raw
            while line := file.readline(MAX_ROW_BYTES + 1):
                yield line
    except (EOFError, zlib.error, gzip.BadGzipFile):
        raise InputError(f"{path}: the gzip data is damaged or cut off") from None
    except OSError as error:
        raise InputError(f"{path}: {error.strerror}") from None
