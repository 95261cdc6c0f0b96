"""The context paper's rule: a doubtful score moves toward its context's prevailing sentiment and its trend."""

import math

from pipeline.columnar.compiled import helper


@helper
def paper_rule(
    c: float, n: int, negatives: int, recent_negatives: int, trend: int, z: float, w1: float, w2: float
) -> float:
    """`c` corrected by `n` earlier comments, of which `negatives`, and `recent_negatives` of the last `trend`, were negative.

    corrected = c + exp(-z (c - 0.5)^2) (w1 (s_n - 0.5) + w2 min(1, s_recent / s_n - 1)),  clamped to [0, 1]
    """
    if n == 0:
        return c
    share = negatives / n
    rise = min(1.0, recent_negatives / trend / share - 1) if negatives and n > trend else 0.0
    return min(1.0, max(0.0, c + math.exp(-z * (c - 0.5) ** 2) * (w1 * (share - 0.5) + w2 * rise)))
