"""The second stage for one partition: correct each comment's score, count it, and watch its contexts for alerts."""

from collections.abc import Iterator

import numpy as np

from pipeline.alerts import notes
from pipeline.alerts.born_sour import OPENINGS
from pipeline.alerts.detectors import detect
from pipeline.alerts.history import BLOCKS, DAYS
from pipeline.alerts.migration import adopt_hours, upgrade_row
from pipeline.alerts.raising import Parts, Raised, raise_alerts
from pipeline.alerts.signals import NOTHING, SIGNAL
from pipeline.alerts.surge import SCRATCH
from pipeline.classifier.labels import NEGATIVE
from pipeline.columnar.compiled import kernel
from pipeline.columnar.spans import Ints, Spans
from pipeline.context.adaptive import STREAM_STATISTICS, RuleConstants
from pipeline.context.events import KEYWORD, NO_CONTEXT, NO_SCORE, STREAM, THREAD, StructArray
from pipeline.context.rows import ROWS
from pipeline.context.table import KEY_BYTES, Table, TableArrays, find_or_add_row, find_row, has_room, touch
from pipeline.context.windows import RULES, correct_score, count_comment, window_key
from pipeline.settings import Settings

_OPTIONS = np.dtype(
    [(name, "i8") for name in ("rule", "hours", "trend")]
    + [(name, "f8") for name in ("z", "w1", "w2", "threshold", *RuleConstants._fields)]
)
_TUNED = RuleConstants()
_KEYWORD_ALERTS = STREAM + 1  # the kind of a keyword's one row that is not an hour's
_STREAM_KEY = np.uint64(1)
_ROWS_PER_ENTRY = 2  # the most that one adds
_DAY_SECONDS = 86_400
_GRACE_SECONDS = 6 * _DAY_SECONDS  # that a row of some hours outlives its use, so that an outage does not erase it
_SWEEP_SECONDS = 60  # between searches for expired rows, at most


class PartitionState:
    """Results depend only on the order of the events, never on how they are split into batches."""

    def __init__(self, settings: Settings, max_rows: int = ROWS.max_rows, constants: RuleConstants = _TUNED) -> None:
        self.table, self.history, self.notes = Table(ROWS._replace(max_rows=max_rows)), Table(BLOCKS), notes.Notes()
        self.streams, self.openings = np.zeros(2, STREAM_STATISTICS), np.zeros(2, OPENINGS)  # of threads; of keywords
        options = (
            RULES.index(settings.rule),
            settings.keyword_hours,
            settings.trend,
            settings.z,
            settings.w1,
            settings.w2,
        )
        self._options = np.array([(*options, settings.alert_threshold, *constants)], _OPTIONS)
        self._cooldown, self._next_sweep = settings.alert_cooldown, 0.0
        self._lifetime = settings.thread_days * _DAY_SECONDS
        self._hour_lifetime = settings.keyword_hours * 3600 + _GRACE_SECONDS

    def correct(
        self, events: StructArray, entries: Ints, verdicts: StructArray, now: float, parts: Parts | None = None
    ) -> Raised:
        """Process `events[entries]` in order, and fill in their `verdicts`. Alerts are raised only if `parts` is given."""
        self.expire(now)
        done, raised, signals = 0, [], np.empty(len(entries), SIGNAL)
        while True:
            state = self.table.arrays, self.history.arrays, self.streams, self.openings
            done, count = _process(events, entries, done, verdicts, signals, *state, self._options, int(now))
            if count and parts:
                raised += raise_alerts(signals[:count], events, parts, self.notes, self._cooldown)
            if done == len(entries):
                return raised
            self._drop_notes(self.table.make_room(_ROWS_PER_ENTRY))
            self.history.make_room(1)

    def expire(self, now: float) -> None:
        """Remove the rows that have not been touched for their lifetime. It is cheap to call often."""
        if now >= self._next_sweep:
            self._next_sweep, rows = now + min(_SWEEP_SECONDS, self._lifetime / 10), self.table.live
            lifetimes = np.where(rows["kind"] == KEYWORD, self._hour_lifetime, self._lifetime)
            self._drop_notes(self.table.remove(now - rows["touched"] > lifetimes))
            self.history.remove(
                now - self.history.live["touched"] > min(self._lifetime, DAYS * _DAY_SECONDS + _GRACE_SECONDS)
            )

    def flush(self) -> Iterator[tuple[Spans, Spans]]:
        """The keys and values of the changelog records for all changes since the last flush."""
        return (store.flush() for store in (self.table, self.history, self.notes) if store.has_changes)

    def forget_changes(self) -> None:
        for store in (self.table, self.history, self.notes):
            store.forget_changes()

    def load(self, keys: Spans, values: Spans) -> None:
        """Apply changelog records in order; then call `loaded` on both tables. Raises SettingsError."""
        tags = np.zeros(keys.size, np.uint8)
        tagged = np.flatnonzero(keys.ends - keys.starts == KEY_BYTES + 1)
        tags[tagged] = keys.data[keys.ends[tagged] - 1]
        of_history, of_notes = tags == ord(BLOCKS.tag), tags == ord(notes.TAG)
        for store, own in ((self.table, ~(of_history | of_notes)), (self.history, of_history), (self.notes, of_notes)):
            store.load(keys.take(np.flatnonzero(own)), values.take(np.flatnonzero(own)))

    def _drop_notes(self, removed: StructArray) -> None:
        if owners := set(removed[removed["has_note"] > 0][["high", "low"]].tolist()):
            self.notes.drop_those_of(owners)


@kernel
def _process(
    events: StructArray,
    entries: Ints,
    first: int,
    verdicts: StructArray,
    signals: StructArray,
    table: TableArrays,
    history: TableArrays,
    streams: StructArray,
    openings: StructArray,
    all_options: StructArray,
    now: int,
) -> tuple[int, int]:
    """Returns the first entry for whose rows there may be no room, and the number of signals."""
    options, count, scratch = all_options[0], 0, np.empty(SCRATCH)
    for i in range(first, len(entries)):
        event, verdict = events[entries[i]], verdicts[entries[i]]
        verdict.negative, verdict.label, verdict.size, verdict.share = event.negative, event.label, 0, NO_SCORE
        if event.kind == NO_CONTEXT:
            continue
        if not (has_room(table, _ROWS_PER_ENTRY) and has_room(history, 1)):
            return i, count
        # 1. Correct the score by the context's window.
        polar, side = event.label <= NEGATIVE, int(event.kind != THREAD)
        high, low = (_STREAM_KEY, _STREAM_KEY) if event.kind == STREAM else (event.high, window_key(event, 0))
        number = find_or_add_row(table, high, low, event.kind) if polar else find_row(table, high, low)
        if event.is_primary:
            correct_score(event, verdict, table, number, streams[side], options)
        if number >= 0:
            touch(table, number, now)
        if not polar:
            continue
        # 2. Find the row that holds the state of the context's alerts, and count the comment.
        row = window_row = table.rows[number]
        if event.kind == KEYWORD:
            number = find_or_add_row(table, high, ~event.low, _KEYWORD_ALERTS)
            row = table.rows[number]
            touch(table, number, now)
            if not row.size:
                adopt_hours(event, row, table, options.hours)
            count_comment(event, window_row)
        elif row.version == 1:
            upgrade_row(row, table.version)
        count_comment(event, row)
        # 3. Watch for an alert.
        signal = signals[count]
        signal.entry = entries[i]
        signal.kind = detect(event, row, history, openings[side], scratch, options.threshold, now, signal)
        count += signal.kind != NOTHING
    return len(entries), count
