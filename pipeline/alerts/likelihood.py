"""The log-likelihood ratios that the detectors share. Each is in nats, the unit of `--alert-threshold`."""

import math

from pipeline.columnar.compiled import helper


@helper
def _best_fit(negatives: float, comments: float) -> float:
    """The log-likelihood of some verdicts under their own negative share."""
    share = min(1 - 1e-9, max(1e-9, negatives / comments))
    return negatives * math.log(share) + (comments - negatives) * math.log(1 - share)


@helper
def share_rise(negatives: float, comments: float, earlier_negatives: float, earlier: float) -> float:
    """The evidence that the negative share is higher than it was, when both shares are only estimates (the G-test)."""
    if negatives * earlier <= earlier_negatives * comments:
        return 0.0
    together = _best_fit(negatives + earlier_negatives, comments + earlier)
    return _best_fit(negatives, comments) + _best_fit(earlier_negatives, earlier) - together


@helper
def count_rise(count: float, expected: float, dispersion: float) -> float:
    """The evidence that a count is too high for a negative binomial of variance `expected + dispersion * expected ** 2`."""
    if count <= expected:
        return 0.0
    shape = 1 / dispersion
    return count * math.log(count / expected) - (count + shape) * math.log((count + shape) / (expected + shape))


@helper
def beta_binomial(negatives: float, comments: float, mean: float, strength: float) -> float:
    """The log-probability of a sequence of verdicts whose share has a beta prior, worth `strength` comments."""
    a, b = mean * strength, (1 - mean) * strength
    prior = math.lgamma(a) + math.lgamma(b) - math.lgamma(strength)
    return math.lgamma(a + negatives) + math.lgamma(b + comments - negatives) - math.lgamma(strength + comments) - prior
