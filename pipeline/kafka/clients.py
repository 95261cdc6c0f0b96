"""Every librdkafka client is made here, from the settings."""

import logging
import re
import time
from collections.abc import Callable, Mapping
from typing import Any, TypeVar

from confluent_kafka import Consumer, KafkaException, Producer
from confluent_kafka.admin import AdminClient

from pipeline.errors import AccessDenied, SettingsError
from pipeline.kafka.failures import connection_failure
from pipeline.kafka.overrides import overrides
from pipeline.kafka.security import librdkafka_options
from pipeline.settings import Settings

log = logging.getLogger(__name__)
Client = TypeVar("Client")

MAX_BATCH_BYTES = 900_000
MAX_INFLATED_BYTES = 100_000_000  # librdkafka refuses a zstd batch that holds more
TRANSACTION_SECONDS = 30
_REPEAT_SECONDS = 60  # between two warnings of one kind

_COMMON = {
    "client.id": "moodvane",
    "allow.auto.create.topics": False,
    "socket.timeout.ms": 12_000,
    "socket.connection.setup.timeout.ms": 5000,
    "socket.nagle.disable": True,
    "reconnect.backoff.max.ms": 1000,
    # A leader that is cut off from the controller does not know that it was replaced.
    "topic.metadata.refresh.interval.ms": 5000,
    "enable.metrics.push": False,
}
_CONSUMER = {
    "isolation.level": "read_committed",
    "enable.auto.commit": False,
    "enable.auto.offset.store": False,
    "enable.partition.eof": True,  # EOF events give the position after transaction markers and aborted records
    "auto.offset.reset": "error",
    "check.crcs": True,
    "receive.message.max.bytes": MAX_INFLATED_BYTES,
    "fetch.max.bytes": 4 << 20,
    "queued.max.messages.kbytes": 6 << 10,
    "queued.min.messages": 20_000,
    "fetch.queue.backoff.ms": 5,  # the default of a second starves a consumer that is catching up
    "fetch.wait.max.ms": 100,
    "fetch.error.backoff.ms": 200,
}
_PRODUCER = {
    "enable.idempotence": True,
    "partitioner": "murmur2_random",  # as Java's producer
    "compression.type": "lz4",
    "delivery.report.only.error": True,
    "linger.ms": 100,  # every commit flushes without waiting for this
    "message.max.bytes": 2 << 20,
    "batch.num.messages": 100_000,
    "queue.buffering.max.messages": 1_000_000,
    "request.timeout.ms": 10_000,
    "retry.backoff.ms": 5,
    "retry.backoff.max.ms": 500,
}


class ClientEvents:
    """Receives one librdkafka client's log and throttle callbacks, which run when the client is polled."""

    _warned: dict[str, float] = {}  # noqa: RUF012 - shared by all clients, which mostly fail together

    def __init__(self, settings: Settings, quota: str = "request_percentage", quiet: bool = False) -> None:
        self._settings, self._quota, self._quiet = settings, quota, quiet
        self._debugging = "debug" in overrides(settings.kafka)
        self.failures: list[str] = []  # librdkafka's messages about the latest connection failures

    def log(self, level: int, form: str, *parts: str) -> None:
        """The part of a `logging.Logger` that confluent-kafka calls."""
        facility, _client, text = parts
        if facility in ("FAIL", "REQTMOUT"):
            self.failures = [*self.failures[-9:], text]
            if level >= logging.ERROR and not self._quiet:
                self._warn(str(connection_failure(text, self._settings)))
        elif self._debugging and level <= logging.DEBUG:
            log.info(form, *parts)

    def throttled(self, event: Any) -> None:
        if event.throttle_time:
            self._warn(f"Kafka slows this client down: it is over its quota, most likely {self._quota}")

    def _warn(self, message: str) -> None:
        if time.monotonic() >= self._warned.get(message, 0):
            self._warned[message] = time.monotonic() + _REPEAT_SECONDS
            log.warning("%s", message)


def consumer(settings: Settings, options: Mapping[str, Any] = {}) -> Consumer:
    """Reads committed records of the partitions that it is assigned. It joins no group unless it subscribes."""
    events = ClientEvents(settings, "consumer_byte_rate")
    return _made(Consumer, settings, {**_CONSUMER, "group.id": settings.prefix, **options}, events)


def producer(settings: Settings, limit: int, events: ClientEvents, options: Mapping[str, Any] = {}) -> Producer:
    """An idempotent producer, whose batches fit a topic that takes `limit` bytes."""
    size = min(MAX_BATCH_BYTES, max(1, limit - limit // 64 - 256))  # room for what compression may add
    return _made(Producer, settings, {**_PRODUCER, "batch.size": size, **options}, events)


def admin(settings: Settings) -> AdminClient:
    return _made(AdminClient, settings, {}, ClientEvents(settings, quiet=True))


def reach(settings: Settings, timeout: float) -> None:
    """Return once any broker answers. Raises TryAgain, with the cause, after `timeout` seconds or on a refusal."""
    events, deadline = ClientEvents(settings, quiet=True), time.monotonic() + timeout
    probe = _made(Producer, settings, {}, events)
    while True:
        try:
            probe.cluster_id(timeout=0.25)
            return
        except KafkaException:
            probe.poll(0)
        causes = [connection_failure(text, settings) for text in events.failures or [""]]
        if (denied := [cause for cause in causes if isinstance(cause, AccessDenied)]) or time.monotonic() > deadline:
            raise (denied or causes)[-1]


def addresses(settings: Settings) -> list[str]:
    """Those of --brokers, each with a port. Raises SettingsError."""
    if "@" in settings.brokers or "/" in settings.brokers:
        raise SettingsError("--brokers takes HOST:PORT alone, with no scheme and no credentials")
    found = [re.fullmatch(r"(\[.+\]|[^:\s]+)(?::(\d{1,5}))?", part.strip()) for part in settings.brokers.split(",")]
    if not all(part and 0 < int(part[2] or 9092) < 65536 for part in found):
        raise SettingsError(f"--brokers {settings.brokers!r} must be HOST:PORT, or several with commas between")
    return [f"{part[1]}:{part[2] or 9092}" for part in found if part]


def _made(
    kind: Callable[[dict[str, Any]], Client], settings: Settings, own: Mapping[str, Any], events: ClientEvents
) -> Client:
    theirs = overrides(settings.kafka)
    for name in {"group.instance.id", "client.id"} & own.keys():  # a worker derives its own from the user's
        theirs.pop(name, None)
    config = {
        **_COMMON,
        **own,
        **theirs,
        **librdkafka_options(settings),
        "bootstrap.servers": ",".join(addresses(settings)),
    }
    try:
        return kind(config | {"logger": events, "throttle_cb": events.throttled})
    except KafkaException as error:
        text = error.args[0].str()
        if not theirs:
            raise SettingsError(f"cannot make a Kafka client: {text}") from None
        named = ", ".join(name for name in theirs if name in text) or ", ".join(theirs)
        cause = "librdkafka has no such setting" if "No such" in text else "librdkafka refuses the value"
        raise SettingsError(f"--kafka {named}: {cause}") from None
