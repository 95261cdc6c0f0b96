"""The adaptive rule: a context moves a score by as much as contexts have lately proved to predict, with no labels.

With `p` a raw score, and `total` and `weight` a context's fading sum and count of them:

    lean      = (total - weight * usual) / (weight + 1.3)        how the context differs from the stream
    expected  = usual + 0.88 * trust * lean / sharpness          its share of truly negative comments
    corrected = p, with its odds multiplied by odds(expected) / odds(usual)

`trust` is the slope of each next score on its context's lean, less one standard error, so it is 0 where contexts mean
nothing. `sharpness` is var(p) / (mean (1 - mean)): for calibrated scores, how far their mean moves with the true share.
The stream's own mood is never fed back in, since the scores already hold it. The constants were tuned on training files.
"""

import math

import numpy as np

from pipeline.columnar.compiled import helper
from pipeline.context.events import Struct

# What a partition has learnt of its stream, as sums that fade. `xy`, `xx` and `noise` are those of the regression;
# the last two are the baseline of `snowball`.
STREAM = np.dtype(
    [
        (name, "<f8")
        for name in (
            "count",
            "total",
            "squares",
            "xy",
            "xx",
            "noise",
            "usual_weight",
            "usual_total",
            "new_count",
            "new_negatives",
        )
    ]
)

CONTEXT_MEMORY = 0.985  # what is left of a context's sums after each of its comments
_STREAM_MEMORY = 0.9995
_SHRINK, _GAIN, _EDGE, _DULLEST = 1.3, 0.88, 0.04, 0.3
_FAITH, _FAITH_COMMENTS = 0.2, 50  # trust that a new stream starts with, and how soon evidence must replace it
_EVEN_CONTEXTS = 10  # `usual` starts as if so many contexts had been evenly split


@helper
def _faith(stream: Struct) -> float:
    return float(_FAITH * _FAITH_COMMENTS / (_FAITH_COMMENTS + stream.count))


@helper
def _proven(stream: Struct) -> float:
    return float(max(0.0, _faith(stream) + stream.xy - math.sqrt(stream.noise)))


@helper
def _mean(stream: Struct) -> float:
    return float((stream.total + 0.5) / (stream.count + 1))


@helper
def _within_edges(share: float) -> float:
    return min(1 - _EDGE, max(_EDGE, share))


@helper
def adaptive_rule(p: float, weight: float, total: float, stream: Struct) -> float:
    usual = (stream.usual_total + _EVEN_CONTEXTS / 2) / (stream.usual_weight + _EVEN_CONTEXTS)
    trust, mean = min(1.0, _proven(stream) / (stream.xx + _faith(stream))), _mean(stream)
    sharpness = max(_DULLEST, (stream.squares + 2) / (stream.count + 16) / (mean * (1 - mean)))
    lean = (total - weight * usual) / (weight + _SHRINK)
    expected, usual = _within_edges(usual + _GAIN * trust * lean / sharpness), _within_edges(usual)
    negative, positive = p * expected * (1 - usual), (1 - p) * usual * (1 - expected)
    return float(negative / (negative + positive))


@helper
def learn(p: float, weight: float, total: float, stream: Struct) -> None:
    """Take in a raw score, with its context as it was before it."""
    mean, keep = _mean(stream), _STREAM_MEMORY
    lean, surprise = (total - weight * mean) / (weight + _SHRINK), p - mean
    # A long context says little more of the stream than a short one. A partition may hold only a few contexts, and a
    # plain mean would take their moods for the stream's.
    say = 1 / (1 + 2 * _proven(stream) / (stream.squares + 2) * weight) ** 2
    stream.usual_weight = stream.usual_weight * (1 - say * (1 - keep)) + say
    stream.usual_total = stream.usual_total * (1 - say * (1 - keep)) + say * p
    stream.xy, stream.xx = stream.xy * keep + lean * surprise, stream.xx * keep + lean * lean
    stream.noise = stream.noise * keep * keep + (lean * surprise) ** 2
    stream.count, stream.total = stream.count * keep + 1, stream.total * keep + p
    stream.squares = stream.squares * keep + surprise * surprise
