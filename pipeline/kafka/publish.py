"""Writes comments to the input topic, keyed by thread so that Kafka keeps each thread in order."""

from collections import deque
from collections.abc import Iterable
from itertools import repeat

import msgspec
from confluent_kafka import KafkaError, Producer

from pipeline.columnar.spans import Spans
from pipeline.errors import SettingsError, TryAgain
from pipeline.kafka import clients, topics
from pipeline.kafka.failures import failure, translated
from pipeline.kafka.groups import describe_group, foreign_input
from pipeline.kafka.records import OVERHEAD
from pipeline.messages import MAX_COMMENT_BYTES, MAX_NAME_BYTES
from pipeline.settings import Settings

_TIMEOUT_MS = 60_000
_MAX_QUEUED = 20_000


def input_topic(settings: Settings) -> topics.Topic:
    """The topic to publish to, made if need be."""
    if settings.input_topic:
        raise SettingsError(f"Moodvane never writes to --input-topic {settings.input_topic}: publish without it")
    clients.reach(settings, timeout=5)
    _refuse_unread(settings)
    return topics.ensure(msgspec.structs.replace(settings, retention_days=None), ["comments"])["comments"]


def _refuse_unread(settings: Settings) -> None:
    try:
        other = foreign_input(settings, describe_group(settings, "sentiment"))
    except TryAgain:  # a producer's ACLs need not cover the group
        return
    if other:
        raise SettingsError(
            f"nothing reads {settings.topic('comments')}: the pipeline runs with --input-topic {other}, to which "
            "Moodvane never writes. To put dead letters back, use `moodvane replay`"
        )


def largest_comment(topic: topics.Topic) -> int:
    return min(MAX_COMMENT_BYTES, topic.limit - OVERHEAD - MAX_NAME_BYTES)


def publish(settings: Settings, topic: topics.Topic, comments: Iterable[tuple[Spans, Spans]]) -> int:
    """Write each (threads, comments) once and in order, and return how many comments there were. Raises TryAgain."""
    refusals: list[KafkaError] = []
    options = {
        "message.timeout.ms": _TIMEOUT_MS,
        "linger.ms": 10,
        "sticky.partitioning.linger.ms": 0,  # comments without a thread are spread over the partitions
        "on_delivery": lambda error, _: refusals.append(error),
    }
    producer, total = (
        clients.producer(settings, topic.limit, clients.ClientEvents(settings, "producer_byte_rate"), options),
        0,
    )
    with translated(f"a write to {topic.name}"):
        for threads, values in comments:
            keys = [key or None for key in threads.items()]
            deque(map(producer.produce, repeat(topic.name), values.items(), keys), maxlen=0)
            total += values.size
            _wait(producer, _MAX_QUEUED, refusals, topic.name)
        _wait(producer, 0, refusals, topic.name)
    return total


def _wait(producer: Producer, max_queued: int, refusals: list[KafkaError], topic: str) -> None:
    while producer.poll(0) >= 0 and len(producer) > max_queued and not refusals:
        producer.poll(0.002)
    if refusals:
        raise failure(refusals[0], f"a write to {topic}")
