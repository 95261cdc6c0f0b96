"""Steady load in, and a `read_committed` reader out, both on librdkafka."""

import json
import random
import threading
import time
from typing import Any

from confluent_kafka import Consumer, Producer, TopicPartition

from ops.faults.audit import Audit

KEYWORD = "battery"
_TICK, _PER_TICK = 0.05, 25
_WORDS = ("love", "great", "best", "awful", "broken", "hate", "the", "update", "is", "not", "today", "so")


class Traffic:
    def __init__(self, brokers: str, prefix: str, seed: int) -> None:
        self.audit, self.sent = Audit(), 0
        self.failures: list[object] = []
        self._client = {"bootstrap.servers": brokers, "log_level": 0, "reconnect.backoff.max.ms": 500}
        self._prefix, self._chance = prefix, random.Random(seed)
        self._writing = self._reading = True
        self._writer, self._reader = (threading.Thread(target=work, daemon=True) for work in (self._write, self._read))
        self._writer.start()
        self._reader.start()

    def in_flight(self) -> int:
        return self.sent - self.audit.complete

    def stop_writing(self) -> None:
        self._writing = False
        self._writer.join()

    def stop_reading(self) -> None:
        self._reading = False
        self._reader.join()

    def _comment(self) -> dict[str, Any]:
        """A hot thread, threads that come and go, a keyword, and no context at all."""
        text, kind = " ".join(self._chance.choices(_WORDS, k=6)), self._chance.random()
        thread = "hot" if kind < 0.2 else str(self.sent // 50 + self._chance.randrange(300)) if kind < 0.85 else None
        return {"id": self.sent, "text": text + f" {KEYWORD}" * (kind > 0.92), "thread": thread, "timestamp": 0}

    def _write(self) -> None:
        producer = Producer({**self._client, "enable.idempotence": True, "message.timeout.ms": 0})
        while self._writing:
            for _ in range(_PER_TICK):
                producer.produce(
                    f"{self._prefix}.comments",
                    json.dumps(self._comment()),
                    partition=self.sent % 4,
                    on_delivery=lambda error, _: error and self.failures.append(error),
                )
                self.sent += 1
            producer.poll(0)
            time.sleep(_TICK)
        if producer.flush(60):
            self.failures.append("the broker did not take every comment")

    def _read(self) -> None:
        settings = {"group.id": "audit", "enable.auto.commit": False, "isolation.level": "read_committed"}
        consumer = Consumer({**self._client, **settings, "fetch.wait.max.ms": 100, "auto.offset.reset": "earliest"})
        consumer.assign([TopicPartition(f"{self._prefix}.sentiment", partition, 0) for partition in range(4)])
        while self._reading:
            for message in consumer.consume(1000, 0.02):
                if not message.error():
                    self.audit.see(json.loads(message.value()))
        consumer.close()
