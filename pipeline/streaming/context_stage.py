"""The context agent's work: `scored` + the table -> `sentiment`, `alerts` and the table's changelog."""

import contextlib
import copy
import time
from collections.abc import Callable, Mapping, MutableMapping

import msgspec
import numpy as np

from pipeline.columnar.spans import Spans
from pipeline.context.adaptive import STREAM_STATISTICS
from pipeline.context.events import VERDICT, Scored
from pipeline.errors import TryAgain
from pipeline.intake.rejects import Reject
from pipeline.job.partition_state import PartitionState
from pipeline.job.results import encode_results
from pipeline.job.stages import Scorer
from pipeline.kafka.checkpoints import Checkpoint
from pipeline.kafka.dead_letters import DeadLetter
from pipeline.kafka.reader import RangeReader
from pipeline.kafka.records import OVERHEAD, TopicPartition
from pipeline.kafka.registry import Encode
from pipeline.kafka.topics import Topic
from pipeline.messages import MAX_NAME_BYTES, Alert
from pipeline.settings import Settings
from pipeline.streaming import metrics, origins
from pipeline.streaming.bootstrap import START_OVER
from pipeline.streaming.freshness import Freshness, input_time_header
from pipeline.streaming.note_privacy import NotePrivacy
from pipeline.streaming.outbox import BY_KEY, Outbox
from pipeline.streaming.poison_records import NOT_THE_RECORDS_FAULT, PoisonFilter
from pipeline.streaming.samples import TOPICS, sample_batch
from pipeline.streaming.scored_format import unpack
from pipeline.streaming.stage import Chunk, Stage, StateCorrupted, StateMismatch

_NOT_OURS = Reject("InternalError", "Moodvane did not write this record")


def _fitted(alert: Alert, limit: int) -> bytes:
    """An alert's JSON. Its oldest examples are dropped until it fits `limit` bytes."""
    while len(encoded := msgspec.json.encode(alert)) > limit and alert.examples:
        del alert.examples[0]
    return encoded


