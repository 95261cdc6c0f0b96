"""kafka-python's admin client, with its errors translated to ours."""

import contextlib
from collections.abc import Iterator
from typing import Any

from kafka import KafkaAdminClient, errors

from pipeline.errors import AccessDenied, TryAgain
from pipeline.kafka.clients import addresses
from pipeline.kafka.failures import FORBIDDEN
from pipeline.kafka.overrides import overrides
from pipeline.kafka.security import kafka_python_options
from pipeline.settings import Settings


def raise_for_code(code: int, subject: str) -> None:
    """Raise TryAgain for one of Kafka's error codes."""
    if code:
        said = f"Kafka answered {errors.for_code(code).message} for {subject}"
        if code in FORBIDDEN:
            raise AccessDenied(f"{said}: `moodvane topics` prints the ACLs that are needed")
        raise TryAgain(said)


@contextlib.contextmanager
def admin_client(settings: Settings, seconds: int = 15) -> Iterator[Any]:
    """Each request may take `seconds`. Call `clients.reach` first: it names the cause of a failed connection."""
    try:
        admin = KafkaAdminClient(
            bootstrap_servers=addresses(settings),
            client_id=overrides(settings.kafka).get("client.id", "moodvane"),
            bootstrap_timeout_ms=seconds * 1000,
            request_timeout_ms=seconds * 1000,
            **kafka_python_options(settings),
        )
        with contextlib.closing(admin):
            yield admin
    except errors.KafkaError as error:
        raise_for_code(max(0, getattr(error, "errno", 0) or 0), "an administrative request")
        cause = type(error).__name__
        raise TryAgain(f"Kafka at {settings.brokers} failed an administrative request: {cause}") from None
