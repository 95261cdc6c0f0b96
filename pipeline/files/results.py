"""Reads results back, from JSON or from a table that `score` wrote, in the form that the first stage gave them."""

import re
from typing import Any, NamedTuple

import msgspec
import numpy as np

from pipeline.classifier.labels import LABELS, NEGATIVE, NEUTRAL, UNKNOWN
from pipeline.classifier.model import Scores
from pipeline.columnar.spans import Ints, Spans, read_only
from pipeline.context.events import Scored
from pipeline.context.keywords import MAX_MENTIONS
from pipeline.context.routing import Routed, route
from pipeline.errors import InputError
from pipeline.files.reading import columns
from pipeline.files.reading.batches import sample_of
from pipeline.files.tables import original_text, own_column
from pipeline.intake.comments import Batch, Comments, Dropped
from pipeline.intake.fields import Fields, as_text
from pipeline.intake.rejects import Reject
from pipeline.intake.times import NO_TIME
from pipeline.messages import MAX_NAME_BYTES, Label
from pipeline.settings import Settings

_CODES = {label: code for code, label in enumerate(LABELS)}
# A CSV file has only strings, and a spreadsheet may have made numbers of them.
_READ: dict[str, Any] = {
    "label": Label,
    "raw_label": Label,
    "id": str | float | None,
    "time_ms": int | str | None,
    "context": str | None,
    "keywords": list[str] | str | None,
    "model": str | None,
}


class StoredResults(NamedTuple):
    """A batch's results: their entries, and for each comment its corrected label and its text, if it carries one."""

    routed: Routed
    labels: Ints
    texts: Spans


class ResultReader:
    """The first batch shows where the fields are. `--field` and `--where` apply to the comment that a result carries."""

    def __init__(self, settings: Settings) -> None:
        self._settings, self.models = settings, dict[str, None]()
        self._decode: Any = None

    def read(self, batch: Batch) -> tuple[StoredResults, Dropped]:
        """Raises InputError if the first batch has no results."""
        if not self._decode:
            self._find_layout(batch)
        dropped, rows, results, comments = Dropped(), [], [], []
        for row, document in enumerate(batch.documents or batch.values.items()):
            try:
                result = self._decode(document or b"")
                result.time_ms = NO_TIME if result.time_ms in (None, "") else _time(result.time_ms)
                comments.append(self._fields.decode(result.comment if self._nested else document or b""))
                rows.append(row)
                results.append(result)
            except (ValueError, OverflowError, RecursionError) as error:
                dropped[row] = Reject("BadField", f"this is not a result: {error}")
        if unwanted := set(self._fields.unwanted(comments)):
            dropped |= dict.fromkeys(rows[number] for number in unwanted)
            kept = [number for number in range(len(rows)) if number not in unwanted]
            rows, results, comments = [rows[n] for n in kept], [results[n] for n in kept], [comments[n] for n in kept]
        return self._in_columns(np.array(rows, np.int64), results, comments), dropped

    def _find_layout(self, batch: Batch) -> None:
        sample = sample_of(batch)
        names = list(dict.fromkeys(name for row in sample for name in row))
        if "raw_label" not in names:
            raise InputError(
                f"{batch.origin.rstrip(':')} holds no results: make them with `moodvane score FILE -o OUT`"
            )
        self._nested = "v" in names and any(isinstance(row.get("comment"), dict) for row in sample)
        ours = {field: own_column(field, names) for field in (*_READ, "negative")}
        fields: list[Any] = [(name, kind) if kind is Label else (name, kind, None) for name, kind in _READ.items()]
        fields += [("comment", msgspec.Raw, msgspec.Raw(b"{}"))] * self._nested
        self._decode = msgspec.json.Decoder(msgspec.defstruct("Stored", fields, rename=ours, gc=False)).decode
        carried = [row["comment"] for row in sample if isinstance(row.get("comment"), dict)] if self._nested else sample
        theirs = [
            name
            for name in dict.fromkeys(name for row in carried for name in row)
            if self._nested or name not in ours.values()
        ]
        found = columns.find(batch.origin.rstrip(":"), theirs, columns.given(self._settings.field), ("text", "thread"))
        self._fields = Fields(
            (*(f"{name}={path}" for name, path in found.items()), *self._settings.field), self._settings.where
        )

    def _in_columns(self, rows: Ints, results: list[Any], comments: list[Any]) -> StoredResults:
        texts = [text if isinstance(text, str) else None for text in self._fields.column("text", comments)]
        text_column = Spans.of(texts if self._nested else list(map(original_text, texts)))
        threads = Spans.of(list(map(_thread, results, self._fields.column("thread", comments))))
        ids, nulls = (
            Spans.of([as_text(result.id or "")[: MAX_NAME_BYTES // 4] for result in results]),
            Spans.nulls(len(rows)),
        )
        times = np.array([result.time_ms for result in results], np.int64)
        raw = np.array([_CODES[result.raw_label] for result in results], np.int64)
        scores = Scores((raw == NEGATIVE).astype(np.float32), (raw == NEUTRAL).astype(np.float32), raw != UNKNOWN)
        numbers, mentions = dict[str, int](), np.full((len(rows), MAX_MENTIONS), -1, np.int16)
        for row, result in enumerate(results):
            if result.keywords:
                own = (result.keywords.split(", ") if isinstance(result.keywords, str) else result.keywords)[
                    :MAX_MENTIONS
                ]
                mentions[row, : len(own)] = [numbers.setdefault(name[:200], len(numbers) & 0x7FFF) for name in own]
        names, partitions = Spans.of(list(numbers)), self._settings.partitions
        keyword_first = self._settings.context == "keyword"
        own_comments = Comments(rows, text_column, ids, threads, times, nulls, nulls, text_column)
        events, parts, data, homes, owners = route(
            own_comments, times, scores, mentions, names, names, keyword_first, partitions
        )
        self.models |= dict.fromkeys(result.model for result in results if result.model)
        labels = np.array([_CODES[result.label] for result in results], np.int64)
        return StoredResults(Routed(Scored(events, parts, read_only(data), ""), homes, owners), labels, text_column)


def _time(value: int | str) -> int:
    if isinstance(value, str) and not re.fullmatch(r"-?\d+", value):
        raise ValueError(f"`time_ms` is {value[:30]!r}; a spreadsheet may have rounded it")
    return int(np.int64(value))


def _thread(result: Any, carried: Any) -> str | None:
    """A result names only the context that corrected it. If that is a keyword, the comment may still name its thread."""
    kind, _, name = (result.context or "").partition(":")
    if kind == "keyword":
        return as_text(carried)[:MAX_NAME_BYTES] if isinstance(carried, str | int | float) else None
    return name[:MAX_NAME_BYTES] if kind == "thread" else None
