"""What many reviews praise and blame most."""

import heapq
from collections import Counter
from collections.abc import Iterable
from dataclasses import dataclass

from pipeline.messages import Aspects

_LONGEST_NAME = 200


@dataclass(slots=True)
class MentionCounts:
    """How often an aspect was spoken of, by label."""

    aspect: str
    positive: int = 0
    negative: int = 0
    neutral: int = 0

    @property
    def total(self) -> int:
        return self.positive + self.negative + self.neutral


class Summary:
    """Holds `capacity` aspects besides the named ones. When it is full, the half with the fewest mentions is forgotten.

    From then on `exact` is false, and an aspect that was rare at first may be undercounted. Named ones never are.
    """

    def __init__(self, names: Iterable[str] = (), capacity: int = 50_000) -> None:
        self.labels: Counter[str] = Counter()  # of whole reviews
        self.exact = True
        self._named = {name: MentionCounts(name) for name in names}
        self._found: dict[str, MentionCounts] = {}
        self._capacity = capacity

    def add(self, reviews: Iterable[Aspects]) -> None:
        for review in reviews:
            self.labels[review.label] += 1
            for mention in review.aspects:
                counts = self._named.get(mention.aspect) or self._counts(mention.aspect[:_LONGEST_NAME])
                setattr(counts, mention.label, getattr(counts, mention.label) + 1)

    def praised(self, count: int = 5) -> list[MentionCounts]:
        """Those whose praise most exceeds their blame."""
        return self._leading(count, 1)

    def blamed(self, count: int = 5) -> list[MentionCounts]:
        """Those whose blame most exceeds their praise."""
        return self._leading(count, -1)

    def _leading(self, count: int, sign: int) -> list[MentionCounts]:
        def lead(counts: MentionCounts) -> int:
            return sign * (counts.positive - counts.negative)

        ahead = (counts for counts in (*self._named.values(), *self._found.values()) if lead(counts) > 0)
        return heapq.nsmallest(count, ahead, key=lambda counts: (-lead(counts), -counts.total, counts.aspect))

    def _counts(self, aspect: str) -> MentionCounts:
        if aspect not in self._found:
            if len(self._found) >= self._capacity:
                kept = heapq.nlargest(self._capacity // 2, self._found.values(), key=lambda counts: counts.total)
                self._found, self.exact = {counts.aspect: counts for counts in kept}, False
            self._found[aspect] = MentionCounts(aspect)
        return self._found[aspect]
