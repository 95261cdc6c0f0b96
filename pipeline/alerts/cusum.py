"""Notices a context turning sour: a Bernoulli CUSUM of raw verdicts against the context's own baseline.

Evidence is the log-likelihood ratio for "the odds of a negative comment are seven times the baseline's", never below 0.
The comments since it last was 0 are a run. The baseline stands still during a run, and takes it in when it ends.
"""

import math

import numpy as np

from pipeline.classifier.labels import NEGATIVE
from pipeline.columnar.compiled import helper
from pipeline.context.events import Struct

# What a comment means for its context's examples and alerts.
NOTHING, FIRST_EXAMPLE, EXAMPLE, ALERT, CALM = range(5)
SIGNAL = np.dtype(
    [("entry", "i8"), ("row", "u8"), ("kind", "i8"), ("baseline", "f8"), ("comments", "i8"), ("negatives", "i8")]
)

_ODDS = 7.0
_CALMEST = 0.1  # the lowest baseline: below it, a few of the classifier's own mistakes would be an alert
_SOUR = 0.7  # a context whose baseline is above this cannot turn sour: it is
_START_SHARE, _START_WEIGHT, _STREAM_MEMORY = 0.2, 30, 0.998  # the stream's baseline before it has seen anything
_NEW = 30  # a context's first comments make the stream's baseline, which is the one that new contexts start from
_BORROWED, _MAX_WEIGHT = 100, 400  # in comments: a new context's baseline, and the longest memory of any
QUIET_COMMENTS = 100


@helper
def begin_watch(row: Struct, stream: Struct) -> None:
    row.baseline = (stream.new_negatives + _START_SHARE * _START_WEIGHT) / (stream.new_count + _START_WEIGHT)
    row.baseline_weight = min(_BORROWED, stream.new_count + _START_WEIGHT)


@helper
def continue_watch(row: Struct, earlier: Struct) -> None:
    """A keyword's new hour goes on from its last."""
    row.baseline, row.baseline_weight, row.evidence = earlier.baseline, earlier.baseline_weight, earlier.evidence
    row.run, row.run_negatives, row.examples = earlier.run, earlier.run_negatives, earlier.examples
    row.watched, row.quiet, row.alert_minute = earlier.watched, earlier.quiet, earlier.alert_minute


@helper
def _end_run(row: Struct) -> None:
    weight = row.baseline_weight + row.run
    row.baseline = (row.baseline * row.baseline_weight + row.run_negatives) / weight
    row.baseline_weight = min(_MAX_WEIGHT, weight)
    row.evidence = row.run = row.run_negatives = row.examples = 0


@helper
def _cooling(row: Struct, minute: int, options: Struct) -> bool:
    """After an alert a context is quiet for some comments and then, if they have times, for the rest of the cool-down."""
    if row.quiet > 1 or (row.quiet and not (minute and abs(minute - row.alert_minute) < options.cooldown)):
        row.quiet -= 1
        return True
    return bool(row.quiet)


@helper
def watch(event: Struct, minute: int, row: Struct, stream: Struct, options: Struct, signal: Struct) -> int:
    """Take in a positive or negative comment, fill in `signal`, and return its kind. `minute` is 0 without a time."""
    if row.watched < _NEW:
        row.watched += 1
        stream.new_count = stream.new_count * _STREAM_MEMORY + 1
        stream.new_negatives = stream.new_negatives * _STREAM_MEMORY + event.label
    row.run, row.run_negatives = row.run + 1, row.run_negatives + event.label
    if _cooling(row, minute, options) or row.baseline > _SOUR:
        _end_run(row)
        return NOTHING
    fall = math.log(1 + (_ODDS - 1) * max(_CALMEST, row.baseline))
    rise = math.log(_ODDS) - fall
    row.evidence += rise if event.label == NEGATIVE else -fall
    if row.evidence <= 0:
        kind = CALM if row.examples else NOTHING
        _end_run(row)
        return kind
    if event.label != NEGATIVE or row.evidence + 2 * rise < options.threshold:
        return NOTHING
    if row.evidence < options.threshold:  # one of the last two before an alert, if there is to be one
        kind, row.examples = EXAMPLE if row.examples else FIRST_EXAMPLE, 1
        return kind
    signal.baseline, signal.comments, signal.negatives = row.baseline, row.run, row.run_negatives
    row.baseline_weight = row.run  # learn the new normal quickly, so that staying sour is no news
    _end_run(row)
    row.quiet, row.alert_minute = QUIET_COMMENTS, minute
    return ALERT
