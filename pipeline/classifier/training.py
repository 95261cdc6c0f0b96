"""Examples to a calibrated model. The same examples always give the same model."""

import zlib
from collections import Counter
from collections.abc import Callable, Mapping, Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray
from sklearn.linear_model import LogisticRegression

from pipeline.classifier import scoring
from pipeline.classifier.alphabet import build_alphabet
from pipeline.classifier.examples import Example
from pipeline.classifier.features import FAMILIES, shifter_table, text_keys
from pipeline.classifier.fitting import fit_table
from pipeline.classifier.model import Model
from pipeline.classifier.scoring import Doubles
from pipeline.classifier.tokens import Uint32s
from pipeline.errors import InputError
from pipeline.spans import Spans, frozen

MIN_EXAMPLES = 10  # of each label
FOLDS = 5
ENOUGH_HELD_OUT = 4000  # no further fold is fitted once so many examples have been held out
UNKNOWN_SHARE = 0.002  # of held-out texts fall short of the coverage that a known text needs
MAX_MIN_COVERAGE = 0.45

_POLARITY_TERMS = [scoring.SIZE, scoring.POLARITY, scoring.POLARITY_BY_SIZE]
_NEUTRAL_TERMS = [scoring.STRENGTH, scoring.NEUTRALITY, scoring.LENGTH]


class Trained(NamedTuple):
    model: Model
    held_out: int  # negative and positive examples that were scored by a fit without them
    accuracy: float  # on those, by their weights


def train(
    examples: Sequence[Example],
    title: str,
    *,
    hints: Sequence[Example] = (),
    shifters: Mapping[str, int] | None = None,
    triples: bool = True,
    max_bits: int = 21,
    progress: Callable[[str], None] = lambda message: None,
) -> Trained:
    """Fit on parts of the examples to calibrate on the rest, then fit on all. Raises InputError if they are too few.

    `hints`, such as a lexicon's words, are learnt from but never calibrated on. `shifters` are as in `shifter_table`.
    Without `triples` the model is a little faster, and a little worse on long texts.
    The table has at most `2 ** max_bits` slots of four bytes. Too few neutral examples give no neutral head.
    """
    alphabet = build_alphabet()
    families, table_of_shifters = FAMILIES if triples else FAMILIES - 1, shifter_table(shifters or {}, alphabet)
    reader = {**alphabet._asdict(), "shifters": table_of_shifters, "families": np.array([families], np.int64)}

    def keys_of(example: Example) -> Uint32s:
        keys = text_keys(frozen(example.text.encode()), alphabet, table_of_shifters)
        keys = np.sort(keys[: len(keys) // FAMILIES * families])
        return np.concatenate([keys[:1], keys[1:][keys[1:] != keys[:-1]]])

    readable = [(example, keys) for example in examples if len(keys := keys_of(example))]
    wanted = _usable_labels([example for example, _ in readable], progress)
    readable = [pair for pair in readable if pair[0].label in wanted]
    examples = [example for example, _ in readable]
    readable += [(hint, keys_of(hint)) for hint in hints if hint.label in wanted]
    labels = np.array([example.label for example, _ in readable])
    weights = np.array([example.weight for example, _ in readable], np.float64)

    def fit(rows: NDArray[np.intp], heads: Doubles, min_coverage: float) -> Model:
        table, steps = fit_table([readable[row][1] for row in rows], labels[rows], weights[rows], max_bits)
        calibration = {"heads": heads, "min_coverage": np.array([min_coverage])}
        return Model(title, {**reader, "table": table, "steps": steps, **calibration})

    folds = np.concatenate([_folds(examples), np.full(len(readable) - len(examples), -1)])
    parts, held = [], np.empty(0, np.intp)
    for fold in range(FOLDS):
        if len(held) >= ENOUGH_HELD_OUT:
            break
        progress(f"Fitting without part {fold + 1} of {FOLDS}, to calibrate on it")
        rows = np.flatnonzero(folds == fold)
        model = fit(np.flatnonzero(folds != fold), np.zeros((1, scoring.TERMS)), 0.0)
        parts.append(_in_svm_units(model, model.measure(Spans.of([examples[row].text for row in rows]))))
        held = np.concatenate([held, rows])
    measured = np.concatenate(parts)

    polar, negative = labels[held] != "neutral", labels[held] == "negative"
    heads = [_head(measured[polar], _POLARITY_TERMS, negative[polar], weights[held][polar])]
    if "neutral" in wanted:
        heads.append(_head(measured, _NEUTRAL_TERMS, ~polar, weights[held]))
    right = (measured[:, : scoring.TERMS] @ heads[0] > 0) == negative
    min_coverage = min(MAX_MIN_COVERAGE, 0.95 * float(np.quantile(measured[:, scoring.COVERAGE], UNKNOWN_SHARE)))

    progress("Fitting on everything")
    model = fit(np.arange(len(readable)), np.array(heads), min_coverage)
    model = Model(title, {**model.arrays, "heads": _in_svm_units(model, np.array(heads))})
    return Trained(model, int(polar.sum()), float(np.average(right[polar], weights=weights[held][polar])))


def _usable_labels(examples: Sequence[Example], progress: Callable[[str], None]) -> set[str]:
    counts = Counter(example.label for example in examples)
    if min(counts["negative"], counts["positive"]) < MIN_EXAMPLES:
        raise InputError(
            f"training needs at least {MIN_EXAMPLES} negative and {MIN_EXAMPLES} positive texts with words in them, "
            f"and has {counts['negative']:,} and {counts['positive']:,}"
        )
    if 0 < counts["neutral"] < MIN_EXAMPLES:
        progress(f"Leaving out the neutral texts: {counts['neutral']} are too few to learn from")
    return {label for label, count in counts.items() if count >= MIN_EXAMPLES}


def _folds(examples: Sequence[Example]) -> NDArray[np.int64]:
    """A fold for each example: by thread where that gives each fold a fair part of each label, else dealt in turn."""
    labels = np.array([example.label for example in examples])
    groups = [np.flatnonzero(labels == label) for label in np.unique(labels)]
    folds = np.array([zlib.crc32((example.thread or example.text).encode()) % FOLDS for example in examples])
    if any(np.bincount(folds[rows], minlength=FOLDS).min() < len(rows) / FOLDS / 3 for rows in groups):
        for rows in groups:
            folds[rows] = np.arange(len(rows)) % FOLDS
    return folds


def _in_svm_units(model: Model, terms: Doubles) -> Doubles:
    """Undo the model's own rounding steps, so that fits can be compared: in measurements, or in heads' weights."""
    polarity, neutral = model.arrays["steps"] * scoring.MAX_WEIGHT
    terms[:, [scoring.POLARITY, scoring.POLARITY_BY_SIZE, scoring.STRENGTH]] *= polarity
    terms[:, scoring.NEUTRALITY] *= neutral
    return terms


def _head(measured: Doubles, terms: list[int], truth: NDArray[np.bool_], weights: Doubles) -> Doubles:
    """Platt scaling on some of the terms."""
    fitted = LogisticRegression(C=10, max_iter=1000).fit(measured[:, terms], truth, weights)
    head = np.zeros(scoring.TERMS)
    head[scoring.ONE], head[terms] = fitted.intercept_[0], fitted.coef_[0]
    return head
