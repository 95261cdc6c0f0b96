"""Fits the table of weights: a linear SVM for each head. The polarity head uses naive-Bayes-scaled features (NBSVM)."""

import warnings
from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray
from scipy import sparse
from sklearn.exceptions import ConvergenceWarning
from sklearn.preprocessing import normalize
from sklearn.svm import LinearSVC

from pipeline.classifier.ngram.features import negated_key
from pipeline.classifier.ngram.scoring import MAX_SCALE, MAX_WEIGHT, MIN_BITS, pack_slots
from pipeline.classifier.ngram.tokens import Uint32s
from pipeline.columnar.spans import Doubles, Floats, Ints

SMOOTHING = 1.0
MAX_RATIO = 4.0
LEXICON_SCALE = 44  # the least scale of a word of the lexicon
LEXICON_TEXTS = 200  # a lexicon's word competes for its slot as if it were in this many more texts
MIN_TEXTS = 2  # the minimum document frequency, waived if it would leave too few features


class Hyperparameters(NamedTuple):
    """The defaults suit a model of one corpus. Smaller costs and contrast carry over better to other sources."""

    polarity_cost: float = 0.35
    neutral_cost: float = 0.3
    contrast: float = 1.0  # the power of the naive-Bayes ratio that scales a feature
    triples: bool = True  # without them the model is a little faster, and a little worse on long texts
    max_bits: int = 21  # the table has at most `2 ** max_bits` slots of four bytes


def fit_table(
    rows: Sequence[Uint32s],
    labels: NDArray[np.str_],
    weights: Doubles,
    neutral_weights: Doubles,
    lexicon: Mapping[int, str],
    settings: Hyperparameters,
) -> tuple[Uint32s, Doubles]:
    """The table for these rows of distinct keys, and each head's quantisation step.

    `lexicon` gives some tokens a label. Tokens with the same label share part of their weight, as do their negations,
    so that a rare word benefits from common ones.
    """
    groups = [
        np.array([key for key in lexicon if lexicon[key] == label], np.uint32) for label in sorted({*lexicon.values()})
    ]
    groups += [np.array([negated_key(int(key)) for key in group], np.uint32) for group in groups]
    keys, bits = _vocabulary([*rows, *groups * LEXICON_TEXTS], settings.max_bits)
    x, members = matrix(rows, keys, bits), np.zeros((len(keys), len(groups)), np.float32)
    for column, group in enumerate(groups):
        members[:, column] = np.isin(keys, group)
    polar, negative = labels != "neutral", labels == "negative"
    counts = [x.T @ (weights * side).astype("f4") for side in (negative, polar & ~negative)]
    scales = np.maximum(_scales(counts[0], counts[1], settings.contrast), LEXICON_SCALE * members.any(axis=1))

    neutral, neutral_step = np.zeros(len(keys), np.int64), 1.0
    if not polar.all():
        # Leave out polar texts that are far longer than the neutral ones: the head would learn their subject instead.
        sizes = np.diff(x.indptr)
        alike = sizes <= max(np.quantile(sizes[~polar], 0.999), np.quantile(sizes[polar], 0.1))
        neutral, neutral_step = _svm(
            x[alike], ~polar[alike], neutral_weights[alike], members, settings.neutral_cost, intercept=True
        )
        x = x[polar]
    x.data = scales.astype(np.float32)[x.indices]
    polarity, polarity_step = _svm(x, negative[polar], weights[polar], members, settings.polarity_cost)

    table = np.zeros(1 << bits, np.uint32)
    table[keys >> (32 - bits)] = pack_slots(keys, scales, polarity, neutral)
    return table, np.array([polarity_step, neutral_step])


def _vocabulary(rows: Sequence[Uint32s], max_bits: int) -> tuple[Uint32s, int]:
    """The keys that get a slot, and the table's size in bits. When keys collide, the commonest wins."""
    keys, counts = np.unique(np.concatenate(rows), return_counts=True)
    if np.count_nonzero(counts >= MIN_TEXTS) > 1 << MIN_BITS:
        keys, counts = keys[counts >= MIN_TEXTS], counts[counts >= MIN_TEXTS]
    bits = min(max_bits, max(MIN_BITS, (16 * len(keys)).bit_length()))
    keys = keys[np.argsort(-counts, kind="stable")]
    return keys[np.unique(keys >> (32 - bits), return_index=True)[1]], bits


def matrix(rows: Sequence[Uint32s], keys: Uint32s, bits: int) -> Any:
    """A sparse matrix with a column for each of `keys`, and a 1 where a row has it."""
    columns = np.zeros(1 << bits, np.int32)
    columns[keys >> (32 - bits)] = np.arange(len(keys))
    indices = []
    for row in rows:
        candidates = columns[row >> (32 - bits)]
        indices.append(candidates[keys[candidates] == row])
    pointers = np.cumsum([0, *map(len, indices)])
    ones = np.ones(pointers[-1], np.float32)
    return sparse.csr_matrix((ones, np.concatenate(indices), pointers), shape=(len(rows), len(keys)))


def _scales(negative: Doubles, positive: Doubles, contrast: float) -> Ints:
    """How one-sided each feature is: its absolute log-count ratio (Wang and Manning, ACL 2012)."""
    p, q = negative + SMOOTHING, positive + SMOOTHING
    ratio = np.abs(np.log(p / p.sum() / (q / q.sum())))
    return np.asarray(np.clip(np.rint((ratio / MAX_RATIO) ** contrast * MAX_SCALE), 1, MAX_SCALE), np.int64)


def _svm(
    x: Any, y: NDArray[np.bool_], weights: Doubles, members: Floats, c: float, intercept: bool = False
) -> tuple[Ints, float]:
    svm = LinearSVC(C=c, fit_intercept=intercept, dual=True, tol=0.05, max_iter=100, random_state=0)
    x = normalize(x)
    if members.size:
        x = sparse.hstack([x, sparse.csr_matrix(x @ members)], format="csr")
    with warnings.catch_warnings(action="ignore", category=ConvergenceWarning):
        own, shared = np.split(svm.fit(x, y, weights).coef_[0], [len(members)])
    coefficients = own + members @ shared
    step = max(float(np.abs(coefficients).max()), 1e-9) / MAX_WEIGHT
    return np.rint(coefficients / step).astype(np.int64), step
