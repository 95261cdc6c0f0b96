"""The writes that processing a chunk adds to the transaction."""

from collections.abc import Callable, Mapping, Sequence

import numpy as np

from pipeline.columnar.spans import Spans
from pipeline.kafka.dead_letters import DeadLetter
from pipeline.kafka.records import OVERHEAD, Headers, Write
from pipeline.kafka.topics import Topic
from pipeline.streaming import metrics

BY_KEY = -1  # in place of a partition: murmur2 of the key, over the topic's own partitions
_LARGEST_RECORD = 1 << 20  # a consumer fetches whole batches, and this is the size that clients expect


class RecordTooLarge(Exception):
    """One record alone passes its topic's limit."""


class Outbox:
    """`once_committed` holds side effects, such as metrics, that run only if the transaction commits."""

    def __init__(self, topics: Mapping[str, Topic]) -> None:
        self.topics = topics
        self.writes: list[Write] = []
        self.once_committed: list[Callable[[], None]] = []

    def limit(self, name: str) -> int:
        return min(self.topics[name].limit, _LARGEST_RECORD)

    def add(
        self,
        name: str,
        partition: int | list[int],
        keys: Spans,
        values: Spans,
        headers: Sequence[Headers] | None = None,
    ) -> None:
        """Queue records for the topic with this short name. Raises RecordTooLarge if one is over its limit, not
        counting headers.
        """
        if values.size:
            largest = OVERHEAD + int(np.max(keys.ends - keys.starts + values.ends - values.starts))
            if largest > (limit := self.limit(name)):
                raise RecordTooLarge(f"a record of {largest:,} bytes is too large for a topic that takes {limit:,}")
            self.writes.append(Write(self.topics[name].name, partition, keys, values, headers))

    def dead_letter(self, letters: Sequence[DeadLetter]) -> None:
        if letters:
            keys, values, headers = zip(*(letter.record(self.limit("dead-letters")) for letter in letters), strict=True)
            partition = letters[0].partition % self.topics["dead-letters"].partitions
            self.add("dead-letters", partition, Spans.of(keys), Spans.of(values), headers)
            reasons = [letter.reject.reason for letter in letters]
            self.once_committed.append(lambda: metrics.count_dead_letters(reasons))

    def merge(self, other: "Outbox") -> None:
        self.writes += other.writes
        self.once_committed += other.once_committed
