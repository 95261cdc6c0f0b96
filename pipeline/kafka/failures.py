"""Translates librdkafka's errors to ours. Their text is never passed on: a broker's message may echo a secret."""

import contextlib
from collections.abc import Iterator

from confluent_kafka import KafkaError, KafkaException

from pipeline.errors import AccessDenied, Fenced, MoodvaneError, TryAgain
from pipeline.settings import Settings

FORBIDDEN = {
    KafkaError.TOPIC_AUTHORIZATION_FAILED,
    KafkaError.GROUP_AUTHORIZATION_FAILED,
    KafkaError.CLUSTER_AUTHORIZATION_FAILED,
    KafkaError.TRANSACTIONAL_ID_AUTHORIZATION_FAILED,
}
_FENCED = {
    KafkaError._FENCED,
    KafkaError.PRODUCER_FENCED,
    KafkaError.INVALID_PRODUCER_EPOCH,
    KafkaError.FENCED_INSTANCE_ID,
    KafkaError.ILLEGAL_GENERATION,
    KafkaError.UNKNOWN_MEMBER_ID,
    KafkaError.REBALANCE_IN_PROGRESS,
}


def failure(error: KafkaError, subject: str) -> MoodvaneError:
    said = f"Kafka answered {error.name().lstrip('_')} for {subject}"
    if error.code() in FORBIDDEN:
        return AccessDenied(f"{said}: `moodvane topics` prints the ACLs that are needed")
    return Fenced(said) if error.code() in _FENCED else TryAgain(said)


@contextlib.contextmanager
def translated(subject: str) -> Iterator[None]:
    """Raises TryAgain or Fenced in place of a KafkaException."""
    try:
        yield
    except KafkaException as error:
        raise failure(error.args[0], subject) from None


def connection_failure(text: str, settings: Settings) -> TryAgain:
    """The error to raise for librdkafka's log message about a failed connection."""
    broker, text = f"Kafka at {settings.brokers}", text.lower()
    if "unsupported sasl mechanism" in text or "not valid in current sasl state" in text:
        return AccessDenied(f"authentication failed: {broker} does not offer SASL {settings.sasl_mechanism}")
    if "sasl" in text.partition(": ")[2] and "authentication" in text:
        with_name = settings.sasl_mechanism.startswith(("PLAIN", "SCRAM"))
        what = f"name {settings.sasl_username} or its password" if with_name else "token"
        return AccessDenied(f"authentication failed: {broker} refused the {what}")
    if "certificate verify failed" in text:
        return AccessDenied(f"the certificate of {broker} is not trusted, or is for another host: see --tls-ca")
    if " alert " in text:
        return AccessDenied(f"{broker} refused the TLS handshake: see our certificate, --tls-cert")
    if "connection refused" in text:
        return TryAgain(
            f"cannot reach {broker}: nothing listens there; see --brokers, or start one with `moodvane kafka`"
        )
    if "failed to resolve" in text:
        return TryAgain(f"cannot reach {broker}: a host's name is not known")
    what = "closed the connection" if text and "timed out" not in text else "does not answer"
    return TryAgain(f"cannot reach {broker}: it {what}; if it is up, check the TLS, certificate and SASL settings")
