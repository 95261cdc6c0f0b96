"""What a lane will write in its next transaction."""

from collections import defaultdict
from collections.abc import Callable, Mapping, Sequence

from pipeline.broker.dead_letters import DeadLetter
from pipeline.broker.records import RecordBatch, encode
from pipeline.broker.topics import Topic
from pipeline.broker.writer import Place
from pipeline.spans import Spans
from pipeline.streaming import metrics

_LARGEST_BATCH = 1 << 20  # a consumer fetches whole batches, and this is the size that clients expect


class Outbox:
    """`once_committed` holds what may be done only if the transaction commits, such as counting."""

    def __init__(self, topics: Mapping[str, Topic]) -> None:
        self.topics = topics
        self.batches: dict[Place, list[RecordBatch]] = defaultdict(list)
        self.once_committed: list[Callable[[], None]] = []

    def limit(self, name: str) -> int:
        return min(self.topics[name].limit, _LARGEST_BATCH)

    def add(self, name: str, partition: int, keys: Spans, values: Spans, headers: Spans | None = None) -> None:
        """Raises RecordTooLarge, so that nothing is sent that the broker would refuse."""
        if values.size:
            topic = self.topics[name]
            self.batches[topic.name, partition % topic.partitions] += encode(keys, values, self.limit(name), headers)

    def bury(self, letters: Sequence[DeadLetter]) -> None:
        if letters:
            columns = zip(*(letter.record(self.limit("dead-letters")) for letter in letters), strict=True)
            self.add("dead-letters", letters[0].partition, *map(Spans.of, columns))
            reasons = [letter.reject.reason for letter in letters]
            self.once_committed.append(lambda: metrics.count_dead_letters(reasons))

    def merge(self, other: "Outbox") -> None:
        for place, batches in other.batches.items():
            self.batches[place] += batches
        self.once_committed += other.once_committed
