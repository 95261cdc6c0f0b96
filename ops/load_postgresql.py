"""An example that loads results into PostgreSQL exactly once.

Rows and the offsets to go on from commit in one PostgreSQL transaction, so Kafka's consumer groups play no part. It
needs psycopg and confluent-kafka, and finds the database as psql does: by PGHOST, PGUSER and the like.
"""

import argparse
import re
from pathlib import Path

import psycopg
from confluent_kafka import OFFSET_BEGINNING, Consumer, KafkaError, KafkaException, Message, TopicPartition

RESULTS = (Path(__file__).parent.parent / "schemas/result.postgresql.sql").read_text()
OFFSETS = """
CREATE TABLE IF NOT EXISTS moodvane_offsets (
    kafka_topic text, kafka_partition int, next_offset bigint NOT NULL, PRIMARY KEY (kafka_topic, kafka_partition)
)"""
INSERT = """
INSERT INTO moodvane_results
SELECT (jsonb_populate_record(
    NULL::moodvane_results,
    result || jsonb_build_object('kafka_topic', %s::text, 'kafka_partition', kafka_partition, 'kafka_offset', kafka_offset)
)).*
FROM unnest(%s::int[], %s::bigint[], %s::jsonb[]) AS batch (kafka_partition, kafka_offset, result)"""
ADVANCE = """
INSERT INTO moodvane_offsets VALUES (%s, %s, %s)
ON CONFLICT (kafka_topic, kafka_partition) DO UPDATE SET next_offset = excluded.next_offset"""

_STRING_OR_HUGE_NUMBER = re.compile(r'"(?:[^"\\]++|\\.)*+"|-?[\d.]++[eE][+-]?\d{4,}')
_ESCAPE = re.compile(r"\\(?:u[dD][89abAB]..\\u[dD][c-fC-F]..|(u0000|u[dD][89a-fA-F]..)|.)")


def storable(result: bytes) -> str:
    """The JSON without what jsonb refuses: NUL and half a surrogate pair become U+FFFD, and 1e99999 a string."""

    def mended(found: re.Match[str]) -> str:
        if not found[0].startswith('"'):
            return f'"{found[0]}"'
        return _ESCAPE.sub(lambda escape: r"\ufffd" if escape[1] else escape[0], found[0])

    text = result.decode()
    return _STRING_OR_HUGE_NUMBER.sub(mended, text) if re.search(r"\\u|\d[eE][+-]?\d{4}", text) else text


def store(database: psycopg.Connection, topic: str, messages: list[Message]) -> None:
    partitions, offsets = [m.partition() for m in messages], [m.offset() for m in messages]
    with database.transaction():
        database.execute(INSERT, (topic, partitions, offsets, [storable(m.value()) for m in messages]))
        for partition, last in dict(zip(partitions, offsets, strict=True)).items():
            database.execute(ADVANCE, (topic, partition, last + 1))


def load(database: psycopg.Connection, consumer: Consumer, topic: str, to_end: bool) -> None:
    database.execute("SELECT pg_advisory_lock(hashtext(%s))", (topic,))  # a second loader waits here, as a standby
    database.execute(RESULTS + OFFSETS)
    stored = "SELECT kafka_partition, next_offset FROM moodvane_offsets WHERE kafka_topic = %s"
    starts, found = dict(database.execute(stored, (topic,)).fetchall()), consumer.list_topics(topic, 30).topics[topic]
    if found.error:
        raise KafkaException(found.error)
    consumer.assign(
        [TopicPartition(topic, number, starts.get(number, OFFSET_BEGINNING)) for number in found.partitions]
    )
    unfinished = set(found.partitions)
    while unfinished or not to_end:
        messages = consumer.consume(2000, 0.5)
        for event in filter(Message.error, messages):
            if event.error().code() != KafkaError._PARTITION_EOF:
                raise KafkaException(event.error())
            unfinished.discard(event.partition())
        if results := [message for message in messages if not message.error()]:
            store(database, topic, results)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--brokers", default="127.0.0.1:9092")
    parser.add_argument("--topic", default="moodvane.sentiment")
    parser.add_argument("--exit", action="store_true", help="end at the end of the topic")
    arguments = parser.parse_args()
    consumer = Consumer(
        {
            "bootstrap.servers": arguments.brokers,
            "group.id": "moodvane-postgresql",  # required, though the consumer never joins
            "isolation.level": "read_committed",
            "enable.auto.commit": False,
            "enable.partition.eof": True,
            "auto.offset.reset": "error",  # results that expired unread must not be skipped in silence
        }
    )
    with psycopg.connect(autocommit=True, client_encoding="utf8") as database:
        load(database, consumer, arguments.topic, arguments.exit)


if __name__ == "__main__":
    main()
