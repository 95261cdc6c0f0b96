"""Reads the checkpoints of newly assigned partitions and restores their state, in a background thread."""

import logging
import time
from collections.abc import Callable
from concurrent.futures import Future, ThreadPoolExecutor

import msgspec

from pipeline.errors import SettingsError, TryAgain
from pipeline.kafka import checkpoints
from pipeline.kafka.checkpoints import Checkpoint
from pipeline.kafka.clients import TRANSACTION_SECONDS
from pipeline.kafka.reader import RangeReader
from pipeline.kafka.records import TopicPartition
from pipeline.kafka.topics import is_another_topic
from pipeline.streaming.group import GroupMembership
from pipeline.streaming.maintenance import Maintenance
from pipeline.streaming.stage import Stage, StateMismatch
from pipeline.streaming.task_manager import Recovered

log = logging.getLogger(__name__)

_STALE_LEADER_SECONDS = 60  # how long a deposed leader may go on serving its shorter log
_LONGEST_TRANSACTION_SECONDS = TRANSACTION_SECONDS + 15  # Kafka looks for those that have timed out every 10 s
_HELD = (
    "Kafka holds the group's offsets of %s for a transaction that should have ended; going on from `checkpoints`. "
    "Restart the group's coordinator, or each rebalance will take this long"
)


class Recovery:
    def __init__(self, member: GroupMembership, reader: RangeReader, maintenance: Maintenance) -> None:
        self._member, self._reader, self._maintenance = member, reader, maintenance
        self._threads = ThreadPoolExecutor(2, "recovery")
        self._mismatched_since: float | None = None

    def begin(
        self, stage: Stage, tps: list[TopicPartition], wanted: Callable[[], bool]
    ) -> Future[dict[TopicPartition, Recovered]]:
        """Start recovering some partitions. The future may raise TryAgain or Fatal."""
        self._maintenance.sweep_soon(after_trouble=True)  # the last owner may have died inside a transaction
        return self._threads.submit(self._recover, stage, tps, wanted)

    def _recover(
        self, stage: Stage, tps: list[TopicPartition], wanted: Callable[[], bool]
    ) -> dict[TopicPartition, Recovered]:
        topics = {topic.name: topic for topic in self._maintenance.refresh_topics().values()}
        if not (source := topics.get(tps[0].topic)):
            raise TryAgain(f"there is no topic {tps[0].topic}")
        stored, found = self._checkpoints(stage, tps, wanted)
        remade = [tp for tp in found if is_another_topic(found[tp].topic_id, source.id)]
        if remade:
            log.warning("%s was deleted and made again, so it is read from its start", source.name)
        # Version 1 wrote an empty id and offset 0 for a partition that it had not begun.
        new = [tp for tp in tps if tp not in found or not (found[tp].topic_id or found[tp].offset)]
        current = {tp: found.get(tp, Checkpoint("", 0)) for tp in tps}
        for tp, offset in stage.first_offsets(self._reader.lookups, remade + new).items():
            current[tp] = msgspec.structs.replace(current[tp], offset=offset, leader_epoch=None)
        try:
            states = stage.restore(self._reader, {tp.partition: own for tp, own in current.items()}, wanted)
        except StateMismatch as error:
            raise self._mismatch_error(error, unchanged=self._checkpoints(stage, tps, wanted)[1] == found) from None
        self._mismatched_since = None if stage.stateful else self._mismatched_since
        current = {
            p: msgspec.structs.replace(own, topic_id=source.id or own.topic_id, v=2) for p, own in current.items()
        }
        return {p: Recovered(own, states[p.partition], own == stored.get(p)) for p, own in current.items()}

    def _checkpoints(
        self, stage: Stage, tps: list[TopicPartition], wanted: Callable[[], bool]
    ) -> tuple[dict[TopicPartition, Checkpoint], dict[TopicPartition, Checkpoint]]:
        """The checkpoints in the group's offsets; and the same, completed from the `checkpoints` topic."""
        topics, committed = self._maintenance.topics, self._committed(tps, wanted)
        stored = {tp: own for tp, text in committed.items() if (own := checkpoints.from_metadata(text, topics))}
        keys = {checkpoints.key_of(stage.name, tp): tp for tp in tps if tp not in stored}
        if not keys:
            return stored, stored
        self._maintenance.fence_first_release(stage, list(keys.values()))
        values = checkpoints.read(self._reader, topics, keys, wait=True)
        return stored, stored | {keys[key]: checkpoints.decode(value, Checkpoint) for key, value in values.items()}

    def _committed(self, tps: list[TopicPartition], wanted: Callable[[], bool]) -> dict[TopicPartition, str | None]:
        """The metadata of the group's offsets; or none, if a transaction holds them for longer than one of ours can last.

        A restarted Kafka 4.4 that loaded the group twice at once can miss a transaction's end. The `checkpoints` topic has it.
        """
        deadline = time.monotonic() + _LONGEST_TRANSACTION_SECONDS
        while (committed := self._member.committed(tps)) is None:
            if not wanted():
                raise TryAgain("the group's offsets are no longer wanted")
            if time.monotonic() > deadline:
                log.warning(_HELD, tps[0].topic)
                return {}
            log.warning("waits for Kafka to give the group's offsets of %s", tps[0].topic)
        return committed

    def _mismatch_error(self, error: StateMismatch, unchanged: bool) -> TryAgain | SettingsError:
        """The error to raise for state that does not match its checkpoint. It is fatal only if no race or failover
        explains it.
        """
        if not unchanged:
            return TryAgain("was fenced: another worker has committed to them meanwhile")
        self._mismatched_since = self._mismatched_since or time.monotonic()
        replicated = self._maintenance.topics["contexts-changelog"].replicas > 1
        if replicated and time.monotonic() < self._mismatched_since + _STALE_LEADER_SECONDS:
            return TryAgain("the changelog does not match the checkpoint, perhaps for a change of leader")
        return SettingsError(str(error))
