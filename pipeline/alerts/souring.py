"""`souring`: a Bernoulli CUSUM of a context's raw verdicts, in order of arrival, against its own measured past.

The evidence is the log-likelihood ratio for "the odds of a negative comment are six times the baseline's", floored
at 0. The comments since it was last 0 are a run. The baseline is fixed during a run, and absorbs the run when it ends.
"""

import math

from pipeline.alerts.likelihood import share_rise
from pipeline.alerts.signals import EXAMPLE, NOTHING, SOURING, STILL_SOUR, set_shares
from pipeline.classifier.labels import NEGATIVE
from pipeline.columnar.compiled import helper
from pipeline.context.events import Struct

ODDS_RATIO = 6.0
LEAST_BASELINE = 0.1  # below it, a few of the classifier's own mistakes would raise an alert
MAX_BASELINE = 0.7  # a context above it is sour already
LEAST_PAST, MAX_PAST = 6, 500  # the comments that a baseline is measured on
QUIET_COMMENTS = 100  # after an alert
_PRIOR_COMMENTS = 150  # the most that other contexts count for in a baseline
_EXAMPLES = 6  # negative comments are kept from about this many before an alert


@helper
def _end_run(row: Struct) -> None:
    size = row.baseline_size + row.run
    row.baseline = (row.baseline * row.baseline_size + row.run_negatives) / size
    row.baseline_size = min(MAX_PAST, size)
    row.evidence = row.run = row.run_negatives = row.in_alert = 0


@helper
def _expected_share(row: Struct, openings: Struct) -> float:
    """The baseline, shrunk toward how contexts usually start, by at most its own standard error."""
    share = max(LEAST_BASELINE, row.baseline)
    others = min(_PRIOR_COMMENTS, 2 * openings.count)
    shift = (openings.total / max(1.0, openings.count) - share) * others / (others + row.baseline_size)
    error = math.sqrt(share * (1 - share) / row.baseline_size)
    return float(max(LEAST_BASELINE, share + min(error, max(-error, shift))))


@helper
def _required_rise(row: Struct, threshold: float) -> float:
    """The CUSUM takes the baseline as exact. A short past is not, so a two-sample test must agree, the more the shorter."""
    return float(threshold + 1 - 3.5 * min(1.0, row.baseline_size / 100))


@helper
def watch_share(event: Struct, row: Struct, openings: Struct, threshold: float, signal: Struct) -> int:
    """Take in a positive or negative comment, and return the kind of signal that it gives."""
    row.run, row.run_negatives = row.run + 1, row.run_negatives + event.label
    row.quiet -= row.quiet > 0
    if not row.in_alert and (row.quiet or row.baseline_size < LEAST_PAST or row.baseline > MAX_BASELINE):
        _end_run(row)
        return NOTHING
    fall = math.log(1 + (ODDS_RATIO - 1) * _expected_share(row, openings))
    rise = math.log(ODDS_RATIO) - fall
    row.evidence += rise if event.label == NEGATIVE else -fall
    if row.evidence <= 0 or row.run >= (MAX_PAST if row.in_alert else 40 + 2 * row.baseline_size):
        _end_run(row)  # it is calm again, or this is its new normal
        return NOTHING
    if event.label != NEGATIVE:
        return NOTHING
    if row.in_alert:
        row.evidence = min(row.evidence, threshold)  # so that a recovery shows as quickly as the outbreak did
        return STILL_SOUR if row.evidence > threshold / 2 else NOTHING
    earlier_negatives = row.baseline * row.baseline_size
    if row.evidence < threshold:
        return EXAMPLE if row.evidence > max(threshold / 3, threshold - _EXAMPLES * rise) else NOTHING
    if share_rise(row.run_negatives, row.run, earlier_negatives, row.baseline_size) < _required_rise(row, threshold):
        return EXAMPLE
    set_shares(signal, row.run, row.run_negatives, row.baseline, row.baseline_size)
    row.in_alert, row.quiet = 1, QUIET_COMMENTS
    return SOURING
