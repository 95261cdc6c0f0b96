"""How well an aspect model does on labelled sentences."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from sklearn.metrics import f1_score

from pipeline.aspects.examples import TrainingExample
from pipeline.aspects.model import AspectModel
from pipeline.classifier.model import Model


class Predictions(NamedTuple):
    """(true, predicted) pairs for sentences and for labelled terms; and how many terms were labelled, found, and both."""

    sentences: list[tuple[int, int]]
    polarities: list[tuple[int, int]]
    marked: int
    found: int
    both: int

    def measures(self) -> dict[str, float | None]:
        """Each metric by name, or None if the file has no labels for it."""
        return {
            "sentence_accuracy": _accuracy(self.sentences),
            "sentence_macro_f1": float(f1_score(*np.transpose(self.sentences), average="macro"))
            if self.sentences
            else None,
            "given_term_accuracy": _accuracy(self.polarities),
            "term_f1": 2 * self.both / (self.marked + self.found) if self.marked else None,
        }


def _accuracy(pairs: list[tuple[int, int]]) -> float | None:
    return sum(truth == call for truth, call in pairs) / len(pairs) if pairs else None


def predictions(model: AspectModel, examples: Sequence[TrainingExample], ngrams: Model) -> Predictions:
    """Predict three classes, skipping mixed and unlabelled sentences. A term counts as found only with its exact bounds."""
    passages = [example.passage for example in examples]
    found = model.find_terms(passages)
    sentences = model.judge(passages, found, ngrams)[0].argmax(axis=1).tolist()
    given = model.judge(passages, [example.terms or [] for example in examples], ngrams)[1].argmax(axis=1).tolist()
    truths = [polarity for example in examples for polarity in example.polarities]
    pairs = [
        (set(example.terms), set(own))
        for example, own in zip(examples, found, strict=True)
        if example.terms is not None
    ]
    return Predictions(
        [(example.label, call) for example, call in zip(examples, sentences, strict=True) if example.label >= 0],
        [(truth, call) for truth, call in zip(truths, given, strict=True) if truth >= 0],
        sum(len(marked) for marked, _ in pairs),
        sum(len(own) for _, own in pairs),
        sum(len(marked & own) for marked, own in pairs),
    )
