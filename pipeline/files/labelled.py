"""Reads the labels of comments."""

from collections.abc import Iterator
from pathlib import Path
from typing import Any

import msgspec
from msgspec import UNSET

from pipeline.classifier.examples import LabelledText, TrueLabel
from pipeline.errors import InputError
from pipeline.files.reading import Source, open_source
from pipeline.files.scoring import OnDropped
from pipeline.intake.comments import Batch, Dropped, Intake
from pipeline.intake.fields import LABEL_FIELDS, Fields, as_text
from pipeline.intake.rejects import Reject
from pipeline.settings import Settings

_LABELS: dict[str, TrueLabel | None] = {
    "negative": "negative",
    "neutral": "neutral",
    "positive": "positive",
    "mixed": None,
}


class Labels:
    """Finds a row's `label`, or else its `stars` out of five, where `--field` says that they are."""

    def __init__(self, settings: Settings, required: bool) -> None:
        self.fields, self._required = Fields(settings.field, (), LABEL_FIELDS), required

    def of(self, document: bytes) -> TrueLabel | None:
        """A row's label; None if it has none, is `mixed`, or has three stars and no polar label. Raises ValueError."""
        try:
            record = [self.fields.decode(document)]
        except (msgspec.DecodeError, RecursionError) as error:
            raise ValueError(str(error)) from None
        label, stars = (self.fields.column(name, record)[0] for name in LABEL_FIELDS)
        if self._required and label is UNSET and stars is UNSET:
            raise ValueError("the row has neither `label` nor `stars`: if they are elsewhere, add --field label=COLUMN")
        written, number = _written(label), _stars(_written(stars))
        if written:
            if (name := written.lower()) not in _LABELS:
                raise ValueError(f"the label {written[:40]!r} is not negative, neutral or positive")
            return None if name == "neutral" and number == 3 else _LABELS[name]
        if number is None:
            return None
        if not 0 <= number <= 5:
            raise ValueError(f"`stars` must be from 0 to 5, not {_written(stars):.40}")
        return "negative" if number <= 2 else "positive" if number >= 4 else None


def _written(value: Any) -> str:
    return "" if value is UNSET or value is None else as_text(value).strip()


def _stars(text: str) -> float | None:
    try:
        return float(text.replace(",", ".")) if text else None
    except ValueError:
        return float("nan")


def examples_in(source: Source, on_dropped: OnDropped) -> Iterator[LabelledText]:
    """The rows that can be learnt from. Their times are not needed, and so are not read."""
    settings = msgspec.structs.replace(source.settings, carry="all")
    intake, labels = Intake(settings, timed=False), Labels(settings, required=True)
    for batch in source.batches():
        comments, dropped = intake.read(batch)
        examples = []
        columns = comments.texts.strings(), comments.threads.strings(), comments.carried.items()
        for row, text, thread, document in zip(comments.rows.tolist(), *columns, strict=True):
            try:
                if (label := labels.of(document or b"")) and text:
                    examples.append(LabelledText(text, label, thread or None))
            except ValueError as error:
                dropped[row] = Reject("BadField", str(error))
        on_dropped(batch, dropped)
        yield from examples


def read_examples(path: Path) -> Iterator[LabelledText]:
    """The same, from a file that should have no bad row. Raises InputError, which names the first."""
    return examples_in(open_source(path, Settings(), labelled=True), _refuse)


def _refuse(batch: Batch, dropped: Dropped) -> None:
    for row, reject in sorted(dropped.items()):
        if reject:
            raise InputError(f"{batch.origin} row {batch.positions[row]}: {reject.message}")
