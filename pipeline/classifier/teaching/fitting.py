"""Fits a correction: a logistic regression on pairs of classes, which says of each row that its label beats another.

Pairs make it easy to allow for how rows were chosen. If rows that the base got right were kept less often than its
mistakes, that shifts only the pairs with the base's own label, and all by the same amount. So that shift gets a
feature, which the model then leaves out. A file of mistakes alone still teaches through its other pairs.
"""

from typing import Any, NamedTuple

import numpy as np
from scipy import sparse
from sklearn.linear_model import LogisticRegression

from pipeline.classifier.ngram.tokens import Uint64s
from pipeline.classifier.teaching.model import Correction
from pipeline.columnar.spans import Doubles, Floats, Ints

_COMPONENTS = 96  # of the embeddings
# A larger scale is a weaker penalty. These were tuned on the training files of the corpora that no bundled model saw.
_WORD_SCALE, _EMBEDDING_SCALE, _SELECTION_SCALE = 2.2, 1.3, 3
_ANCHOR_WEIGHT = 0.2


class Rows(NamedTuple):
    """Labelled texts as the base sees them. Labels are 0 for negative, 1 for neutral and 2 for positive."""

    logits: Doubles
    embeddings: Floats
    words: sparse.csr_array
    digests: Uint64s
    labels: Ints
    weights: Doubles

    def take(self, rows: Ints) -> "Rows":
        columns: list[Any] = [column[rows] for column in self]
        return Rows(*columns)

    def predicted(self, correction: Correction, strength: float) -> Ints:
        return np.asarray((self.logits + strength * correction.of(*self[:3])).argmax(axis=1))


def fit(rows: Rows, anchors: Rows) -> Correction:
    """`anchors` are general comments. Learning from them too keeps the model right on other subjects."""
    own, everything = (
        len(rows.labels),
        Rows(*map(_stacked, rows, anchors._replace(weights=anchors.weights * _ANCHOR_WEIGHT))),
    )
    logits, labels, centre = everything.logits, everything.labels, everything.embeddings.mean(axis=0)
    axes = _principal_axes(everything.embeddings - centre) * _EMBEDDING_SCALE
    dense = np.column_stack([np.ones(len(labels)), (everything.embeddings - centre) @ axes])
    word_scale = _WORD_SCALE * min(1.8, max(1, own / 300) ** 0.25)  # many rows can say more of single words
    inputs = sparse.hstack([sparse.csr_array(dense), everything.words * word_scale], format="csr")
    is_own = np.arange(len(labels)) < own
    chosen = np.eye(3)[logits.argmax(axis=1)] * is_own[:, None] * _SELECTION_SCALE
    parts = []
    for turn in (1, 2):  # each row's label against each other class
        signs = np.eye(3)[labels] - np.eye(3)[(labels + turn) % 3]
        shared = np.column_stack([(signs * logits).sum(axis=1), (signs * chosen).sum(axis=1)])
        parts.append(
            sparse.hstack([sparse.csr_array(shared), *(inputs * signs[:, [label]] for label in range(3))], format="csr")
        )
    parts[1] *= -1  # so that both outcomes occur
    pairs = sparse.vstack(parts, format="csr")
    pairs.eliminate_zeros()
    regression = LogisticRegression(fit_intercept=False, max_iter=300, tol=1e-3 / len(labels) ** 0.5)
    fitted = regression.fit(pairs, np.repeat([1, 0], len(labels)), np.tile(everything.weights, 2)).coef_[0]
    slope, weights = fitted[0], fitted[2:].reshape(3, -1).T
    embedding = axes @ weights[1 : dense.shape[1]]
    bias = weights[0] - centre @ embedding
    return Correction(np.vstack([(slope - 1) * np.eye(3), bias, embedding]), word_scale * weights[dense.shape[1] :])


def _stacked(first: Any, second: Any) -> Any:
    return sparse.vstack([first, second], format="csr") if sparse.issparse(first) else np.concatenate([first, second])


def _principal_axes(centred: Floats) -> Doubles:
    """Scaled so that the vectors have a mean square length of 1, with the weak axes a little amplified."""
    variances, axes = np.linalg.eigh(centred.T.astype(np.float64) @ centred / len(centred))
    variances, axes = variances[::-1][:_COMPONENTS].clip(1e-9), axes[:, ::-1][:, :_COMPONENTS]
    return np.asarray(axes / variances**0.25 / np.sqrt(np.sqrt(variances).sum() + 1e-9))
