"""The TLS and SASL flags, as options for librdkafka and for kafka-python."""

import logging
import ssl
import time
from collections.abc import Callable
from pathlib import Path
from typing import Any

from pipeline.errors import AccessDenied, MoodvaneError, SettingsError
from pipeline.kafka import secrets
from pipeline.settings import Settings

log = logging.getLogger(__name__)

_WITH_TOKENS = ("OAUTHBEARER", "AWS_MSK_IAM")
_TOKEN_SECONDS = 15  # librdkafka asks for a token again within this time, whatever the token's own life


def protocol(settings: Settings) -> str:
    """The security protocol. Unless one is set, any credential turns TLS on, so that none is sent in the clear by default."""
    tls = settings.tls_ca or settings.tls_cert
    chosen = settings.security_protocol or ("SASL_SSL" if settings.sasl_mechanism else "SSL" if tls else "PLAINTEXT")
    if chosen.startswith("SASL") != bool(settings.sasl_mechanism) or (
        settings.sasl_username and not settings.sasl_mechanism
    ):
        raise SettingsError(
            "SASL needs --sasl-mechanism, and a --security-protocol, if one is set, that starts with SASL"
        )
    if tls and not chosen.endswith("SSL"):
        raise SettingsError(f"--security-protocol {chosen} would not use --tls-ca or --tls-cert")
    if settings.tls_key and not settings.tls_cert:
        raise SettingsError("--tls-key needs --tls-cert")
    return chosen


def librdkafka_options(settings: Settings) -> dict[str, Any]:
    """Raises SettingsError or TryAgain."""
    options: dict[str, Any] = {"security.protocol": protocol(settings)}
    if options["security.protocol"].endswith("SSL"):
        tls_context(settings)  # names what is wrong with the files better than librdkafka does
        system = ssl.get_default_verify_paths()
        options["ssl.ca.location"] = settings.tls_ca or system.cafile or system.capath or "probe"
        if settings.tls_cert:
            options["ssl.certificate.location"] = settings.tls_cert
            options["ssl.key.location"] = settings.tls_key or settings.tls_cert
            options["ssl.key.password"] = secrets.secret(settings, "tls_key_password", required=False)
    if settings.sasl_mechanism in _WITH_TOKENS:
        options |= {"sasl.mechanism": "OAUTHBEARER", "oauth_cb": _token_callback(settings)}
    elif settings.sasl_mechanism:
        username, password = secrets.login(settings)
        options |= {"sasl.mechanism": settings.sasl_mechanism, "sasl.username": username, "sasl.password": password}
    return options


def kafka_python_options(settings: Settings) -> dict[str, Any]:
    from kafka.net.sasl.oauth import AbstractTokenProvider

    class Tokens(AbstractTokenProvider):  # type: ignore[misc]
        def token(self) -> str:
            return secrets.token(settings)

    options: dict[str, Any] = {"security_protocol": protocol(settings)}
    if options["security_protocol"].endswith("SSL"):
        options["ssl_context"] = tls_context(settings)
    if settings.sasl_mechanism in _WITH_TOKENS:
        options |= {"sasl_mechanism": "OAUTHBEARER", "sasl_oauth_token_provider": Tokens()}
    elif settings.sasl_mechanism:
        options["sasl_mechanism"] = settings.sasl_mechanism
        options["sasl_plain_username"], options["sasl_plain_password"] = secrets.login(settings)
    return options


def _token_callback(settings: Settings) -> Callable[[str], tuple[str, float]]:
    """librdkafka's `oauth_cb`. If renewal fails it returns the last token, since an exception would surface in an
    unrelated call.
    """
    token = secrets.token(settings)

    def renew(_: str) -> tuple[str, float]:
        nonlocal token
        try:
            token = secrets.token(settings)
        except MoodvaneError as error:
            log.warning("cannot renew the token, so the last one is kept: %s", error)
        return token, time.time() + _TOKEN_SECONDS

    return renew


def tls_context(settings: Settings) -> ssl.SSLContext:
    """Raises AccessDenied, which is retried, if a file cannot be used: it may be in the middle of a rotation."""
    files = [Path(name) for name in (settings.tls_ca, settings.tls_cert, settings.tls_key) if name]
    if missing := [file for file in files if not file.is_file()]:
        raise AccessDenied(f"{missing[0]} is not a file: --tls-ca, --tls-cert and --tls-key name PEM files")
    try:
        context = ssl.create_default_context(cafile=settings.tls_ca)
    except OSError:
        raise AccessDenied(f"--tls-ca {settings.tls_ca} holds no certificate in PEM form that can be read") from None
    context.verify_flags &= ~ssl.VERIFY_X509_STRICT  # Python 3.13 would refuse authorities that Kafka's clients accept
    if settings.tls_cert:
        try:
            password = secrets.secret(settings, "tls_key_password", required=False)
            context.load_cert_chain(settings.tls_cert, settings.tls_key, password)
        except OSError:
            raise AccessDenied(
                f"cannot use the certificate {settings.tls_cert}: it and its key must be a matching pair in PEM form, "
                "and an encrypted key needs its password in MOODVANE_TLS_KEY_PASSWORD"
            ) from None
    return context
