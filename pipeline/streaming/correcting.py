"""The context agent's work: `scored` + the table -> `sentiment` and the table's changelog."""

import copy
import time
from collections.abc import Callable, Mapping

import msgspec
import numpy as np

from pipeline.broker.cluster import Cluster
from pipeline.broker.dead_letters import DeadLetter
from pipeline.broker.reader import Reader
from pipeline.broker.records import OVERHEAD, columns
from pipeline.broker.topics import Topic
from pipeline.context.contexts import Contexts
from pipeline.context.events import VERDICT, Scored
from pipeline.context.table import SERIAL
from pipeline.errors import SettingsError
from pipeline.intake.rejects import Reject
from pipeline.messages import MAX_NAME_BYTES, Alert
from pipeline.results import render
from pipeline.settings import Settings
from pipeline.spans import Spans
from pipeline.streaming import metrics
from pipeline.streaming.checkpoints import Checkpoint
from pipeline.streaming.isolation import NOT_THE_RECORDS_FAULT, single_out
from pipeline.streaming.lane import Chunk, Stage, Tainted
from pipeline.streaming.outbox import Outbox
from pipeline.streaming.packing import unpack
from pipeline.streaming.preparation import START_OVER


def _fitted(alert: Alert, limit: int) -> bytes:
    """Drop the oldest examples until it fits a small topic."""
    while len(encoded := msgspec.json.encode(alert)) > limit and alert.examples:
        del alert.examples[0]
    return encoded


class Correcting(Stage):
    """`partitions` is what the Faust table's store holds."""

    name, source, purges = "context", "scored", True

    def __init__(
        self,
        settings: Settings,
        topics: Mapping[str, Topic],
        partitions: dict[int, Contexts],
        clock: Callable[[], float] = time.time,
    ) -> None:
        self._settings, self._changelog = settings, topics["contexts-changelog"].name
        self.partitions, self._clock = partitions, clock

    async def restore(self, cluster: Cluster, partition: int, checkpoint: Checkpoint) -> None:
        contexts, reader = Contexts(self._settings), Reader(cluster, self._changelog, partition)
        reader.position = await reader.first_offset()
        async for records in reader.until(await reader.last_offset()):
            contexts.table.load(records.keys, records.values)
        contexts.table.loaded(checkpoint.serial)
        if len(contexts.table) != checkpoint.rows:
            raise SettingsError(
                f"partition {partition} of {self._changelog} holds {len(contexts.table):,} rows where {checkpoint.rows:,} "
                f"were committed, so it or the checkpoints were deleted or changed: restore them, or {START_OVER}"
            )
        contexts.streams[: len(checkpoint.streams)] = checkpoint.streams
        self.partitions[partition] = contexts

    def release(self, partition: int) -> None:
        self.partitions.pop(partition, None)

    async def handle(self, chunk: Chunk) -> None:
        self.partitions[chunk.partition].expire(self._clock())
        for rows, scored in unpack(chunk.records.values):
            chunk.comments += len(scored.events) if scored else 0
            if scored is None:
                chunk.outbox.bury(
                    [chunk.letter(rows.start, Reject("InternalError", "Moodvane did not write this record"))]
                )
            elif chunk.careful:
                self._correct_carefully(chunk, scored, rows.start)
            else:
                try:
                    self._correct(self.partitions[chunk.partition], scored, chunk.partition, chunk.outbox)
                except NOT_THE_RECORDS_FAULT:
                    raise
                except Exception as error:
                    raise Tainted from error
        table = self.partitions[chunk.partition].table
        chunk.outbox.add("contexts-changelog", chunk.partition, *table.flush())
        if table.notes.changed:
            keys, notes = table.notes.flush()
            chunk.outbox.add("contexts-changelog", chunk.partition, Spans.of(keys), Spans.of(notes))
        chunk.checkpoint.rows, chunk.checkpoint.serial = len(table), int(table.counters[SERIAL])
        chunk.checkpoint.streams = [tuple(sums) for sums in self.partitions[chunk.partition].streams.tolist()]
        if evictions := table.evictions:
            table.evictions = 0
            chunk.outbox.once_committed.append(lambda: metrics.EVICTIONS.inc(evictions))

    def _correct(self, contexts: Contexts, scored: Scored, partition: int, outbox: Outbox) -> None:
        verdicts = np.empty(len(scored.events), VERDICT)
        raised = contexts.correct(scored.events, np.arange(len(verdicts)), verdicts, self._clock(), scored.part)
        outbox.add("sentiment", partition, *render(scored, verdicts))
        outbox.once_committed.append(lambda: metrics.RESULTS.tally.add(scored, verdicts))
        if alerts := [alert for _, alert in raised]:
            limit = outbox.limit("alerts") - OVERHEAD - MAX_NAME_BYTES - 16
            outbox.add(
                "alerts", partition, *columns([(alert.context.encode(), _fitted(alert, limit)) for alert in alerts])
            )
            outbox.once_committed.append(
                lambda: metrics.RESULTS.count_alerts(alerts, max(60, 60 * self._settings.alert_cooldown))
            )

    def _correct_carefully(self, chunk: Chunk, scored: Scored, first_record: int) -> None:
        """Each attempt works on a copy of the state, which is kept only if the attempt succeeds."""

        def attempt(entries: slice) -> None:
            contexts, outbox = copy.deepcopy(self.partitions[chunk.partition]), Outbox(chunk.outbox.topics)
            self._correct(contexts, scored.take(entries), chunk.partition, outbox)
            self.partitions[chunk.partition] = contexts
            chunk.outbox.merge(outbox)

        def blame(entry: int, reject: Reject) -> None:
            if scored.events[entry]["whole"]:  # the other entries of a comment only count it
                row = max(first_record, int(chunk.records.values.ends.searchsorted(scored.texts[entry]["at"], "right")))
                place = chunk.topic, chunk.partition, int(chunk.records.offsets[row])
                chunk.outbox.bury([DeadLetter(reject, *place, scored.part(entry, "id"), scored.part(entry, "comment"))])

        single_out(range(len(scored.events)), attempt, blame)
