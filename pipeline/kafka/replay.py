"""Closes dead letters, by copying them to `replays` for the workers to read, or by dismissing them.

The copies and the ledger that closes them commit in one transaction. Every call has the same transactional id, so it
fences an earlier one, dead or alive, before it reads the ledger.
"""

from collections import Counter
from collections.abc import Collection, Mapping
from typing import NamedTuple

from pipeline.columnar.spans import Spans
from pipeline.errors import Fenced, SettingsError, TryAgain
from pipeline.kafka import checkpoints, clients, topics
from pipeline.kafka.dead_letters import DeadLetter
from pipeline.kafka.open_letters import OpenLetters, can_be_replayed, ledger_key
from pipeline.kafka.reader import RangeReader
from pipeline.kafka.records import TopicPartition, Write
from pipeline.kafka.topics import Topic
from pipeline.kafka.transactions import TransactionalProducer
from pipeline.settings import Settings

_TRANSACTION_BYTES = 8 << 20


class ClosedLetters(NamedTuple):
    """Counts by reason."""

    closed: Counter[str]
    left: Counter[str]  # chosen, but not fit to be replayed


def close_letters(
    settings: Settings, reasons: Collection[str], before_ms: int | None, *, dismiss: bool, dry_run: bool
) -> ClosedLetters:
    """Replay or dismiss the open letters of these reasons, or of all. Raises MoodvaneError."""
    clients.reach(settings, timeout=5)
    found = topics.existing(settings, ["dead-letters", "checkpoints", *["replays"] * (not dismiss)], configs=True)
    try:
        closer = None if dry_run else _Closer(settings, found, dismiss)
        reader, outcome = RangeReader(settings), ClosedLetters(Counter(), Counter())
        letters = OpenLetters(settings, reader, found, wait=True)
        # The ranges end where the topic ends now, so a letter that fails again waits for the next call.
        ends = {} if before_ms is None else reader.lookups.offsets_at(letters.held, before_ms)
        ranges = {tp: range(own.start, min(own.stop, ends.get(tp, own.stop))) for tp, own in letters.held.items()}
        for tp, batch in letters.read(ranges):
            chosen = [(offset, letter) for offset, letter in batch if not reasons or letter.reject.reason in reasons]
            fit = [(offset, letter) for offset, letter in chosen if dismiss or can_be_replayed(letter, settings)]
            outcome.closed.update(letter.reject.reason for _, letter in fit)
            outcome.left.update(letter.reject.reason for _, letter in chosen)
            if closer:
                closer.close(letters, tp, fit)
    except Fenced:
        raise TryAgain("another `moodvane replay` has taken over; none of the letters is sent twice") from None
    return outcome._replace(left=outcome.left - outcome.closed)


class _Closer:
    def __init__(self, settings: Settings, found: Mapping[str, Topic], dismiss: bool) -> None:
        self._topics, self._dismiss = found, dismiss
        limit = min(topic.limit for topic in found.values())
        self._producer = TransactionalProducer(settings, f"{settings.prefix}.replay", limit)

    def close(self, letters: OpenLetters, tp: TopicPartition, batch: list[tuple[int, DeadLetter]]) -> None:
        """Close some of a partition's letters, in as many transactions as their size needs."""
        ledger, copies, size = letters.ledgers[tp], list[DeadLetter](), 0
        for offset, letter in batch:
            (ledger.dismissed if self._dismiss else ledger.replayed)[letter.reject.reason] = offset + 1
            if not self._dismiss:
                copies.append(letter)
                size += len(letter.key or b"") + len(letter.value or b"")
            if size > _TRANSACTION_BYTES or offset == batch[-1][0]:
                self._commit(copies, checkpoints.as_write({ledger_key(tp): ledger}, self._topics))
                copies, size = [], 0

    def _commit(self, copies: list[DeadLetter], ledger: Write) -> None:
        writes = [ledger]
        if copies:
            topic = self._topics["replays"]
            keys, values, headers = zip(*(letter.record(topic.limit) for letter in copies), strict=True)
            if values != tuple(letter.value for letter in copies):
                raise SettingsError(f"a letter is too large for {topic.name}: raise its max.message.bytes")
            writes.append(Write(topic.name, 0, Spans.of(keys), Spans.of(values), headers))
        self._producer.begin()
        self._producer.write(writes)
        self._producer.commit()
