"""Counts results in arrays, a batch at a time, for the metrics to read."""

import time
from collections.abc import Sequence

import msgspec
import numpy as np
from numpy.typing import NDArray

from pipeline.classifier.labels import LABELS, UNKNOWN
from pipeline.columnar.byte_ops import digest
from pipeline.columnar.compiled import helper, kernel
from pipeline.columnar.spans import Bytes, Ints, Spans
from pipeline.context.events import Scored, StructArray
from pipeline.intake.times import NO_TIME

MAX_KEYWORDS = 200  # keywords that get metrics; each adds seven series
LATENCY_BOUNDS_MS = np.array([5, 10, 25, 50, 100, 250, 500, 1000, 2500, 10_000, 60_000, 600_000])
_SLOTS = 1024
_LATENCY, _UNKNOWN, _RECENT = range(3)


class ResultCounters:
    """`counts[k, raw label, label]` counts all results for k = 0, and otherwise those that mention keyword k - 1."""

    def __init__(self, keywords: Sequence[str]) -> None:
        self.keywords = keywords[:MAX_KEYWORDS]
        self.counts = np.zeros((1 + len(self.keywords), len(LABELS), len(LABELS)), np.int64)
        self.latencies = np.zeros(len(LATENCY_BOUNDS_MS) + 1, np.int64)
        self._sums, self._index = np.zeros(3), np.zeros((_SLOTS, 2), np.int64)
        if keywords:
            _index(Spans.of([msgspec.json.encode(name) for name in self.keywords]), self._index)

    @property
    def unknown_share(self) -> float:
        return float(self._sums[_UNKNOWN] / max(1.0, self._sums[_RECENT]))

    @property
    def latency_seconds(self) -> float:
        return float(self._sums[_LATENCY] / 1000)

    def add(self, scored: Scored, verdicts: StructArray) -> None:
        now = int(time.time() * 1000)
        _add(
            scored.events,
            scored.texts,
            scored.data,
            verdicts,
            now,
            self._index,
            self.counts,
            self.latencies,
            self._sums,
        )


@helper
def _slot(index: Ints, data: Bytes, start: int, end: int) -> tuple[int, int]:
    name = int(np.int64(digest(data, start, end)[0]))
    slot = name & (_SLOTS - 1)
    while index[slot, 1] and index[slot, 0] != name:
        slot = (slot + 1) & (_SLOTS - 1)
    return slot, name


@kernel
def _index(names: Spans, index: Ints) -> None:
    for number in range(len(names.starts)):
        slot, name = _slot(index, names.data, names.starts[number], names.ends[number])
        index[slot, 0], index[slot, 1] = name, number + 1


@kernel
def _add(
    events: StructArray,
    texts: StructArray,
    data: Bytes,
    verdicts: StructArray,
    now: int,
    index: Ints,
    counts: Ints,
    latencies: Ints,
    sums: NDArray[np.float64],
) -> None:
    for entry in range(len(events)):
        if not events[entry].is_primary:
            continue
        text, raw, label = texts[entry], events[entry].label, verdicts[entry].label
        counts[0, raw, label] += 1
        sums[_UNKNOWN], sums[_RECENT] = sums[_UNKNOWN] * 0.999 + (raw == UNKNOWN), sums[_RECENT] * 0.999 + 1
        if text.sent_ms != NO_TIME:
            delay, bucket = max(0, now - text.sent_ms), 0
            for bound in LATENCY_BOUNDS_MS:
                bucket += delay > bound
            latencies[bucket] += 1
            sums[_LATENCY] += delay
        at = text.at + text.context + text.id + text.snippet
        end = at + text.keywords
        while at < end:  # JSON strings, with commas between
            start, at = at, at + 1
            while at < end and data[at] != 0x22:
                at += 2 if data[at] == 0x5C else 1
            keyword = index[_slot(index, data, start, min(at + 1, end))[0], 1]
            if keyword:
                counts[keyword, raw, label] += 1
            at += 2
