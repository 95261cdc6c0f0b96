"""Checks results against what was sent. It shares no code with the product."""

from collections import Counter, defaultdict
from collections.abc import Mapping
from typing import Any, NamedTuple


class Findings(NamedTuple):
    lost: int
    doubled: int
    wrong: int


class Audit:
    """Give it each partition's results in order. Comments must count toward one context only, and within one window."""

    def __init__(self) -> None:
        self.times_seen: Counter[int] = Counter()
        self.complete = 0  # every comment numbered below this has a result
        self._wrong = 0
        self._sizes: dict[str, int] = defaultdict(int)
        self._negatives: dict[str, int] = defaultdict(int)

    def see(self, result: Mapping[str, Any]) -> None:
        self.times_seen[int(result["id"])] += 1
        while self.complete in self.times_seen:
            self.complete += 1
        if context := result.get("context"):
            size, negatives = self._sizes[context], self._negatives[context]
            if result["context_size"] != size or abs((result["context_share"] or 0) - negatives / max(size, 1)) > 1e-4:
                self._wrong += 1
            self._sizes[context] += result["raw_label"] in ("positive", "negative")
            self._negatives[context] += result["raw_label"] == "negative"

    def findings(self, sent: int) -> Findings:
        """`sent` comments were written, numbered from 0."""
        lost = sum(number not in self.times_seen for number in range(sent))
        return Findings(lost, self.times_seen.total() - (sent - lost), self._wrong)
