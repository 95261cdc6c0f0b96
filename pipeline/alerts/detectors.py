"""Runs the three detectors on a comment, and merges what they say into one signal."""

from pipeline.alerts.born_sour import NEW, watch_opening
from pipeline.alerts.history import LENGTH, bucket_of, count_in_bucket, is_regular, read_history
from pipeline.alerts.late_souring import check_share
from pipeline.alerts.signals import CALM, EXAMPLE, HAS_EXAMPLES, HAS_NOTE, NOTHING, SOURING, STILL_SOUR
from pipeline.alerts.souring import watch_share
from pipeline.alerts.surge import check_rate
from pipeline.classifier.labels import NEGATIVE
from pipeline.columnar.compiled import helper, outlined
from pipeline.columnar.spans import Doubles
from pipeline.context.events import STREAM, THREAD, Struct
from pipeline.context.table import TableArrays
from pipeline.intake.times import NO_TIME

_LEAST_NEGATIVES = 20  # before a thread gets a history: most threads stay small, and would only fill the table
_TEST_EVERY = 4  # negative comments
_WANTED_EXAMPLES = 12


@helper
def _is_due(row: Struct, in_bucket: int) -> bool:
    """Whether to test the history now: every few negative comments or, in a busy bucket, as it grows by about a tenth."""
    step = 8
    while 16 * step <= in_bucket:
        step *= 2
    return bool(row.negatives % _TEST_EVERY == 0 if in_bucket < 64 else in_bucket % step == 0)


@outlined
def _check_history(
    event: Struct, late: bool, row: Struct, blocks: TableArrays, sums: Doubles, threshold: float, signal: Struct
) -> int:
    read_history(bucket_of(event), LENGTH, row, blocks, sums)
    kind = check_share(sums, threshold, signal) if late and event.kind != STREAM else NOTHING
    if kind < SOURING:
        kind = max(kind, check_rate(sums, threshold, signal))
    if kind >= SOURING and not row.wanted_examples:
        kind = EXAMPLE  # the next test raises it, with examples
    if kind != NOTHING:
        row.wanted_examples = _WANTED_EXAMPLES * (8 if late else 1)  # out of order, few belong to this window
    return kind


@helper
def detect(
    event: Struct,
    row: Struct,
    blocks: TableArrays,
    openings: Struct,
    sums: Doubles,
    threshold: float,
    now: int,
    signal: Struct,
) -> int:
    """Take in a positive or negative comment, which `row` has counted. Fills in `signal`, and returns its kind."""
    kind = NOTHING
    if event.kind != STREAM:
        kind = watch_share(event, row, openings, threshold, signal)
        if row.watched < NEW:
            kind = max(kind, watch_opening(event, row, openings, threshold, signal))
    if event.time_ms != NO_TIME and (event.kind != THREAD or row.negatives >= _LEAST_NEGATIVES):
        in_bucket = count_in_bucket(event, row, blocks, now)
        late, row.last_bucket = bucket_of(event) < row.last_bucket - 1, bucket_of(event)
        if event.label == NEGATIVE and kind < SOURING and _is_due(row, in_bucket):
            kind = max(kind, _check_history(event, late, row, blocks, sums, threshold, signal))
    if event.label == NEGATIVE and row.wanted_examples:
        kind, row.wanted_examples = max(kind, EXAMPLE), row.wanted_examples - 1
    if kind == STILL_SOUR and row.negatives % _TEST_EVERY and not row.wanted_examples:
        kind = NOTHING  # a few suffice to extend the outbreak
    if kind != NOTHING:
        row.has_note = HAS_NOTE | HAS_EXAMPLES
        signal.regular = event.kind == STREAM and is_regular(event, row, blocks)
    elif row.has_note & HAS_EXAMPLES and not (
        row.evidence or row.wanted_examples or (row.watched < NEW and event.kind != STREAM)
    ):
        kind, row.has_note = CALM, HAS_NOTE
    signal.high, signal.row, signal.alert_minute = row.high, row.low, row.alert_minute
    signal.low = row.low if event.kind == STREAM else event.low
    return kind
