"""Adapting a trained model with a few hundred labels. The same model and examples always give the same result."""

from collections.abc import Callable, Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray
from scipy.special import expit
from sklearn.linear_model import Ridge
from sklearn.preprocessing import normalize

from pipeline.classifier.examples import LabelledText
from pipeline.classifier.ngram import scoring
from pipeline.classifier.ngram.fitting import matrix
from pipeline.classifier.ngram.model import NgramModel
from pipeline.classifier.ngram.scoring import CHECK, CHECK_BITS, MAX_SCALE, MAX_WEIGHT
from pipeline.classifier.ngram.tokens import Uint32s
from pipeline.classifier.ngram.training_set import FOLDS, TrainingSet, select
from pipeline.columnar.spans import Doubles, Spans

STIFFNESS = 1.5  # the ridge penalty that holds weights near their old values
CALIBRATION_STIFFNESS = 4.0
NEW_SCALE = 20  # the scale of a feature that the base model lacks


class Adapted(NamedTuple):
    model: NgramModel
    held_out: int  # the number of negative and positive examples that were cross-validated
    before: float  # the base model's weighted accuracy on those
    accuracy: float  # never below `before`


def adapt(
    base: NgramModel,
    examples: Sequence[LabelledText],
    title: str,
    *,
    balanced: bool = False,
    progress: Callable[[str], None] = lambda message: None,
) -> Adapted:
    """Cross-validate three ways to adapt the polarity head (not at all, recalibrated, and with new weights), and keep
    the best.

    The neutral head is recalibrated if there are neutral examples. Raises InputError if the examples are too few.
    """
    sample = select(examples, base.arrays, balanced, progress)
    polar, negative = sample.labels != "neutral", sample.labels == "negative"
    heads = base.arrays["heads"].copy()
    old = base.measure(Spans.of(sample.texts))[:, : scoring.TERMS]
    new = old.copy()
    for fold in range(FOLDS):
        progress(f"Adapting without part {fold + 1} of {FOLDS}, to test on it")
        rows = np.flatnonzero(sample.folds == fold)
        table = _corrected(base, sample, old, polar & (sample.folds != fold))
        model = NgramModel(title, {**base.arrays, "table": table})
        new[rows] = model.measure(Spans.of([sample.texts[row] for row in rows]))[:, : scoring.TERMS]

    def held_out_accuracy(terms: Doubles, recalibrate: bool) -> float:
        logits = terms @ heads[0]
        for fold in range(FOLDS if recalibrate else 0):
            held = sample.folds == fold
            rest = polar & ~held
            logits[held] = terms[held] @ _recalibrated(heads[0], terms[rest], negative[rest], sample.weights[rest])
        return float(np.average(((logits > 0) == negative)[polar], weights=sample.weights[polar]))

    before, shifted, corrected = (held_out_accuracy(*way) for way in [(old, False), (old, True), (new, True)])
    best = max(before, shifted, corrected)
    table, terms = base.arrays["table"], old
    if corrected == best:
        table, terms = _corrected(base, sample, old, polar), new
    if best in (shifted, corrected):
        heads[0] = _recalibrated(heads[0], terms[polar], negative[polar], sample.weights[polar])
    else:
        progress("Adapting did worse on held-out texts, so polarity stays as it was")
    if not polar.all() and len(heads) == 2:
        heads[1] = _recalibrated(heads[1], terms, ~polar, sample.weights)
    elif not polar.all():
        progress(f"Leaving out the neutral texts: {base.name} has no neutral head")
    return Adapted(NgramModel(title, {**base.arrays, "table": table, "heads": heads}), int(polar.sum()), before, best)


def _corrected(base: NgramModel, sample: TrainingSet, terms: Doubles, chosen: NDArray[np.bool_]) -> Uint32s:
    """A copy of the table whose polarity weights are corrected by ridge regression on the chosen rows' residuals."""
    table, step = base.arrays["table"].copy(), base.arrays["steps"][0]
    bits = len(table).bit_length() - 1
    rows = [sample.keys[row] for row in np.flatnonzero(chosen)]
    keys, counts = np.unique(np.concatenate(rows), return_counts=True)
    entries = table[keys >> (32 - bits)]
    keys = keys[np.where(entries == 0, counts > 1, (entries ^ keys) & CHECK == 0)]
    slots, first = np.unique(keys >> (32 - bits), return_index=True)
    keys = keys[first]
    if not len(keys):
        return table
    entries = np.where(table[slots] == 0, NEW_SCALE << CHECK_BITS | keys & CHECK, table[slots])

    x = matrix(rows, keys, bits)
    x.data = (entries >> CHECK_BITS & MAX_SCALE).astype(np.float64)[x.indices]
    margins = np.clip(terms[chosen, scoring.POLARITY] * step * MAX_WEIGHT, -1, 1)
    shortfall = np.where(sample.labels[chosen] == "negative", 1, -1) - margins
    change = Ridge(STIFFNESS, solver="lsqr").fit(normalize(x), shortfall, sample.weights[chosen]).coef_
    weights = np.clip(np.rint((entries >> 24).astype(np.int8) + change / step), -MAX_WEIGHT, MAX_WEIGHT)
    table[slots] = (weights.astype(np.int64) & 0xFF) << 24 | entries & 0xFFFFFF
    return table


def _recalibrated(head: Doubles, terms: Doubles, truth: NDArray[np.bool_], weights: Doubles) -> Doubles:
    """The head with a new slope and bias, regularised toward the old ones. The step size is bounded, so the fit converges."""
    x, old = np.column_stack([terms @ head, np.ones(len(terms))]), np.array([1.0, 0.0])
    inverse = np.linalg.inv(x.T * weights @ x / 4 + CALIBRATION_STIFFNESS * np.eye(2))
    fitted = old.copy()
    for _ in range(200):
        fitted -= inverse @ (x.T @ (weights * (expit(x @ fitted) - truth)) + CALIBRATION_STIFFNESS * (fitted - old))
    result: Doubles = head * fitted[0]
    result[scoring.ONE] += fitted[1]
    return result
