"""Phase 1 says whether a lexicon word is neutral where it stands, and phase 2 gives the polarity of one that is not.

Corpora label sentences, not words, so each word learns from the label of its sentence.
"""

from collections.abc import Sequence
from typing import NamedTuple, Self

import numpy as np

from pipeline.aspects.features import neutrality_features, polarity_features, sentence_features
from pipeline.aspects.linear import FeatureMatrix, Linear, balanced
from pipeline.aspects.passages import Passage
from pipeline.classifier.labels import LABELS, NEGATIVE, NEUTRAL, POSITIVE, UNKNOWN
from pipeline.columnar.spans import Doubles, Ints

CLASSES = LABELS[:UNKNOWN]


class ClueRows(NamedTuple):
    """The two phases' features for every clue of some passages. `owners` has the index of each clue's passage."""

    neutrality: FeatureMatrix
    polarity: FeatureMatrix
    owners: Ints

    @classmethod
    def of(cls, passages: Sequence[Passage], terms: Sequence[list[range]]) -> Self:
        first, second = [], []
        for passage, own in zip(passages, terms, strict=True):
            others = {clue.at: clue for clue in passage.clues}
            shared = sentence_features(passage, own) if others else []
            first += [neutrality_features(passage, clue, others) + shared for clue in passage.clues]
            second += [polarity_features(passage, clue, others, own) for clue in passage.clues]
        return cls(
            FeatureMatrix.of(first),
            FeatureMatrix.of(second),
            np.repeat(np.arange(len(passages)), [len(p.clues) for p in passages]),
        )

    def take(self, rows: Ints) -> "ClueRows":
        return ClueRows(self.neutrality.take(rows), self.polarity.take(rows), self.owners[rows])


class Phases(NamedTuple):
    neutrality: Linear
    polarity: Linear

    @classmethod
    def fit(cls, clues: ClueRows, labels: Ints, weights: Doubles) -> Self:
        """`labels` and `weights` are the passages'; a label of -1 is none."""
        label, weight = labels[clues.owners], weights[clues.owners]
        known, polar = np.flatnonzero(label >= 0), np.flatnonzero((label == POSITIVE) | (label == NEGATIVE))
        neutral = (label[known] == NEUTRAL).astype(np.int64)
        return cls(
            Linear.fit(clues.neutrality.take(known), neutral, 2, 0.05, balanced(neutral, weight[known])),
            Linear.fit(clues.polarity.take(polar), label[polar], 2, 0.2, balanced(label[polar], weight[polar])),
        )

    def judge(self, clues: ClueRows) -> Doubles:
        """For each clue, the probability that it is not neutral, and its polarity from -1 to 1."""
        polarity = self.polarity.predict(clues.polarity)
        return np.column_stack(
            [self.neutrality.predict(clues.neutrality)[:, 0], polarity[:, POSITIVE] - polarity[:, NEGATIVE]]
        )
