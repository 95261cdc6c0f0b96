"""A logistic regression over hashed and numeric features, stored as plain arrays."""

import warnings
from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple, Self

import numpy as np
from numpy.typing import NDArray
from scipy import sparse, special
from sklearn.exceptions import ConvergenceWarning
from sklearn.feature_extraction import FeatureHasher
from sklearn.linear_model import LogisticRegression

from pipeline.columnar.spans import Doubles

SLOTS = 1 << 19
_hash = FeatureHasher(SLOTS, input_type="string", alternate_sign=False, dtype=np.float32).transform


class FeatureMatrix(NamedTuple):
    names: Any  # a sparse matrix of hashed names
    numbers: NDArray[np.float32]

    @classmethod
    def of(cls, names: Sequence[Sequence[str]], numbers: Any = None) -> Self:
        hashed = _hash(names) if names else sparse.csr_matrix((0, SLOTS), dtype=np.float32)
        return cls(
            hashed, np.zeros((len(names), 0), np.float32) if numbers is None else np.asarray(numbers, np.float32)
        )

    def take(self, rows: NDArray[Any]) -> "FeatureMatrix":
        return FeatureMatrix(self.names[rows], self.numbers[rows])


class Linear(NamedTuple):
    """`weights` has a column for each class, and rows for the hashed features, the numeric ones, and the intercept."""

    weights: NDArray[np.float32]

    @classmethod
    def fit(
        cls, rows: FeatureMatrix, labels: NDArray[np.int64], classes: int, c: float, weights: Doubles | None = None
    ) -> Self:
        """A class that `labels` lacks is never predicted."""
        table = np.zeros((SLOTS + rows.numbers.shape[1] + 1, classes), np.float32)
        seen = np.unique(labels)
        table[-1, np.setdiff1d(np.arange(classes), seen)] = -30
        if len(seen) > 1:
            used = np.flatnonzero(np.bincount(rows.names.indices, minlength=SLOTS) >= 2)
            x = sparse.hstack([rows.names[:, used], sparse.csr_matrix(rows.numbers)], format="csr")
            with warnings.catch_warnings(action="ignore", category=ConvergenceWarning):
                fitted = LogisticRegression(C=c, solver="newton-cg", tol=3e-4, max_iter=25).fit(x, labels, weights)
            places = np.concatenate([used, np.arange(SLOTS, len(table))])
            table[np.ix_(places, seen[-len(fitted.coef_) :])] = np.column_stack([fitted.coef_, fitted.intercept_]).T
        return cls(table.astype(np.float16).astype(np.float32))

    def predict(self, rows: FeatureMatrix) -> Doubles:
        """Each class's probability."""
        if not len(rows.numbers):
            return np.zeros((0, self.weights.shape[1]))
        logits = rows.names @ self.weights[:SLOTS] + rows.numbers @ self.weights[SLOTS:-1] + self.weights[-1]
        return np.asarray(special.softmax(logits.astype(np.float64), axis=1))

    def arrays(self, name: str) -> dict[str, NDArray[Any]]:
        places = np.union1d(np.flatnonzero(self.weights.any(axis=1)), [len(self.weights) - 1])
        return {f"{name}.places": places.astype(np.int32), f"{name}.weights": self.weights[places].astype(np.float16)}

    @classmethod
    def from_arrays(cls, arrays: Mapping[str, NDArray[Any]], name: str, numbers: int, classes: int) -> Self:
        """Read what `arrays` wrote. Raises LookupError or ValueError if the shapes are wrong."""
        table = np.zeros((SLOTS + numbers + 1, classes), np.float32)
        table[arrays[f"{name}.places"]] = arrays[f"{name}.weights"]
        return cls(table)


def balanced(labels: NDArray[np.int64], weights: Doubles, power: float = 1.0) -> Doubles:
    """Sample weights under which all classes weigh the same. A `power` below 1 only narrows the gap between them."""
    totals = np.bincount(labels, weights)
    scaled = weights / totals[labels] ** power
    return np.asarray(scaled * weights.sum() / scaled.sum()) if len(labels) else weights
