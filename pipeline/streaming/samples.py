"""Made-up records, for warming up a stage and for the canary that tells a poison record from a bad release."""

import numpy as np
from confluent_kafka import Message

from pipeline.columnar.spans import Spans
from pipeline.intake.comments import Batch
from pipeline.kafka.checkpoints import Checkpoint
from pipeline.kafka.records import ConsumerRecords, TopicPartition
from pipeline.kafka.topics import CONFIGS, Topic
from pipeline.streaming.outbox import Outbox
from pipeline.streaming.stage import Chunk

TOPICS = {name: Topic(name, "", 1, 1 << 20) for name in CONFIGS}
COMMENT = b'{"text": "The screen is good", "thread": "a"}'


def sample_batch() -> Batch:
    return Batch(Spans.of([COMMENT]), "sample:", np.arange(1), np.zeros(1, np.int64))


def sample_chunk(*values: bytes | None, topic: str = "comments") -> Chunk:
    messages = [Message(topic, 0, offset, None, value) for offset, value in enumerate(values)]
    records = ConsumerRecords(
        Spans.of(values), np.arange(len(values)), np.zeros(len(values), np.int64), messages, list(values)
    )
    return Chunk(TopicPartition(topic, 0), records, Outbox(TOPICS), Checkpoint("", len(values)))
