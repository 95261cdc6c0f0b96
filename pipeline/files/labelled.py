"""Reads the labels of comments."""

import re
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import Any

import msgspec
from msgspec import UNSET

from pipeline.classifier.examples import LabelledText, TrueLabel
from pipeline.errors import InputError, SettingsError
from pipeline.files.reading import Source, open_source
from pipeline.files.scoring import OnDropped
from pipeline.intake.comments import Batch, Dropped, Intake
from pipeline.intake.fields import LABEL_FIELDS, Fields, as_text
from pipeline.intake.rejects import Reject
from pipeline.settings import Settings

_LABELS: dict[str, TrueLabel | None] = {
    **dict.fromkeys(("negative", "neg", "-1", "-"), "negative"),
    **dict.fromkeys(("neutral", "neu", "neut", "0", "="), "neutral"),
    **dict.fromkeys(("positive", "pos", "1", "+1", "+"), "positive"),
    **dict.fromkeys(("mixed", "skip"), None),
}
PICKED, AT_RANDOM = (
    "picked",
    "random",
)  # the column of a review sheet that says why a row is there, and one of its values
_RANDOM = msgspec.Raw(msgspec.json.encode(AT_RANDOM))


class Labels:
    """Finds a row's `label`, or else its `stars` out of five, where `--field` says that they are."""

    def __init__(self, settings: Settings, required: bool) -> None:
        self.fields, self._required = Fields(settings.field, (), LABEL_FIELDS), required
        self._mapped = _parse_map(settings.label_map)
        self._numbers: set[str] = set()  # those seen as labels, but not mapped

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
            if (name := _name(written)) in self._mapped:
                return self._mapped[name]
            if name.lstrip("-").isdecimal() and len(self._numbers) < 12:
                self._numbers.add(name[:10])
            if name not in _LABELS:
                raise ValueError(
                    f"the label {written[:40]!r} is not negative, neutral or positive: say what it means with --label-map"
                )
            return None if _LABELS[name] == "neutral" and number == 3 else _LABELS[name]
        if number is None:
            return None
        if not 0 <= number <= 5:
            raise ValueError(f"`stars` must be from 0 to 5, not {_written(stars):.40}")
        return "negative" if number <= 2 else "positive" if number >= 4 else None

    def check_numbers(self, whole: bool = True) -> None:
        """Raises InputError unless the labels that are numbers can only be -1, 0 and 1. `whole`: every row has been read."""
        if self._numbers - {"-1", "0", "1"} or (whole and "0" in self._numbers and "-1" not in self._numbers):
            numbers = sorted(self._numbers, key=float)
            meanings = {2: ["negative", "positive"], 3: ["negative", "neutral", "positive"]}.get(len(numbers), [])
            example = ",".join(f"{number}={meaning}" for number, meaning in zip(numbers, meanings, strict=False))
            remedy = f"--label-map {example}" if example else "--label-map, or --field stars=COLUMN if they are stars"
            raise InputError(f"the labels {', '.join(numbers)} could mean several things: add {remedy}")


def _name(label: str) -> str:
    return re.sub(r"(?<=\d)[.,]0+$", "", label.strip().lstrip("'").casefold().replace("−", "-"))


def _parse_map(settings: Iterable[str]) -> dict[str, TrueLabel | None]:
    pairs = [pair.rpartition("=") for setting in settings for pair in setting.split(",")]
    if wrong := ["".join(pair) for pair in pairs if not pair[0].strip() or _name(pair[2]) not in _LABELS]:
        raise SettingsError(f"--label-map {wrong[0]!r} must be LABEL=negative, neutral, positive or skip")
    return {_name(label): _LABELS[_name(meaning)] for label, _, meaning in pairs}


def _written(value: Any) -> str:
    return "" if value is UNSET or value is None else as_text(value).strip()


def _stars(text: str) -> float | None:
    try:
        return float(text.replace(",", ".")) if text else None
    except ValueError:
        return float("nan")


def examples_in(source: Source, on_dropped: OnDropped) -> Iterator[LabelledText]:
    """The rows that can be learnt from. Their times are not needed, and so are not read."""
    source.check_labels()
    settings = source.settings.carrying_all()
    intake, labels = Intake(settings, timed=False), Labels(settings, required=True)
    for batch in source.batches():
        comments, dropped = intake.read(batch)
        examples = []
        columns = comments.texts.strings(), comments.threads.strings(), comments.carried.items()
        for row, text, thread, document in zip(comments.rows.tolist(), *columns, strict=True):
            try:
                if (label := labels.of(document or b"")) and text:
                    examples.append(LabelledText(text, label, thread or None, at_random=_is_random(document or b"")))
            except ValueError as error:
                dropped[row] = Reject("BadField", str(error))
        labels.check_numbers(whole=False)
        on_dropped(batch, dropped)
        yield from examples
    labels.check_numbers()


def _is_random(document: bytes) -> bool:
    return (
        AT_RANDOM.encode() in document
        and msgspec.json.decode(document, type=dict[str, msgspec.Raw]).get(PICKED) == _RANDOM
    )


def read_examples(path: Path) -> Iterator[LabelledText]:
    """The same, from a file that should have no bad row. Raises InputError, which names the first."""
    return examples_in(open_source(path, Settings(), labelled=True), _refuse)


def _refuse(batch: Batch, dropped: Dropped) -> None:
    for row, reject in sorted(dropped.items()):
        if reject:
            raise InputError(f"{batch.origin} row {batch.positions[row]}: {reject.message}")
