"""The writes that processing a chunk adds to the transaction."""

from collections.abc import Callable, Iterator, Mapping, Sequence

import numpy as np

from pipeline.columnar.spans import Spans
from pipeline.kafka.dead_letters import DeadLetter
from pipeline.kafka.records import OVERHEAD, Headers, Write
from pipeline.kafka.topics import Topic
from pipeline.streaming import metrics
from pipeline.streaming.repartition import RoutedEntries, repartitioned
from pipeline.streaming.scored_format import largest_value

BY_KEY = -1  # in place of a partition: murmur2 of the key, over the topic's own partitions
_LARGEST_RECORD = 1 << 20  # a consumer fetches whole batches, and this is the size that clients expect


class RecordTooLarge(Exception):
    """One record alone passes its topic's limit."""


class Outbox:
    """`once_committed` holds side effects, such as metrics, that run only if the transaction commits."""

    def __init__(self, topics: Mapping[str, Topic]) -> None:
        self.topics = topics
        self.writes: list[Write] = []
        self.entries: list[RoutedEntries] = []
        self.once_committed: list[Callable[[], None]] = []

    def limit(self, name: str) -> int:
        return min(self.topics[name].limit, _LARGEST_RECORD)

    def add(
        self,
        name: str,
        partition: int,
        keys: Spans,
        values: Spans,
        headers: Sequence[Headers] | None = None,
    ) -> None:
        """Queue records for the topic with this short name. Raises RecordTooLarge if one is over its limit, not
        counting headers.
        """
        if values.size:
            self._check_size(name, int(np.max(keys.ends - keys.starts + values.ends - values.starts)))
            self.writes.append(Write(self.topics[name].name, partition, keys, values, headers))

    def add_entries(self, entries: RoutedEntries) -> None:
        """Queue entries for `scored`. Raises RecordTooLarge."""
        if len(entries.offsets):
            if len(entries.scored.data) > self.limit("scored") // 2:  # else all together fit
                self._check_size("scored", largest_value(entries.scored))
            self.entries.append(entries)

    def dead_letter(self, letters: Sequence[DeadLetter]) -> None:
        if letters:
            keys, values, headers = zip(*(letter.record(self.limit("dead-letters")) for letter in letters), strict=True)
            partition = letters[0].partition % self.topics["dead-letters"].partitions
            self.add("dead-letters", partition, Spans.of(keys), Spans.of(values), headers)
            reasons = [letter.reject.reason for letter in letters]
            self.once_committed.append(lambda: metrics.count_dead_letters(reasons))

    def merge(self, other: "Outbox") -> None:
        self.writes += other.writes
        self.entries += other.entries
        self.once_committed += other.once_committed

    def _check_size(self, name: str, size: int) -> None:
        if OVERHEAD + size > (limit := self.limit(name)):
            raise RecordTooLarge(f"a record of {OVERHEAD + size:,} bytes is too large for a topic that takes {limit:,}")


def writes_of(outboxes: Sequence[Outbox]) -> Iterator[Write]:
    """All that some outboxes hold, in their order for each topic."""
    for outbox in outboxes:
        yield from outbox.writes
    if entries := [part for outbox in outboxes for part in outbox.entries]:
        yield from repartitioned(entries, outboxes[0].topics["scored"], outboxes[0].limit("scored"))
