"""The adaptive rule: a context moves a score by as much as contexts have lately proved to predict. It needs no labels.

With `total` and `weight` a context's exponentially weighted sum and count of raw scores, and names in capitals the
tuned constants:

    lean     = (total - weight / 2) / (weight + SHRINKAGE)      how far the context is from an even split
    expected = 1/2 + GAIN * trust * lean / sharpness            its share of truly negative comments
    move     = logit(expected)                                  added to the score's log-odds

A move that goes against the context's own majority is dropped. So is one toward the side that the whole stream is far
on (`usual`, the mean score of a typical context, is SKEW or more from one half): the scores already hold that mood.
A slim majority counts for less, since a classifier's bias for a thread's subject can fake one.

`trust` is the slope of each next score on its context's difference from the stream, less one standard error, so it is 0
where contexts predict nothing. `sharpness` is var(p) / (mean (1 - mean)): for calibrated scores, how far their mean
moves with the true share. `python -m ops.context.tune` tunes the constants.
"""

import math
from typing import NamedTuple

import numpy as np

from pipeline.columnar.compiled import helper
from pipeline.context.events import Struct


class RuleConstants(NamedTuple):
    shrinkage: float = 2.0  # in comments: how far a young context is drawn toward an even split
    gain: float = 1.0
    margin: float = 0.07  # `expected` stays this far from 0 and 1
    least_sharpness: float = 0.49
    least_trust: float = 0.35  # trust up to this counts as none
    skew: float = 0.13
    ramp: float = 0.09  # a context whose mean score is this far from one half moves a score in full


# What a partition has learnt of its stream, as exponentially weighted sums. `xy`, `xx` and `noise` are the regression's.
STREAM_STATISTICS = np.dtype(
    [(name, "<f8") for name in ("count", "total", "squares", "xy", "xx", "noise", "usual_weight", "usual_total")]
)

CONTEXT_DECAY = 0.985  # of a context's sums, for each of its comments. Stored rows depend on it
_STREAM_DECAY = 0.9995
_PRIOR_TRUST, _PRIOR_COMMENTS = 0.2, 50  # the trust that a new stream starts with, and how soon evidence replaces it
_PRIOR_CONTEXTS = 10  # `usual` starts as if this many contexts had been evenly split


@helper
def _prior_trust(stream: Struct) -> float:
    return float(_PRIOR_TRUST * _PRIOR_COMMENTS / (_PRIOR_COMMENTS + stream.count))


@helper
def _proven_covariance(stream: Struct) -> float:
    return float(max(0.0, _prior_trust(stream) + stream.xy - math.sqrt(stream.noise)))


@helper
def _mean(stream: Struct) -> float:
    return float((stream.total + 0.5) / (stream.count + 1))


@helper
def adaptive_rule(p: float, weight: float, total: float, majority: int, stream: Struct, constants: Struct) -> float:
    """`p` corrected by its context. `majority` is the context's count of negative comments less its positive ones."""
    usual = (stream.usual_total + _PRIOR_CONTEXTS / 2) / (stream.usual_weight + _PRIOR_CONTEXTS)
    lean = (total - weight / 2) / (weight + constants.shrinkage)
    if lean * majority <= 0 or math.copysign(1, lean) * (usual - 0.5) >= constants.skew:
        return p
    lean *= min(1.0, abs(total / weight - 0.5) / constants.ramp)
    trust, mean = min(1.0, _proven_covariance(stream) / (stream.xx + _prior_trust(stream))), _mean(stream)
    trust = max(0.0, trust - constants.least_trust) / (1 - constants.least_trust)
    sharpness = max(constants.least_sharpness, (stream.squares + 2) / (stream.count + 16) / (mean * (1 - mean)))
    expected = min(1 - constants.margin, max(constants.margin, 0.5 + constants.gain * trust * lean / sharpness))
    return float(p * expected / (p * expected + (1 - p) * (1 - expected)))


@helper
def learn(p: float, weight: float, total: float, stream: Struct, constants: Struct) -> None:
    """Update the stream's statistics with a raw score, and its context's sums from before it."""
    mean, keep = _mean(stream), _STREAM_DECAY
    lean, surprise = (total - weight * mean) / (weight + constants.shrinkage), p - mean
    # `usual` averages over contexts rather than comments. Otherwise a few long ones would pass for the whole stream.
    influence = 1 / (1 + 2 * _proven_covariance(stream) / (stream.squares + 2) * weight) ** 2
    stream.usual_weight = stream.usual_weight * (1 - influence * (1 - keep)) + influence
    stream.usual_total = stream.usual_total * (1 - influence * (1 - keep)) + influence * p
    stream.xy, stream.xx = stream.xy * keep + lean * surprise, stream.xx * keep + lean * lean
    stream.noise = stream.noise * keep * keep + (lean * surprise) ** 2
    stream.count, stream.total = stream.count * keep + 1, stream.total * keep + p
    stream.squares = stream.squares * keep + surprise * surprise
