"""Passages: parsed sentences with their clues, clauses and sentiment scores, which the aspect classifiers take as input."""

import itertools
from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple, Self

import numpy as np
from numpy.typing import NDArray

from pipeline.aspects.clues import Clue, clauses, find_clues
from pipeline.aspects.parsing import Sentence
from pipeline.aspects.review import Review
from pipeline.classifier.loading import load_model
from pipeline.classifier.model import FAST, GENERAL, Model
from pipeline.columnar.spans import Spans


class Scorers(NamedTuple):
    """The sentiment models whose scores are features of an aspect model."""

    sentences: Model
    ngrams: Model  # for clauses, windows and whole reviews, which are too many for a slow model

    @classmethod
    def load(cls, sentences: str = GENERAL) -> Self:
        ngrams = load_model(FAST)
        return cls(ngrams if sentences == FAST else load_model(sentences), ngrams)


@dataclass(slots=True)
class Passage:
    """`ngrams` are the n-gram classifier's log-odds of "positive": of the sentence, then of each clause.

    `polarity` and `neutrality` are the sentence model's log-odds of "positive" and of "neutral".
    """

    sentence: Sentence
    review: Review
    clues: list[Clue]
    clauses: list[range]
    ngrams: list[float]
    before: "Neighbour | None" = None
    after: "Neighbour | None" = None
    review_ngram: float = 0.0
    polarity: float = 0.0
    neutrality: float = 0.0


@dataclass(slots=True)
class Neighbour:
    """The features that a sentence contributes to the previous sentence and the next."""

    strong: int
    weak: int
    value: float
    ngram: float


def _logits(confidences: NDArray[np.float32]) -> list[float]:
    shares = np.clip(confidences.astype(np.float64), 0.002, 0.998)
    return list(np.log(shares / (1 - shares)).tolist())


def log_odds(ngrams: Model, texts: Sequence[str | None]) -> list[float]:
    return _logits(1 - ngrams.score(Spans.of(texts)).negative)


def passages(sentences: Sequence[tuple[Review, Sentence]], scorers: Scorers) -> list[Passage]:
    """A passage for each sentence. A review's sentences must be adjacent, and share one `Review` object."""
    made, texts, ngrams = [], [], scorers.ngrams
    for review, sentence in sentences:
        clues = find_clues(sentence)
        made.append(Passage(sentence, review, clues, clauses(sentence, clues), []))
        texts += [sentence.text, *(sentence.slice(clause.start, clause.stop) for clause in made[-1].clauses)]
    scores = iter(log_odds(ngrams, texts))
    negative, neutral, _ = scorers.sentences.score(Spans.of([sentence.text for _, sentence in sentences]))
    for passage, polarity, neutrality in zip(made, _logits(1 - negative), _logits(neutral), strict=True):
        passage.polarity, passage.neutrality = polarity, neutrality
        passage.ngrams = list(itertools.islice(scores, 1 + len(passage.clauses)))
    reviews = [list(own) for _, own in itertools.groupby(made, lambda passage: id(passage.review))]
    for own, whole in zip(reviews, log_odds(ngrams, [own[0].review.text for own in reviews]), strict=True):
        shown = [None, *map(_shown, own), None]
        for passage, before, after in zip(own, shown, shown[2:], strict=False):
            passage.before, passage.after, passage.review_ngram = before, after, whole
    return made


def _shown(passage: Passage) -> Neighbour:
    strong = sum(clue.prior.strong for clue in passage.clues)
    return Neighbour(strong, len(passage.clues) - strong, sum(clue.value for clue in passage.clues), passage.ngrams[0])
