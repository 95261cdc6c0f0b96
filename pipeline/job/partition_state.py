"""The second stage for one partition: read a comment's window, correct its score, then count it.

A thread is one row. A keyword has a row for each hour of the comments' own time, and a comment reads those up to its own.
"""

from typing import NamedTuple

import numpy as np

from pipeline.alerts.cusum import NOTHING, SIGNAL, begin_watch, continue_watch, watch
from pipeline.alerts.raising import Parts, Raised, raise_alerts
from pipeline.classifier.labels import NEGATIVE, ONE, UNKNOWN, label_of, to_fixed_point
from pipeline.columnar.byte_ops import mix
from pipeline.columnar.compiled import helper, kernel
from pipeline.columnar.spans import Ints
from pipeline.context.adaptive import CONTEXT_MEMORY, STREAM, adaptive_rule, learn
from pipeline.context.events import KEYWORD, NO_CONTEXT, NO_SCORE, THREAD, Struct, StructArray
from pipeline.context.paper import paper_rule
from pipeline.context.table import COUNT, MAX_ROWS, Index, Table, add_row, slot_of, touch
from pipeline.intake.times import NO_TIME
from pipeline.settings import Settings

RULES = ("none", "paper", "adaptive")
_PAPER, _ADAPTIVE = RULES.index("paper"), RULES.index("adaptive")
_OPTIONS = np.dtype(
    [(name, "i8") for name in ("rule", "hours", "trend", "cooldown")]
    + [(name, "f8") for name in ("z", "w1", "w2", "threshold")]
)
_HOUR_MS = 3_600_000
_KEYWORD_GRACE = 6 * 86_400  # seconds that an hour's row outlives its window, so that an outage does not erase it
_SWEEP = 60  # seconds between searches for expired rows, at most


class PartitionState:
    """Results depend only on the order of the events, never on how they are cut into batches."""

    def __init__(self, settings: Settings, max_rows: int = MAX_ROWS) -> None:
        self.table = Table(max_rows)
        self.streams = np.zeros(2, STREAM)  # threads and keywords each earn their own trust
        whole = RULES.index(settings.rule), settings.keyword_hours, settings.trend, settings.alert_cooldown
        self._options = np.array([(*whole, settings.z, settings.w1, settings.w2, settings.alert_threshold)], _OPTIONS)
        self._thread_life = settings.thread_days * 86_400
        self._keyword_life = settings.keyword_hours * 3600 + _KEYWORD_GRACE
        self._next_sweep = 0.0

    def correct(
        self, events: StructArray, entries: Ints, verdicts: StructArray, now: float, parts: Parts | None = None
    ) -> Raised:
        """Take `events[entries]` in turn, and fill in their `verdicts`. Alerts need the entries' `parts`."""
        self.expire(now)
        table, done, raised = self.table, 0, []
        signals = np.empty(len(entries), SIGNAL)
        while True:
            state = table.rows, table.index, table.changed, table.counters, self.streams
            done, count = _correct(events, entries, done, verdicts, signals, *state, self._options, int(now))
            if count and parts:
                raised += raise_alerts(signals[:count], events, parts, table.notes)
            if done == len(entries):
                return raised
            table.make_room()

    def expire(self, now: float) -> None:
        """Remove the rows that nobody has touched for their lifetime. It is cheap to call often."""
        if now >= self._next_sweep:
            self._next_sweep = now + min(_SWEEP, self._thread_life / 10)
            rows = self.table.live
            self.table.remove(
                now - rows["touched"] > np.where(rows["kind"] == THREAD, self._thread_life, self._keyword_life)
            )


