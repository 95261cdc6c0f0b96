"""The interface of every kind of model. The agents, `score`, `Analyzer`, `evaluate` and the reports use nothing else."""

import re
from abc import ABC, abstractmethod
from typing import NamedTuple, Self

import numpy as np
from numpy.typing import NDArray

from pipeline.classifier.cleanup import clean
from pipeline.columnar.spans import Floats, Spans

GENERAL, FAST = BUNDLED_MODELS = "general", "fast"
MAX_NAME_LENGTH = 64  # of a model


class Scores(NamedTuple):
    """Arrays with an item for each text. Where `known` is false, `negative` is 0.5 and `neutral` is 0."""

    negative: NDArray[np.float32]  # confidence that the text is negative rather than positive
    neutral: NDArray[np.float32]  # confidence that it states no opinion; above 0.5, that is its label
    known: NDArray[np.bool_]  # false for a null, blank or unreadable text

    @classmethod
    def from_log_odds(cls, log_odds: NDArray[np.float64], known: NDArray[np.bool_]) -> Self:
        """`log_odds` has a row for each known text, with those of `negative` and of `neutral`."""
        scores = np.zeros((2, len(known)), np.float32)
        scores[0] = 0.5
        scores[:, known] = 0.5 + 0.5 * np.tanh(log_odds.T / 2)  # the logistic function, without overflow
        return cls(scores[0], scores[1], known)

    def logits(self) -> NDArray[np.float64]:
        """The inverse of `log_odds_of`, for the known texts."""
        shares = np.stack([self.negative, self.neutral]).astype(np.float64)[:, self.known].clip(1e-6, 1 - 1e-6)
        negative, neutral = np.log(shares / (1 - shares))
        return np.column_stack([negative / 2, neutral + abs(negative) / 2, -negative / 2])


def log_odds_of(logits: NDArray[np.float64]) -> NDArray[np.float64]:
    """From rows of logits for negative, neutral and positive: the log-odds of `negative` and of `neutral`.

    Neutral is weighed against the likelier side, so that the label which follows is the likeliest of the three.
    """
    negative, neutral, positive = logits.T
    return np.column_stack([negative - positive, neutral - np.maximum(negative, positive)])


def plain_title(title: str) -> str:
    """A title reduced to the characters and length that a model's name allows."""
    return re.sub(r"[^A-Za-z0-9._-]+", "-", title).strip("-")[: MAX_NAME_LENGTH - 5] or "model"


class Model(ABC):
    """Scores texts. It does not change once loaded, and may be shared between threads."""

    name: str  # a title, and four hex digits of the weights' checksum
    step: int | None = None  # set by slow models: the batch size that takes a thread about 0.25 s

    def score(self, texts: Spans) -> Scores:
        """Each text's scores, from that text alone. Blocks, but releases the GIL for most of the time."""
        return self.score_clean(clean(texts))

    def score_and_embed(self, texts: Spans) -> tuple[Scores, Floats]:
        """`score_clean`, and a vector for each known text. It is empty for a model that has none."""
        scores = self.score_clean(texts)
        return scores, np.empty((scores.known.sum(), 0), np.float32)

    @abstractmethod
    def score_clean(self, texts: Spans) -> Scores:
        """The same, for texts that `cleanup.clean` has returned."""
