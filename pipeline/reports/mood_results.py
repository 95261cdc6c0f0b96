"""All of a report's results: numbers in memory, texts in a temporary file, and the alerts that they raise."""

from collections.abc import Iterable, Iterator
from typing import Any

import msgspec
import numpy as np
from numpy.typing import NDArray

from pipeline.classifier.labels import NEGATIVE
from pipeline.columnar.spans import Ints, Spans
from pipeline.context.events import KEYWORD, THREAD
from pipeline.context.routing import Routed
from pipeline.files.results import ResultReader
from pipeline.files.scoring import OnDropped, score_in_time_order
from pipeline.files.spool import Extent, Spool
from pipeline.intake.comments import Batch, Dropped
from pipeline.messages import Alert
from pipeline.settings import Settings

LARGE = 20  # opinions, of a context that gets a trend


class ResultColumns:
    """`times`, `raw`, `labels` and `has_text` have an item for each comment.

    `context_keys` and `context_rows` have one for each pair of an opinion and a thread or keyword that it counts toward.
    Alerts are not part of a result, so they are found again from the raw labels, as the pipeline found them.
    """

    def __init__(self, batches: Iterable[Batch], settings: Settings, spool: Spool, on_dropped: OnDropped) -> None:
        self._reader, self._spool = ResultReader(settings), spool
        self._texts: list[tuple[Extent, ...]] = []
        self._parts: list[tuple[NDArray[Any], ...]] = []
        self.size, self.alerts, self.names = 0, list[Alert](), dict[int, str]()
        unnamed = None
        for scored, _, alerts in score_in_time_order(
            batches, self, msgspec.structs.replace(settings, rule="none"), on_dropped
        ):
            if unnamed is None:  # every batch has been read
                self._join()
                keys, sizes = np.unique(self.context_keys, return_counts=True)
                unnamed = keys[sizes >= LARGE]
            self.alerts += alerts
            entries = np.flatnonzero(
                np.isin(scored.events["high"], unnamed) & np.isin(scored.events["kind"], (THREAD, KEYWORD))
            )
            keys, firsts = np.unique(scored.events["high"][entries], return_index=True)
            self.names |= {
                key: scored.part(entry, "context").decode()
                for key, entry in zip(keys.tolist(), entries[firsts], strict=True)
            }
            unnamed = np.setdiff1d(unnamed, keys, assume_unique=True)
        if unnamed is None:
            self._join()
        self.models = list(self._reader.models)

    def score(self, batch: Batch) -> tuple[Routed, Dropped]:
        """Stands in for the first stage, and keeps what the second does not need."""
        (routed, labels, texts), dropped = self._reader.read(batch)
        events = routed.scored.events
        own, opinions = (
            events[events["is_primary"] > 0],
            np.isin(events["kind"], (THREAD, KEYWORD)) & (events["label"] <= NEGATIVE),
        )
        comments = own["time_ms"].copy(), own["label"].copy(), labels.astype(np.uint8), texts.ends > texts.starts
        contexts = events["high"][opinions], routed.comments[opinions] + self.size, events["kind"][opinions] == THREAD
        self._parts.append((*comments, *contexts))
        self._texts.append((self._spool.put(texts.data), self._spool.put(texts.starts), self._spool.put(texts.ends)))
        self.size += len(labels)
        return routed, dropped

    def _join(self) -> None:
        kinds = np.int64, np.uint8, np.uint8, np.bool_, np.uint64, np.int64, np.bool_
        joined = [
            np.concatenate([np.empty(0, kind), *(part[n] for part in self._parts)]) for n, kind in enumerate(kinds)
        ]
        self.times, self.raw, self.labels, self.has_text, self.context_keys, self.context_rows, self.is_thread = joined
        self._parts = []

    def texts(self, rows: Ints) -> Iterator[Spans]:
        """The texts of some comments, in parts. `rows` must be in rising order."""
        first = 0
        for data, starts, ends in self._texts:
            size = starts.size // starts.dtype.itemsize
            if len(own := rows[rows.searchsorted(first) : rows.searchsorted(first + size)]):
                yield Spans(*map(self._spool.get, (data, starts, ends))).take(own - first)
            first += size
