"""Writes the transaction markers that Kafka 4.3 and 4.4 can lose (KAFKA-20734).

If a partition has no leader while a transaction ends, as when the only broker restarts, their coordinator skips its
marker. The transaction then counts as complete but stays open on that partition, which blocks `read_committed`
consumers for good. The coordinator still knows the outcome, so the marker can be written in its place.
"""

import logging
from collections.abc import Collection
from typing import Any

from kafka import TopicPartition, errors
from kafka.protocol.producer.transaction import WriteTxnMarkersRequest

log = logging.getLogger(__name__)

_OUTCOMES = {"CompleteCommit": True, "CompleteAbort": False}
_OFFSETS_TOPIC = "__consumer_offsets"


def write_lost_markers(admin: Any, topics: Collection[str], transactional_ids: Collection[str]) -> None:
    """End what those ids have completed but left open on these topics, or on the groups' offsets. Raises KafkaError.

    No producer may be using one of the ids meanwhile.
    """
    described = [topic for topic in admin.describe_topics([*topics, _OFFSETS_TOPIC]) if not topic["error_code"]]
    leaders = {
        TopicPartition(t["name"], p["partition_index"]): p["leader_id"] for t in described for p in t["partitions"]
    }
    try:
        if not (before := _open_transactions(admin, leaders)):
            return
        # A transaction is complete only once its markers are sent. One that is open before and after that has lost them.
        ended = {own.producer_id: own for own in admin.describe_transactions(transactional_ids).values()}
        for tp, producer in before & _open_transactions(admin, leaders):
            if (own := ended.get(producer.producer_id)) and own.state.value.startswith("Prepare"):
                raise errors.ConcurrentTransactionsError("its markers are still being sent")
            if own and own.state.value in _OUTCOMES:
                log.warning("Kafka lost a transaction marker on partition %d of %s; writing it", tp.partition, tp.topic)
                _write_marker(admin, leaders[tp], tp, own, producer.coordinator_epoch)
    except errors.ClusterAuthorizationFailedError:
        log.error("writing that marker needs the ACL Alter on the cluster: grant it, and restart a worker")
    except (errors.IncompatibleBrokerVersion, errors.UnsupportedVersionError, errors.AuthorizationError):
        pass  # a broker that is too old to have the fault, or topics that we may not look into


def _open_transactions(admin: Any, tps: Collection[TopicPartition]) -> set[tuple[TopicPartition, Any]]:
    states = admin.describe_producers(tps).items()
    return {
        (tp, own) for tp, state in states for own in state.active_producers if own.current_transaction_start_offset >= 0
    }


def _write_marker(admin: Any, leader: int, tp: TopicPartition, transaction: Any, coordinator_epoch: int) -> None:
    """kafka-python's `abort_transaction` sends the same request, but cannot commit."""
    marker = WriteTxnMarkersRequest.WritableTxnMarker(
        producer_id=transaction.producer_id,
        producer_epoch=transaction.producer_epoch,
        transaction_result=_OUTCOMES[transaction.state.value],
        topics=[
            WriteTxnMarkersRequest.WritableTxnMarker.WritableTxnMarkerTopic(
                name=tp.topic, partition_indexes=[tp.partition]
            )
        ],
        coordinator_epoch=coordinator_epoch,
    )

    async def send() -> Any:
        return await admin._manager.send(WriteTxnMarkersRequest(markers=[marker]), node_id=leader)

    if code := admin._manager.run(send).markers[0].topics[0].partitions[0].error_code:
        raise errors.for_code(code)()
