"""Labelled keys to a table of weights: a linear SVM for each head, polarity's on naive-Bayes-scaled features."""

import warnings
from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy import sparse
from sklearn.exceptions import ConvergenceWarning
from sklearn.preprocessing import normalize
from sklearn.svm import LinearSVC

from pipeline.classifier.scoring import MAX_SCALE, MAX_WEIGHT, MIN_BITS, Doubles, pack_slots
from pipeline.classifier.tokens import Uint32s
from pipeline.spans import Ints

POLARITY_C = 0.35
NEUTRAL_C = 0.3
SMOOTHING = 1.0
MAX_RATIO = 4.0
MIN_TEXTS = 2  # that a feature must occur in, unless that leaves next to none


def fit_table(
    rows: Sequence[Uint32s], labels: NDArray[np.str_], weights: Doubles, max_bits: int
) -> tuple[Uint32s, Doubles]:
    """The table for rows of distinct keys, and what one step of each head's weights is worth in its SVM."""
    keys, bits = _vocabulary(rows, max_bits)
    x = _matrix(rows, keys, bits)
    polar, negative = labels != "neutral", labels == "negative"
    scales = _scales(x.T @ (weights * negative).astype("f4"), x.T @ (weights * (polar & ~negative)).astype("f4"))

    neutral, neutral_step = np.zeros(len(keys), np.int64), 1.0
    if not polar.all():
        # Polar texts far longer than the neutral ones would teach the head their subject, not their opinions.
        sizes = np.diff(x.indptr)
        alike = sizes <= max(np.quantile(sizes[~polar], 0.999), np.quantile(sizes[polar], 0.1))
        neutral, neutral_step = _svm(x[alike], ~polar[alike], weights[alike], NEUTRAL_C, intercept=True)
        x = x[polar]
    x.data = scales.astype(np.float32)[x.indices]
    polarity, polarity_step = _svm(x, negative[polar], weights[polar], POLARITY_C)

    table = np.zeros(1 << bits, np.uint32)
    table[keys >> (32 - bits)] = pack_slots(keys, scales, polarity, neutral)
    return table, np.array([polarity_step, neutral_step])


def _vocabulary(rows: Sequence[Uint32s], max_bits: int) -> tuple[Uint32s, int]:
    """The keys that get a slot, and the table's bits. Of those that want one slot, the commonest has it."""
    keys, counts = np.unique(np.concatenate(rows), return_counts=True)
    if np.count_nonzero(counts >= MIN_TEXTS) > 1 << MIN_BITS:
        keys, counts = keys[counts >= MIN_TEXTS], counts[counts >= MIN_TEXTS]
    bits = min(max_bits, max(MIN_BITS, (16 * len(keys)).bit_length()))
    keys = keys[np.argsort(-counts, kind="stable")]
    return keys[np.unique(keys >> (32 - bits), return_index=True)[1]], bits


def _matrix(rows: Sequence[Uint32s], keys: Uint32s, bits: int) -> Any:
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


def _scales(negative: Doubles, positive: Doubles) -> Ints:
    """How one-sided each feature is: its absolute log-count ratio (Wang and Manning, ACL 2012)."""
    p, q = negative + SMOOTHING, positive + SMOOTHING
    ratio = np.abs(np.log(p / p.sum() / (q / q.sum())))
    return np.asarray(np.clip(np.rint(ratio * MAX_SCALE / MAX_RATIO), 1, MAX_SCALE), np.int64)


def _svm(x: Any, y: NDArray[np.bool_], weights: Doubles, c: float, intercept: bool = False) -> tuple[Ints, float]:
    svm = LinearSVC(C=c, fit_intercept=intercept, dual=True, tol=0.05, max_iter=100, random_state=0)
    with warnings.catch_warnings(action="ignore", category=ConvergenceWarning):
        coefficients = svm.fit(normalize(x), y, weights).coef_[0]
    step = max(float(np.abs(coefficients).max()), 1e-9) / MAX_WEIGHT
    return np.rint(coefficients / step).astype(np.int64), step