@helper
def _low_key(event: Struct, hours_back: int) -> np.uint64:
    hour = np.uint64(event.time_ms // _HOUR_MS - hours_back)
    return np.uint64(event.low ^ mix(hour) if event.kind == KEYWORD else event.low)


class Window(NamedTuple):
    """A context before a comment. `recent` counts the negatives among the last `trend`."""

    size: int
    negatives: int
    recent: int
    weight: float
    total: float


@helper
def _read_window(event: Struct, rows: StructArray, index: Index, own: int, options: Struct) -> Window:
    size, negatives, recent, weight, total = 0, 0, 0, 0.0, 0.0
    for back in range(options.hours if event.kind == KEYWORD else 1):
        number = index[slot_of(rows, index, event.high, _low_key(event, back))] if back else own
        if number >= 0:
            row = rows[number]
            for bit in range(min(row.size, options.trend - size) if options.rule == _PAPER else 0):
                recent += int(np.int64(row.recent >> np.uint64(bit) & np.uint64(1)))
            faded = 1 - weight * (1 - CONTEXT_MEMORY)  # CONTEXT_MEMORY to the power of the later rows' comments
            size, negatives = size + row.size, negatives + row.negatives
            weight, total = weight + faded * row.weight, total + faded * row.total
    return Window(size, negatives, recent, weight, total)


@helper
def _judge(event: Struct, verdict: Struct, window: Window, stream: Struct, options: Struct) -> None:
    raw = event.negative / ONE
    verdict.size, verdict.share = (
        window.size,
        to_fixed_point(window.negatives / window.size) if window.size else NO_SCORE,
    )
    if event.label != UNKNOWN and options.rule == _PAPER:
        weights = options.z, options.w1, options.w2
        verdict.negative = to_fixed_point(
            paper_rule(raw, window.size, window.negatives, window.recent, options.trend, *weights)
        )
    elif event.label != UNKNOWN and options.rule == _ADAPTIVE:
        verdict.negative = to_fixed_point(adaptive_rule(raw, window.weight, window.total, stream))
    if event.label <= NEGATIVE:
        verdict.label = label_of(verdict.negative, event.neutral, True)
        learn(raw, window.weight, window.total, stream)


@helper
def _count(event: Struct, row: Struct) -> None:
    row.size, row.negatives = row.size + 1, row.negatives + event.label
    row.recent = row.recent << np.uint64(1) | np.uint64(event.label)
    row.weight, row.total = row.weight * CONTEXT_MEMORY + 1, row.total * CONTEXT_MEMORY + event.negative / ONE


@helper
def _begin(event: Struct, row: Struct, rows: StructArray, index: Index, stream: Struct, options: Struct) -> None:
    row.kind = event.kind
    for back in range(1, options.hours if event.kind == KEYWORD else 1):
        number = index[slot_of(rows, index, event.high, _low_key(event, back))]
        if number >= 0:
            continue_watch(row, rows[number])
            return
    begin_watch(row, stream)


@kernel
def _correct(
    events: StructArray,
    entries: Ints,
    first: int,
    verdicts: StructArray,
    signals: StructArray,
    rows: StructArray,
    index: Index,
    changed: Index,
    counters: Ints,
    streams: StructArray,
    all_options: StructArray,
    now: int,
) -> tuple[int, int]:
    """Returns the first entry for whose row there was no room, and the number of signals."""
    options, count = all_options[0], 0
    for i in range(first, len(entries)):
        event, verdict = events[entries[i]], verdicts[entries[i]]
        verdict.negative, verdict.label, verdict.size, verdict.share = event.negative, event.label, 0, NO_SCORE
        if event.kind == NO_CONTEXT:
            continue
        polar, low, stream = event.label <= NEGATIVE, _low_key(event, 0), streams[event.kind - THREAD]
        slot = slot_of(rows, index, event.high, low)
        if index[slot] < 0 and polar:
            if counters[COUNT] == len(rows):
                return i, count
            _begin(event, add_row(rows, index, counters, slot, event.high, low), rows, index, stream, options)
        if event.is_primary:
            window = _read_window(event, rows, index, index[slot], options)
            _judge(event, verdict, window, stream, options)
        if index[slot] >= 0:
            touch(rows, changed, counters, index[slot], now)
        if polar:
            _count(event, rows[index[slot]])
            minute, signal = 0 if event.time_ms == NO_TIME else event.time_ms // 60_000, signals[count]
            signal.entry, signal.row = entries[i], low
            signal.kind = watch(event, minute, rows[index[slot]], stream, options, signal)
            count += signal.kind != NOTHING
    return len(entries), count
