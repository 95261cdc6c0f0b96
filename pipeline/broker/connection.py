"""One authenticated connection to one broker, and what its failures mean."""

import asyncio
import socket
import ssl
from typing import Any

from aiokafka import errors
from aiokafka.conn import AIOKafkaConnection, OAuthAuthenticator

from pipeline.broker.access import client_options
from pipeline.errors import AccessDenied, BrokerUnavailable, MoodvaneError
from pipeline.settings import Settings

Address = tuple[str, int]

FAILURES = (OSError, errors.KafkaError, RuntimeError)  # the last is uvloop's word for a closed socket
_CONNECT_SECONDS, _ANSWER_SECONDS = 5, 12


class Unanswered(BrokerUnavailable):
    """No answer came, so the request may or may not have taken effect."""


class _CheckedOAuth(OAuthAuthenticator):  # type: ignore[misc]
    """A broker refuses a token with a challenge, not an error code, and aiokafka would take that for consent."""

    async def step(self, payload: bytes | None) -> Any:
        if payload:
            raise errors.SaslAuthenticationFailed
        return await super().step(payload)


async def connect(settings: Settings, address: Address) -> Any:
    """Raises one of FAILURES, for `explain`."""
    options = client_options(settings)
    connection = AIOKafkaConnection(
        *address, client_id="moodvane", request_timeout_ms=_ANSWER_SECONDS * 1000, **options
    )
    connection.authenticator_oauth = lambda: _CheckedOAuth(
        sasl_oauth_token_provider=options["sasl_oauth_token_provider"]
    )
    async with asyncio.timeout(_CONNECT_SECONDS):
        await connection.connect()
    return connection


def explain(error: BaseException, settings: Settings, address: Address) -> MoodvaneError:
    """Our own words only: a broker's may repeat what it was sent."""
    broker, cause = f"Kafka at {address[0]}:{address[1]}", error.__cause__ or error
    if isinstance(error, errors.SaslAuthenticationFailed):
        what = "token" if settings.sasl_mechanism == "OAUTHBEARER" else f"name {settings.sasl_username} or its password"
        return AccessDenied(f"authentication failed: {broker} refused the {what}")
    if isinstance(error, errors.UnsupportedSaslMechanismError | errors.IllegalSaslStateError):
        return AccessDenied(f"authentication failed: {broker} does not offer SASL {settings.sasl_mechanism}")
    if isinstance(cause, ssl.SSLCertVerificationError):
        return AccessDenied(f"the certificate of {broker} is not trusted ({cause.verify_message}): see --tls-ca")
    if isinstance(cause, ssl.SSLError) and "ALERT" in (reason := str(getattr(cause, "reason", ""))):
        return AccessDenied(f"{broker} refused the TLS handshake ({reason}): see our certificate, --tls-cert")
    if isinstance(error, ConnectionRefusedError):
        return Unanswered(
            f"cannot reach {broker}: nothing listens there; see --brokers, or start one with `moodvane kafka`"
        )
    if isinstance(error, socket.gaierror):
        return Unanswered(f"cannot reach {broker}: {error.strerror}")
    what = "does not answer" if isinstance(error, TimeoutError) else "closed the connection"
    return Unanswered(f"cannot reach {broker}: it {what}; if it is up, check the TLS, certificate and SASL settings")
