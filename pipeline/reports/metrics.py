"""Computes metrics from counts that add up over threads, so that a bootstrap over threads is one matrix product."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from pipeline.classifier.labels import NEGATIVE, NEUTRAL, ONE, POSITIVE, UNKNOWN, are_negative
from pipeline.columnar.spans import Doubles, Ints
from pipeline.context.events import StructArray

BINS, RESAMPLES, MAX_BLOCKS = 10, 1000, 2000
TITLES = {
    "accuracy": "accuracy",
    "balanced_accuracy": "balanced accuracy",
    "macro_f1": "macro-F1",
    "negative_recall": "recall of negatives",
    "lone_dissent_recall": "recall of lone dissent",
    "calibration_error": "calibration error",
    "three_class_recall": "three-class macro recall",
}


class Counts(NamedTuple):
    """The first axis of each is the block, or the resample."""

    polar: Doubles  # the two-class confusion matrix, flattened
    lone: Doubles  # lone dissenters that were missed, and caught
    gaps: Doubles  # score less truth, summed in each bin
    labels: Doubles  # the three-class confusion matrix, flattened


def bins_of(verdicts: StructArray) -> Ints:
    return np.minimum(verdicts["negative"].astype(np.int64) * BINS // ONE, BINS - 1)


def lone_dissent(truth: Ints, threads: Ints) -> NDArray[np.bool_]:
    """Negative comments in threads whose polar comments are over two thirds positive."""
    positives, negatives = (np.bincount(threads, truth == side) for side in (POSITIVE, NEGATIVE))
    return np.asarray((truth == NEGATIVE) & (positives > 2 * negatives)[threads])


def blocks_of(threads: Ints) -> Ints:
    """Each comment's unit of resampling: its thread or, if there are very many, a random bundle of whole threads."""
    return np.random.default_rng(0).permutation(int(threads.max()) + 1)[threads] % MAX_BLOCKS


def count(truth: Ints, verdicts: StructArray, lone: NDArray[np.bool_], blocks: Ints) -> Counts:
    size, polar, called = int(blocks.max()) + 1, truth <= NEGATIVE, are_negative(verdicts["negative"]).astype(np.int64)

    def tally(rows: NDArray[np.bool_], cells: Ints, width: int, weights: Doubles | None = None) -> Doubles:
        sums = np.bincount((blocks * width + cells)[rows], None if weights is None else weights[rows], size * width)
        return sums.reshape(size, width).astype(np.float64)

    return Counts(
        tally(polar, truth * 2 + called, 4),
        tally(lone, called, 2),
        tally(polar, bins_of(verdicts), BINS, verdicts["negative"] / ONE - truth),
        tally(truth != UNKNOWN, truth * 4 + verdicts["label"], 12),
    )


def resample(counts: Counts) -> Counts:
    """The totals, then those of each resample. Every call draws the same resamples, so differences are paired."""
    size = len(counts.polar)
    draws = np.random.default_rng(0).integers(size, size=(RESAMPLES, size))
    times = np.array([np.ones(size), *(np.bincount(draw, minlength=size) for draw in draws)])
    return Counts(*(times @ part for part in counts))


def measure(counts: Counts) -> dict[str, Doubles]:
    """Each measure for each row of counts. It is NaN where a class that it needs is missing."""
    polar, labels = counts.polar.reshape(-1, 2, 2), counts.labels.reshape(-1, 3, 4)
    right, rows = polar.diagonal(axis1=1, axis2=2), counts.polar.sum(1)
    with np.errstate(invalid="ignore"):
        recalls = right / polar.sum(2)
        return {
            "accuracy": right.sum(1) / rows,
            "balanced_accuracy": recalls.mean(1),
            "macro_f1": (2 * right / (polar.sum(1) + polar.sum(2))).mean(1),
            "negative_recall": recalls[:, NEGATIVE],
            "lone_dissent_recall": counts.lone[:, 1] / counts.lone.sum(1),
            "calibration_error": abs(counts.gaps).sum(1) / rows,
            "three_class_recall": (labels[:, :, : NEUTRAL + 1].diagonal(axis1=1, axis2=2) / labels.sum(2)).mean(1),
        }
