"""Examples to a calibrated model. The same examples always give the same model."""

from collections.abc import Callable, Mapping, Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray
from sklearn.linear_model import LogisticRegression

from pipeline.classifier.examples import LabelledText, TrueLabel
from pipeline.classifier.ngram import scoring
from pipeline.classifier.ngram.alphabet import build_alphabet
from pipeline.classifier.ngram.features import FAMILIES, shifter_table
from pipeline.classifier.ngram.fitting import Hyperparameters, fit_table
from pipeline.classifier.ngram.model import NgramModel
from pipeline.classifier.ngram.training_set import FOLDS, cleaned, distinct_keys, select
from pipeline.classifier.storage import Arrays
from pipeline.columnar.spans import Doubles, Spans

DEFAULTS = Hyperparameters()
ENOUGH_HELD_OUT = 4000  # no further fold is fitted once so many examples have been held out
UNKNOWN_SHARE = 0.002  # the share of held-out texts that may come out as `unknown`
MAX_MIN_COVERAGE = 0.46

_POLARITY_TERMS = [scoring.SIZE, scoring.POLARITY, scoring.POLARITY_BY_SIZE]
_NEUTRAL_TERMS = [scoring.POLARITY, scoring.STRENGTH, scoring.FEELING, scoring.NEUTRALITY, scoring.LENGTH]


class Trained(NamedTuple):
    model: NgramModel
    held_out: int  # the number of negative and positive examples that were cross-validated
    accuracy: float  # the weighted accuracy on those


def train(
    examples: Sequence[LabelledText],
    title: str,
    *,
    hints: Sequence[LabelledText] = (),
    shifters: Mapping[str, int] | None = None,
    lexicon: Mapping[str, TrueLabel] | None = None,
    settings: Hyperparameters = DEFAULTS,
    balanced: bool = False,
    progress: Callable[[str], None] = lambda message: None,
) -> Trained:
    """Calibrate on cross-validated scores, then fit on all examples. Raises InputError if they are too few.

    `hints`, such as made-up phrases, are trained on but not calibrated on. `shifters` are as in `shifter_table`, and
    `lexicon` as in `fit_table`. `balanced` weighs the labels equally. With too few neutral examples the model has no
    neutral head.
    """
    alphabet = build_alphabet()
    families = np.array([FAMILIES if settings.triples else FAMILIES - 1], np.int64)
    reader: Arrays = {"characters": alphabet, "shifters": shifter_table(shifters or {}, alphabet), "families": families}
    tokens = {**reader, "families": np.array([1])}
    listed = {
        int(found[0]): label
        for word, label in (lexicon or {}).items()
        if len(found := distinct_keys(word, tokens)) == 1
    }

    sample = select(examples, reader, balanced, progress)
    wanted = set(sample.labels.tolist())
    hints = [hint for hint in cleaned(hints) if hint.label in wanted]
    keys = sample.keys + [distinct_keys(hint.text, reader) for hint in hints]
    labels = np.array([*sample.labels, *(hint.label for hint in hints)])
    weights = np.array([*sample.weights, *(hint.weight for hint in hints)])
    neutral_weights = np.array([*sample.neutral_weights, *(hint.weight * hint.neutral_weight for hint in hints)])

    def fit(rows: NDArray[np.intp], heads: Doubles, min_coverage: float) -> NgramModel:
        own_keys = [keys[row] for row in rows]
        table, steps = fit_table(own_keys, labels[rows], weights[rows], neutral_weights[rows], listed, settings)
        calibration = {"heads": heads, "min_coverage": np.array([min_coverage])}
        return NgramModel(title, {**reader, "table": table, "steps": steps, **calibration})

    folds = np.concatenate([sample.folds, np.full(len(hints), -1)])
    parts, held = [], np.empty(0, np.intp)
    for fold in range(FOLDS):
        if len(held) >= ENOUGH_HELD_OUT:
            break
        progress(f"Fitting without part {fold + 1} of {FOLDS}, to calibrate on it")
        rows = np.flatnonzero(folds == fold)
        model = fit(np.flatnonzero(folds != fold), np.zeros((1, scoring.TERMS)), 0.0)
        parts.append(_in_svm_units(model, model.measure(Spans.of([sample.texts[row] for row in rows]))))
        held = np.concatenate([held, rows])
    measured = np.concatenate(parts)

    polar, negative = labels[held] != "neutral", labels[held] == "negative"
    heads = [_head(measured[polar], _POLARITY_TERMS, negative[polar], weights[held][polar])]
    if "neutral" in wanted:
        heads.append(_head(measured, _NEUTRAL_TERMS, ~polar, neutral_weights[held]))
    right = (measured[:, : scoring.TERMS] @ heads[0] > 0) == negative
    min_coverage = min(MAX_MIN_COVERAGE, 0.95 * float(np.quantile(measured[:, scoring.COVERAGE], UNKNOWN_SHARE)))

    progress("Fitting on everything")
    model = fit(np.arange(len(keys)), np.array(heads), min_coverage)
    model = NgramModel(title, {**model.arrays, "heads": _in_svm_units(model, np.array(heads))})
    return Trained(model, int(polar.sum()), float(np.average(right[polar], weights=weights[held][polar])))


def _in_svm_units(model: NgramModel, terms: Doubles) -> Doubles:
    """Multiply measurements, or a head's weights, by the model's quantisation steps, so that different fits are comparable."""
    polarity, neutral = model.arrays["steps"] * scoring.MAX_WEIGHT
    terms[:, [scoring.POLARITY, scoring.POLARITY_BY_SIZE, scoring.STRENGTH, scoring.FEELING]] *= polarity
    terms[:, scoring.NEUTRALITY] *= neutral
    return terms


def _head(measured: Doubles, terms: list[int], truth: NDArray[np.bool_], weights: Doubles) -> Doubles:
    """Platt scaling on some of the terms."""
    fitted = LogisticRegression(C=10, max_iter=1000).fit(measured[:, terms], truth, weights)
    head = np.zeros(scoring.TERMS)
    head[scoring.ONE], head[terms] = fitted.intercept_[0], fitted.coef_[0]
    return head
