"""The job on a file: the same two stages as the stream, without a broker."""

import time
from collections.abc import Callable, Iterable, Iterator
from typing import NamedTuple

import numpy as np

from pipeline.context.events import EVENT, VERDICT, Records, Scored
from pipeline.files.ordering import time_order
from pipeline.files.spool import Spool
from pipeline.intake.comments import Batch, Dropped
from pipeline.settings import Settings
from pipeline.stages import Corrector, Scorer

_STEP = 1 << 16  # events corrected at once
OnDropped = Callable[[Batch, Dropped], None]


class Corrected(NamedTuple):
    scored: Scored
    verdicts: Records


def score_as_it_comes(batches: Iterable[Batch], settings: Settings, on_dropped: OnDropped) -> Iterator[Corrected]:
    scorer, corrector = Scorer(settings), Corrector(settings)
    for batch in batches:
        (scored, partitions, _), dropped = scorer.score(batch)
        on_dropped(batch, dropped)
        yield Corrected(scored, corrector.correct(scored.events, partitions, time.time()))


def score_in_time_order(batches: Iterable[Batch], settings: Settings, on_dropped: OnDropped) -> Iterator[Corrected]:
    """Comments reach their contexts in the order of their timestamps, and are yielded in the order of their rows."""
    scorer, corrector, now = Scorer(settings), Corrector(settings), time.time()
    with Spool() as spool:
        # 1. Score every row. Only the events stay in memory.
        tickets, raw_events, raw_partitions = [], bytearray(), bytearray()
        for batch in batches:
            (scored, partitions, _), dropped = scorer.score(batch)
            on_dropped(batch, dropped)
            raw_events += scored.events.view(np.uint8).data
            raw_partitions += partitions.astype(np.int16).data
            tickets.append((spool.put(scored.texts), spool.put(scored.data)))
        # 2. Correct them in time order.
        events, homes = np.frombuffer(raw_events, EVENT), np.frombuffer(raw_partitions, np.int16)
        order, verdicts = time_order(events["time_ms"]), np.empty(len(events), VERDICT)
        for start in range(0, len(order), _STEP):
            entries = order[start : start + _STEP]
            verdicts.put(entries, corrector.correct(events.take(entries), homes[entries].astype(np.int64), now))
        # 3. Put each batch together again.
        end = 0
        for texts_ticket, data_ticket in tickets:
            texts = spool.get(texts_ticket).copy()
            start, end = end, end + len(texts)
            yield Corrected(
                Scored(events[start:end], texts, spool.get(data_ticket), scorer.model.name), verdicts[start:end]
            )