class ContextStage(Stage):
    """`table` is the Faust table, which maps each partition to its state. `encoders` are for topics that are not JSON."""

    name, sources, stateful = "context", ("scored",), True

    def __init__(
        self,
        settings: Settings,
        topics: Mapping[str, Topic],
        table: MutableMapping[int, PartitionState],
        encoders: Mapping[str, Encode] = {},
    ) -> None:
        self._settings, self._changelog, self._table = settings, topics["contexts-changelog"].name, table
        self._freshness, self._privacy, self._encoders = Freshness(settings), NotePrivacy(settings), encoders
        self._poison = PoisonFilter(self.name, self._canary)

    def restore(
        self, reader: RangeReader, checkpoints: Mapping[int, Checkpoint], wanted: Callable[[], bool]
    ) -> dict[int, object]:
        restored = {partition: PartitionState(self._settings) for partition in checkpoints}
        tps = [TopicPartition(self._changelog, partition) for partition in checkpoints]
        for tp, records in reader.read(reader.offset_ranges(tps, wait=True), wanted):
            restored[tp.partition].load(records.keys(), records.values)
        for partition, checkpoint in checkpoints.items():
            table, history = restored[partition].table, restored[partition].history
            table.loaded(checkpoint.serial)
            history.loaded(checkpoint.history_serial)
            rows = len(table) + len(history)
            if rows != checkpoint.rows or checkpoint.newest not in (None, table.newest_serial):
                raise StateMismatch(
                    f"partition {partition} of {self._changelog} holds {rows:,} rows where {checkpoint.rows:,} "
                    f"{'others ' * (rows == checkpoint.rows)}were committed, so it or the checkpoints were "
                    f"deleted or changed: restore them, or {START_OVER}"
                )
            statistics = [
                sums[: len(STREAM_STATISTICS.names or ())] for sums in checkpoint.streams
            ]  # version 1 has more
            restored[partition].streams[: len(statistics)] = statistics
            restored[partition].openings[: len(checkpoint.openings)] = checkpoint.openings
        return {**restored}

    def open(self, partition: int, state: object) -> None:
        assert isinstance(state, PartitionState)
        self._table[partition] = state
        self._privacy.opened(partition)

    def close(self, partition: int) -> None:
        self._table.pop(partition, None)

    def process(self, chunk: Chunk) -> None:
        self._table[chunk.tp.partition].expire(time.time())
        self._privacy.sweep(chunk.tp.partition, self._table[chunk.tp.partition].notes, time.time())
        if chunk.one_by_one:
            for row in range(len(chunk.records.offsets)):
                self._correct_one_by_one(chunk, row)
        else:
            self._correct_all(chunk)
        self._log_changes(chunk, self._table[chunk.tp.partition])

    def _correct_all(self, chunk: Chunk) -> None:
        for rows, scored in unpack(chunk.records.values):
            if scored is None:
                chunk.outbox.dead_letter([chunk.dead_letter(rows.start, _NOT_OURS)])
                continue
            chunk.comments += len(scored.events)
            try:
                self._correct(self._table[chunk.tp.partition], scored, chunk.outbox)
            except NOT_THE_RECORDS_FAULT:
                raise
            except Exception as error:
                raise StateCorrupted from error

    def _log_changes(self, chunk: Chunk, state: PartitionState) -> None:
        table, history, checkpoint = state.table, state.history, chunk.checkpoint
        for keys, values in state.flush():
            chunk.outbox.add("contexts-changelog", chunk.tp.partition, keys, values)
        checkpoint.rows, checkpoint.serial, checkpoint.newest = (
            len(table) + len(history),
            table.serial,
            table.newest_serial,
        )
        checkpoint.streams, checkpoint.openings = (
            [tuple(row) for row in own.tolist()] for own in (state.streams, state.openings)
        )
        checkpoint.history_serial = history.serial
        if evictions := table.evictions + history.evictions:
            table.evictions = history.evictions = 0
            chunk.outbox.once_committed.append(lambda: metrics.EVICTIONS.inc(evictions))

    def _correct(self, state: PartitionState, scored: Scored, outbox: Outbox) -> None:
        verdicts = np.empty(len(scored.events), VERDICT)
        raised = state.correct(scored.events, np.arange(len(verdicts)), verdicts, time.time(), scored.part)
        keys, values = encode_results(scored, verdicts)
        outbox.add("sentiment", BY_KEY, keys, self._encoded("sentiment", values))
        outbox.once_committed.append(lambda: metrics.RESULTS.counters.add(scored, verdicts))
        if raised:
            self._write_alerts(
                [alert for _, alert in raised], [int(scored.texts["sent_ms"][n]) for n, _ in raised], outbox
            )

    def _write_alerts(self, alerts: list[Alert], input_times: list[int], outbox: Outbox) -> None:
        limit, now_ms = outbox.limit("alerts") - OVERHEAD - MAX_NAME_BYTES - 64, time.time() * 1000
        keys, values = Spans.of([alert.context for alert in alerts]), Spans.of([_fitted(a, limit) for a in alerts])
        outbox.add("alerts", BY_KEY, keys, self._encoded("alerts", values), list(map(input_time_header, input_times)))
        current = [
            a for a, sent in zip(alerts, input_times, strict=True) if not self._freshness.is_stale(a, sent, now_ms)
        ]
        seconds = max(60, 60 * self._settings.alert_cooldown)
        outbox.once_committed.append(lambda: metrics.RESULTS.count_alerts(alerts, current, seconds))

    def _encoded(self, topic: str, messages: Spans) -> Spans:
        encode = self._encoders.get(topic)
        return Spans.of([encode(message or b"") for message in messages.items()]) if encode else messages

    def _canary(self) -> None:
        plain = msgspec.structs.replace(self._settings, field=(), where=(), model="fast")
        self._correct(PartitionState(plain), Scorer(plain).score(sample_batch())[0].scored, Outbox(TOPICS))

    def _correct_one_by_one(self, chunk: Chunk, row: int) -> None:
        """Process a record that has failed before. Each attempt works on a copy of the state, which is kept only on success."""
        ((_, scored),) = unpack(chunk.records.values.take(slice(row, row + 1)))
        if scored is None:
            return chunk.outbox.dead_letter([chunk.dead_letter(row, _NOT_OURS)])

        def attempt(entries: slice) -> None:
            state, outbox = copy.deepcopy(self._table[chunk.tp.partition]), Outbox(chunk.outbox.topics)
            self._correct(state, scored.take(entries), outbox)
            self._table[chunk.tp.partition] = state
            chunk.outbox.merge(outbox)

        def on_poison(entry: int, reject: Reject) -> None:
            if scored.events[entry]["is_primary"]:  # count-only entries need no dead letter
                chunk.outbox.dead_letter([self._dead_letter(chunk, row, scored, entry, reject)])

        self._poison.run(range(len(scored.events)), attempt, on_poison)

    def _dead_letter(self, chunk: Chunk, row: int, scored: Scored, entry: int, reject: Reject) -> DeadLetter:
        """A dead letter with the input record, fetched again; or with the carried fields, if that record has been deleted."""
        tp, offset = origins.origin_of(chunk.records.messages[row], entry) or (
            chunk.tp,
            int(chunk.records.offsets[row]),
        )
        if tp != chunk.tp:
            with contextlib.suppress(TryAgain):
                for _, found in RangeReader(self._settings).read({tp: range(offset, offset + 1)}):
                    for message in found.messages:
                        return DeadLetter.of(reject, tp, offset, message.timestamp()[1], message)
        return DeadLetter(reject, *tp, offset, scored.part(entry, "id"), scored.part(entry, "comment"))
