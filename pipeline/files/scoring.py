"""The job on a file: the same two stages as the stream, without a broker."""

import bisect
import time
from collections.abc import Callable, Iterable, Iterator
from functools import partial
from typing import NamedTuple, Protocol

import numpy as np

from pipeline.columnar.spans import Ints
from pipeline.context.events import EVENT, TEXT, VERDICT, Scored, StructArray, part_bounds
from pipeline.context.routing import Routed
from pipeline.files.ordering import time_order
from pipeline.files.spool import Spool
from pipeline.intake.comments import Batch, Dropped
from pipeline.job.stages import Corrector
from pipeline.messages import Alert
from pipeline.settings import Settings

_STEP = 1 << 16  # events corrected at once
OnDropped = Callable[[Batch, Dropped], None]


class FirstStage(Protocol):
    def score(self, batch: Batch) -> tuple[Routed, Dropped]: ...


class Corrected(NamedTuple):
    scored: Scored
    verdicts: StructArray
    alerts: list[Alert]  # in the order raised, which for a sorted file may not be this batch's


def score_as_it_comes(
    batches: Iterable[Batch], scorer: FirstStage, settings: Settings, on_dropped: OnDropped
) -> Iterator[Corrected]:
    corrector = Corrector(settings)
    for batch in batches:
        (scored, partitions, _), dropped = scorer.score(batch)
        on_dropped(batch, dropped)
        yield Corrected(scored, *corrector.correct(scored.events, partitions, time.time(), scored.part))


def score_in_time_order(
    batches: Iterable[Batch], scorer: FirstStage, settings: Settings, on_dropped: OnDropped
) -> Iterator[Corrected]:
    """Comments reach their contexts in the order of their timestamps, and are yielded in the order of their rows."""
    corrector, now = Corrector(settings), time.time()
    with Spool() as spool:
        # 1. Score every row. Only the events stay in memory.
        extents, firsts, raw_events, raw_partitions = [], [0], bytearray(), bytearray()
        for batch in batches:
            (scored, partitions, _), dropped = scorer.score(batch)
            on_dropped(batch, dropped)
            raw_events += scored.events.view(np.uint8).data
            raw_partitions += partitions.astype(np.int16).data
            extents.append((spool.put(scored.texts), spool.put(scored.data), scored.model))
            firsts.append(firsts[-1] + len(partitions))

        def part(entries: Ints, entry: int, name: str) -> bytes:
            number = bisect.bisect_right(firsts, entries[entry]) - 1
            texts, data, _ = extents[number]
            text = spool.read(texts.start + (entries[entry] - firsts[number]) * TEXT.itemsize, TEXT.itemsize)
            start, size = part_bounds(np.frombuffer(text, TEXT)[0], name)
            return spool.read(data.start + start, size)

        # 2. Correct them in time order.
        events, homes = np.frombuffer(raw_events, EVENT), np.frombuffer(raw_partitions, np.int16)
        order, verdicts, alerts = time_order(events["time_ms"]), np.empty(len(events), VERDICT), []
        for entries in np.split(order, range(_STEP, len(order), _STEP)):
            own, raised = corrector.correct(
                events.take(entries), homes[entries].astype(np.int64), now, partial(part, entries)
            )
            verdicts.put(entries, own)
            alerts += raised
        # 3. Put each batch together again.
        for (texts, data, model), start, end in zip(extents, firsts, firsts[1:], strict=False):
            scored = Scored(events[start:end], spool.get(texts).copy(), spool.get(data), model)
            yield Corrected(scored, verdicts[start:end], alerts)
            alerts = []
