"""`born_sour`: a new context's first comments, against those of the other new contexts that a partition has seen.

A beta-binomial is fitted to the others' openings by the method of moments. The evidence is the log-likelihood ratio
of "this one is sour" to that fit, so nothing is raised in a stream where new contexts often start sour.
"""

import math

import numpy as np

from pipeline.alerts.likelihood import beta_binomial
from pipeline.alerts.signals import BORN_SOUR, EXAMPLE, NOTHING, set_shares
from pipeline.alerts.souring import LEAST_BASELINE, MAX_BASELINE, QUIET_COMMENTS
from pipeline.classifier.labels import NEGATIVE
from pipeline.columnar.compiled import helper
from pipeline.context.events import Struct

# The number of openings seen, and the sums of their negative shares and of the squares. Old ones fade.
OPENINGS = np.dtype([(name, "<f8") for name in ("count", "total", "squares")])
OPENING, NEW = 10, 30  # in comments: a context's opening, and how long it counts as new
LEAST_OPENINGS = 5
_DECAY = 0.998
_SOUR_MEAN, _SOUR_STRENGTH = 0.85, 8.0  # the prior of a sour context's share
_LEAST_GAP = 0.35  # between its share and the others'


@helper
def watch_opening(event: Struct, row: Struct, openings: Struct, threshold: float, signal: Struct) -> int:
    """Take in one of a context's first NEW comments, which the row has counted. Returns the kind of signal."""
    row.watched += 1
    if row.watched <= OPENING:
        row.opening_negatives += event.label
    own, counted = row.opening_negatives / OPENING, row.watched >= OPENING
    if row.watched == OPENING:
        openings.count, openings.total = openings.count * _DECAY + 1, openings.total * _DECAY + own
        openings.squares = openings.squares * _DECAY + own * own
    others = openings.count - counted
    if event.label != NEGATIVE or row.quiet or others < LEAST_OPENINGS - 0.5 or 2 * row.negatives <= row.size:
        return NOTHING
    mean = min(1.0, max(0.0, (openings.total - counted * own) / others))
    variance = ((openings.squares - counted * own * own) / others - mean * mean) * others / (others - 1)
    usual = max(LEAST_BASELINE, mean)
    if usual > MAX_BASELINE or row.negatives / row.size < usual + _LEAST_GAP:
        return NOTHING
    # The correlation of two verdicts of one context, plus about one standard error of that estimate.
    correlation = max(0.0, (OPENING * variance / (usual * (1 - usual)) - 1) / (OPENING - 1)) + 0.2 / math.sqrt(others)
    like_others = beta_binomial(row.negatives, row.size, usual, 1 / min(0.9, correlation) - 1)
    evidence = beta_binomial(row.negatives, row.size, _SOUR_MEAN, _SOUR_STRENGTH) - like_others
    if evidence < threshold:
        return EXAMPLE if evidence > threshold / 4 else NOTHING
    set_shares(signal, row.size, row.negatives, mean, others * OPENING)
    row.quiet = QUIET_COMMENTS
    return BORN_SOUR
