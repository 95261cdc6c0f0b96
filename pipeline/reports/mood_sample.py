"""A seeded sample of bounded size, for the parts of the report that cost too much on every comment."""

from typing import NamedTuple

import numpy as np

from pipeline.columnar.spans import Ints
from pipeline.context.events import THREAD, Scored
from pipeline.intake.fields import Fields

_LONGEST = 2000  # characters


class SampledComment(NamedTuple):
    text: str  # blank where the result carries none
    label: int  # the raw one
    whole: bool  # false where there is no more than a snippet


class ReservoirSample:
    """A bottom-k reservoir sample. `items` is in the order of its random keys, so any prefix is a sample too."""

    def __init__(self, size: int, fields: Fields) -> None:
        self.offered = 0
        self.items: list[SampledComment] = []
        self._size, self._fields = size, fields
        self._lots, self._chance = np.zeros(0), np.random.default_rng(0)

    def add(self, scored: Scored, entries: Ints) -> None:
        self.offered += len(entries)
        lots, held = self._chance.random(len(entries)), len(self.items)
        if held == self._size:
            entries, lots = entries[lots < self._lots[-1]], lots[lots < self._lots[-1]]
        if not len(entries):
            return
        lots = np.concatenate([self._lots, lots])
        kept = np.argsort(lots, kind="stable")[: self._size]
        new = iter(self._read(scored, entries[kept[kept >= held] - held]))
        self._lots, self.items = lots[kept], [self.items[n] if n < held else next(new) for n in kept.tolist()]

    def _read(self, scored: Scored, entries: Ints) -> list[SampledComment]:
        # A comment's entries are adjacent, and only its thread's can come before the primary one.
        events, primaries = scored.events[entries], np.flatnonzero(scored.events["is_primary"])
        before = (events["is_primary"] == 0) & (events["kind"] == THREAD)
        carriers = primaries[np.searchsorted(primaries, entries + before, "right") - 1].tolist()
        texts = self._fields.column("text", [self._fields.decode(scored.part(entry, "comment")) for entry in carriers])
        return [
            SampledComment(text[:_LONGEST], label, True)
            if isinstance(text, str)
            else SampledComment(scored.part(entry, "snippet").decode(), label, False)
            for entry, text, label in zip(entries.tolist(), texts, events["label"].tolist(), strict=True)
        ]
