"""Which dead letters are still open, and which have been replayed or dismissed.

Letters are closed in order within each reason, so a partition's ledger holds only two offsets for each reason. The
ledgers are records of the `checkpoints` topic.
"""

from collections.abc import Iterator, Mapping

from pipeline.kafka import checkpoints
from pipeline.kafka.checkpoints import Stored
from pipeline.kafka.dead_letters import DeadLetter
from pipeline.kafka.reader import RangeReader
from pipeline.kafka.records import TopicPartition
from pipeline.kafka.topics import Topic, is_another_topic, written_topics
from pipeline.settings import Settings


class Ledger(Stored):
    """For one partition of `dead-letters`: by reason, the offset of the first letter that has not been closed so."""

    topic_id: str
    replayed: dict[str, int] = {}  # noqa: RUF012 - msgspec copies a default
    dismissed: dict[str, int] = {}  # noqa: RUF012


def ledger_key(tp: TopicPartition) -> str:
    return checkpoints.key_of("ledger", tp)


def can_be_replayed(letter: DeadLetter, settings: Settings) -> bool:
    """Whether it holds a whole input record. Others hold an alert, a cut copy, or only the news of a loss."""
    is_input = bool(letter.topic) and letter.topic not in written_topics(settings.prefix)
    return is_input and min(letter.partition, letter.offset) >= 0 and letter.value is not None and not letter.is_cut


class OpenLetters:
    """Its methods may raise TryAgain."""

    def __init__(self, settings: Settings, reader: RangeReader, topics: Mapping[str, Topic], *, wait: bool) -> None:
        """With `wait`, the ledgers are read only once every open transaction on them has ended."""
        self._settings, self._reader, topic = settings, reader, topics["dead-letters"]
        tps = topic.topic_partitions()
        self.ledgers = {tp: Ledger(topic_id=topic.id) for tp in tps}
        self.held = reader.offset_ranges(tps, wait=wait)
        keys = {ledger_key(tp): tp for tp in tps if self.held[tp]}
        for key, value in checkpoints.read(reader, topics, keys, wait=wait).items():
            if not is_another_topic((ledger := checkpoints.decode(value, Ledger)).topic_id, topic.id):
                self.ledgers[keys[key]] = ledger

    def read(
        self, ranges: Mapping[TopicPartition, range]
    ) -> Iterator[tuple[TopicPartition, list[tuple[int, DeadLetter]]]]:
        """Yield batches of the open letters in these ranges, each with its own offset."""
        for tp, records in self._reader.read(ranges):
            letters = zip(records.offsets.tolist(), map(DeadLetter.read, records.messages), strict=True)
            yield (
                tp,
                [(offset, letter) for offset, letter in letters if self._is_open(self.ledgers[tp], offset, letter)],
            )

    def _is_open(self, ledger: Ledger, offset: int, letter: DeadLetter) -> bool:
        reason = letter.reject.reason
        replayed = offset < ledger.replayed.get(reason, 0) and can_be_replayed(letter, self._settings)
        return not replayed and offset >= ledger.dismissed.get(reason, 0)
