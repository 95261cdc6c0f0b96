"""Follows a topic's committed records."""

import contextlib
from collections.abc import Callable, Iterator

import confluent_kafka
from confluent_kafka import OFFSET_BEGINNING, KafkaError, Message

from pipeline.kafka import clients, topics
from pipeline.kafka.failures import failure
from pipeline.kafka.offsets import Lookups
from pipeline.kafka.records import place_of, runs
from pipeline.settings import Settings

_STEP, _WAIT_SECONDS = 5000, 0.05
# Every consumer looks for a group's coordinator, though this one needs none.
_HARMLESS = (KafkaError._PARTITION_EOF, KafkaError.GROUP_AUTHORIZATION_FAILED)


def tail(settings: Settings, name: str, from_start: bool, notify: Callable[[str], None]) -> Iterator[list[Message]]:
    """The records of the topic with this short name, each partition's in order. A list is empty if none came for a moment."""
    clients.reach(settings, patience=5)
    places, lookups = topics.places_of(settings, name), Lookups(settings)
    starts = lookups.first_offsets(places) if from_start else lookups.end_offsets(places, committed=True)
    with contextlib.closing(clients.consumer(settings)) as consumer:
        consumer.assign([confluent_kafka.TopicPartition(*place, start) for place, start in starts.items()])
        while True:
            records: list[Message] = []
            for run in runs(consumer.consume(_STEP, _WAIT_SECONDS)):
                place, error = place_of(run[0]), run[0].error()
                if error is None:
                    records += run
                elif error.code() == KafkaError._AUTO_OFFSET_RESET:
                    notify(f"the next offset of {place} is no longer there; going on from its first")
                    consumer.incremental_unassign([confluent_kafka.TopicPartition(*place)])
                    consumer.incremental_assign([confluent_kafka.TopicPartition(*place, OFFSET_BEGINNING)])
                elif error.code() not in _HARMLESS:
                    raise failure(error, str(place))
            yield records
