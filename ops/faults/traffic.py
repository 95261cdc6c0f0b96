"""Steady load in, and a `read_committed` reader out, both on librdkafka."""

import json
import random
import threading
import time
from collections import Counter
from typing import Any

from confluent_kafka import Consumer, Producer, TopicPartition

from ops.faults.audit import Audit, Findings

KEYWORD = "battery"
_TICK = 0.05
_WORDS = ("love", "great", "best", "awful", "broken", "hate", "the", "update", "is", "not", "today", "so")


class Traffic:
    """500 comments a second; or, with `aspects`, 40, whose aspects are audited too."""

    def __init__(self, brokers: str, prefix: str, seed: int, aspects: bool) -> None:
        self._audits = {f"{prefix}.{name}": Audit() for name in ("sentiment", *["aspects"] * aspects)}
        self._alerts: Counter[bytes] = Counter()
        self._per_tick, self.sent = 2 if aspects else 25, 0
        self.failures: list[object] = []
        self._client = {
            "bootstrap.servers": brokers,
            "log_level": 0,
            "topic.metadata.refresh.interval.ms": 2000,
            "socket.timeout.ms": 12_000,
            "reconnect.backoff.max.ms": 500,
        }
        self._prefix, self._chance = prefix, random.Random(seed)
        self._writing = self._reading = True
        self._writer, self._reader = (threading.Thread(target=work, daemon=True) for work in (self._write, self._read))
        self._writer.start()
        self._reader.start()

    @property
    def complete(self) -> int:
        return min(audit.complete for audit in self._audits.values())

    def in_flight(self) -> int:
        return self.sent - self.complete

    def findings(self) -> Findings:
        repeated = Findings(0, self._alerts.total() - len(self._alerts), 0)
        return Findings(
            *map(sum, zip(repeated, *(each.findings(self.sent) for each in self._audits.values()), strict=True))
        )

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
        producer = Producer(
            {**self._client, "enable.idempotence": True, "message.timeout.ms": 0, "request.timeout.ms": 5000}
        )
        while self._writing:
            for _ in range(self._per_tick):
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
        consumer.assign([TopicPartition(t, p, 0) for t in (*self._audits, f"{self._prefix}.alerts") for p in range(4)])
        while self._reading:
            for message in consumer.consume(1000, 0.02):
                if message.error():
                    continue
                if message.topic() in self._audits:
                    self._audits[message.topic()].see(json.loads(message.value()))
                else:
                    self._alerts[message.value()] += 1
        consumer.close()
