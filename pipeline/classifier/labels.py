"""The one rule that turns scores into a label."""

import numpy as np
from numpy.typing import NDArray

from pipeline.columnar.compiled import helper, kernel
from pipeline.columnar.spans import Floats, Ints

LABELS = ("positive", "negative", "neutral", "unknown")
POSITIVE, NEGATIVE, NEUTRAL, UNKNOWN = range(4)  # `label <= NEGATIVE` tests for a polar label
ONE = 10_000  # scores are fixed-point, in ten-thousandths, so that labels, state and printed figures always agree


@helper
def to_fixed_point(share: float) -> int:
    return int(min(1.0, max(0.0, share)) * ONE + 0.5)


@helper
def is_negative(negative: int) -> bool:
    """Whether a fixed-point score is on the negative side. Exactly one half is not."""
    return negative > ONE // 2


@helper
def label_of(negative: int, neutral: int, known: bool) -> int:
    """The label for two fixed-point scores."""
    if not known:
        return UNKNOWN
    return NEUTRAL if neutral > ONE // 2 else NEGATIVE if is_negative(negative) else POSITIVE


@kernel
def labels_of(negative: Floats, neutral: Floats, known: NDArray[np.bool_]) -> Ints:
    """The label for each text of a model's `Scores`."""
    labels = np.empty(len(known), np.int64)
    for row in range(len(known)):
        labels[row] = label_of(to_fixed_point(float(negative[row])), to_fixed_point(float(neutral[row])), known[row])
    return labels


@kernel
def are_negative(scores: NDArray[np.uint16]) -> NDArray[np.bool_]:
    """`is_negative` for each score."""
    return np.array([is_negative(score) for score in scores], np.bool_)
