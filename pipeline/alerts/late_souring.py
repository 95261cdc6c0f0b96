"""`souring` for comments that arrive out of order, among which the CUSUM sees no run. It tests windows of event time."""

import numpy as np

from pipeline.alerts.history import BUCKET_MINUTES, DAY
from pipeline.alerts.likelihood import share_rise
from pipeline.alerts.signals import EXAMPLE, NOTHING, SOURING, set_shares
from pipeline.alerts.souring import LEAST_BASELINE, MAX_BASELINE, ODDS_RATIO
from pipeline.classifier.labels import NEGATIVE, POSITIVE
from pipeline.columnar.compiled import helper
from pipeline.columnar.spans import Doubles
from pipeline.context.events import Struct

_WINDOWS = np.array([1, 2, 4, 8, 16, 32])  # in buckets
_PAST, _LEAST_PAST = 2 * DAY, 30  # in buckets, and in comments
_MARGIN = 2  # added to the threshold, since a window is tested again and again as it fills


@helper
def check_share(sums: Doubles, threshold: float, signal: Struct) -> int:
    """Test the history that `read_history` has read. Returns SOURING, EXAMPLE if it may be coming, or NOTHING."""
    kind, best = NOTHING, threshold / 2
    for width in _WINDOWS:
        negatives, positives = sums[NEGATIVE, width], sums[POSITIVE, width]
        earlier_negatives = sums[NEGATIVE, _PAST] - negatives
        earlier = earlier_negatives + sums[POSITIVE, _PAST] - positives
        if earlier < _LEAST_PAST or earlier_negatives > MAX_BASELINE * earlier:
            continue
        baseline = max(LEAST_BASELINE, earlier_negatives / earlier)
        if negatives * (1 - baseline) < ODDS_RATIO**0.75 * baseline * positives:
            continue
        evidence = share_rise(negatives, negatives + positives, baseline * earlier, earlier)
        if evidence > best:
            kind, best = SOURING if evidence >= threshold + _MARGIN else EXAMPLE, evidence
            set_shares(signal, negatives + positives, negatives, earlier_negatives / earlier, earlier)
            signal.minutes = signal.span_minutes = width * BUCKET_MINUTES
    return kind
