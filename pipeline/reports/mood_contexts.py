"""The threads and keywords that soured, and those that are most negative."""

import heapq
import math
from typing import NamedTuple

import numpy as np

from pipeline.classifier.labels import NEGATIVE
from pipeline.columnar.spans import Ints
from pipeline.context.events import KEYWORD, THREAD, Scored
from pipeline.messages import Alert

LARGE = 20  # comments that take a side
_MAX_ALERTS = 200
_MAX_SOURED = 10


class ContextCounts(NamedTuple):
    context: str
    sided: int
    negative: int


class ContextRanking:
    """Raw verdicts by context. Past `capacity` the smaller half is forgotten, and `exact` turns false."""

    def __init__(self, capacity: int = 50_000) -> None:
        self.exact, self._capacity = True, capacity
        self._keys = np.zeros(0, np.uint64)
        self._sided: Ints = np.zeros(0, np.int64)
        self._negative: Ints = np.zeros(0, np.int64)
        self._names: dict[int, str] = {}  # of the large ones

    def add(self, scored: Scored) -> None:
        entries = np.flatnonzero(
            np.isin(scored.events["kind"], (THREAD, KEYWORD)) & (scored.events["label"] <= NEGATIVE)
        )
        own, negative = scored.events["high"][entries], scored.events["label"][entries] == NEGATIVE
        keys, owners = np.unique(np.concatenate([self._keys, own]), return_inverse=True)
        self._sided = np.bincount(owners, np.concatenate([self._sided, np.ones(len(own))])).astype(np.int64)
        self._negative = np.bincount(owners, np.concatenate([self._negative, negative])).astype(np.int64)
        large = self._sided[owners[len(self._keys) :]] >= LARGE
        self._keys = keys
        for key, entry in dict(zip(own[large].tolist(), entries[large].tolist(), strict=True)).items():
            if key not in self._names:
                self._names[key] = scored.part(entry, "context").decode()
        if len(keys) > self._capacity:
            kept = np.argsort(-self._sided, kind="stable")[: self._capacity // 2]
            self._keys, self._sided, self._negative = keys[kept], self._sided[kept], self._negative[kept]
            self._names = {key: self._names[key] for key in self._keys[self._sided >= LARGE].tolist()}
            self.exact = False

    def most_negative(self, count: int = 10) -> list[ContextCounts]:
        """Of the large ones that are mostly negative, those whose share is most surely high."""
        sour = (self._sided >= LARGE) & (2 * self._negative > self._sided)
        rows = zip(self._keys[sour].tolist(), self._sided[sour].tolist(), self._negative[sour].tolist(), strict=True)
        standings = (ContextCounts(self._names[key], sided, negative) for key, sided, negative in rows)
        surest = heapq.nsmallest(count, standings, lambda s: (1 / math.sqrt(s.sided) - s.negative / s.sided, s.context))
        return sorted(surest, key=lambda standing: -standing.negative / standing.sided)


class AlertCollector:
    """Counts every alert, and keeps the sharpest."""

    def __init__(self) -> None:
        self.count = 0
        self.alerts: list[Alert] = []

    def add(self, alerts: list[Alert]) -> None:
        self.count += len(alerts)
        self.alerts = heapq.nlargest(_MAX_ALERTS, [*self.alerts, *alerts], lambda alert: alert.share - alert.baseline)

    def leading(self) -> dict[str, list[Alert]]:
        """The contexts to show, and the alerts of each, sharpest first."""
        grouped: dict[str, list[Alert]] = {}
        for alert in self.alerts:
            if alert.context in grouped or len(grouped) < _MAX_SOURED:
                grouped.setdefault(alert.context, []).append(alert)
        return grouped


def entries_in(context: str, scored: Scored, entries: Ints) -> Ints:
    """Those of the entries that count toward a context."""
    name = context.encode()
    entries = entries[scored.texts["context"][entries] == len(name)]
    starts = scored.texts["at"][entries]
    for offset in reversed(range(len(name))):  # names differ most at their ends
        if not len(entries):
            break
        same = scored.data[starts + offset] == name[offset]
        entries, starts = entries[same], starts[same]
    return np.asarray(entries, np.int64)
