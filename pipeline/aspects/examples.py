"""Labelled sentences, parsed for training or evaluation."""

import itertools
from collections.abc import Sequence
from typing import Literal, NamedTuple

import msgspec

from pipeline.aspects.parsing import Sentence, parse
from pipeline.aspects.passages import Passage, Scorers, passages
from pipeline.aspects.phases import CLASSES
from pipeline.aspects.review import Review


class LabelledTerm(msgspec.Struct):
    start: int | None = None  # null where the aspect is implicit
    end: int | None = None
    polarity: str | None = None


class LabelledSentence(msgspec.Struct):
    """A row of a training file. Neighbouring rows with one `review` are that review's sentences."""

    text: str
    label: Literal["positive", "negative", "neutral", "mixed"] | None = None
    aspects: list[LabelledTerm] | None = None  # null if terms were not annotated
    review: str | int | None = None
    stars: float | None = None
    category: str | None = None


class TrainingExample(NamedTuple):
    """A parsed sentence with its labels, which are indices into CLASSES, or -1 for none."""

    passage: Passage
    label: int
    terms: list[range] | None
    polarities: list[int]
    weight: float = 1.0


def _class(label: str | None) -> int:
    return CLASSES.index(label) if label in CLASSES else -1


def _tokens(sentence: Sentence, term: LabelledTerm) -> range:
    inside = [
        at for at, end in enumerate(sentence.ends) if (term.start or 0) < end and sentence.starts[at] < (term.end or 0)
    ]
    return range(inside[0], inside[-1] + 1) if inside else range(0)


def training_examples(rows: Sequence[LabelledSentence], scorers: Scorers) -> list[TrainingExample]:
    """An example for each row that has any text."""
    reviews: list[Review] = []
    for _, group in itertools.groupby(rows, lambda row: id(row) if row.review is None else (row.review, row.category)):
        own = list(group)
        reviews += [Review(str(len(reviews)), " ".join(row.text for row in own), own[0].stars, own[0].category)] * len(
            own
        )
    parsed = list(parse((row.text for row in rows), split=False))
    made = []
    for (number, sentence), passage in zip(
        parsed, passages([(reviews[n], s) for n, s in parsed], scorers), strict=True
    ):
        row = rows[number]
        marked = [(span, _class(term.polarity)) for term in row.aspects or () if (span := _tokens(sentence, term))]
        terms = None if row.aspects is None else [span for span, _ in marked]
        made.append(TrainingExample(passage, _class(row.label), terms, [polarity for _, polarity in marked]))
    return made
