"""TLS and SASL: the one place from which every Kafka client gets its options. Secrets are read here, when needed."""

import asyncio
import functools
import os
import ssl
from pathlib import Path
from typing import Any

from aiokafka.abc import AbstractTokenProvider

from pipeline.broker.oauth import fetch_token
from pipeline.errors import SettingsError
from pipeline.settings import Settings


def protocol(settings: Settings) -> str:
    """Unless it is set outright, any credential turns TLS on, so that none travels in the clear by default."""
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


def client_options(settings: Settings) -> dict[str, Any]:
    """Keyword arguments for aiokafka's clients. Raises SettingsError."""
    options: dict[str, Any] = {"security_protocol": protocol(settings)}
    if options["security_protocol"].endswith("SSL"):
        files = [Path(name) for name in (settings.tls_ca, settings.tls_cert, settings.tls_key) if name]
        if missing := [file for file in files if not file.is_file()]:
            raise SettingsError(f"{missing[0]} is not a file: --tls-ca, --tls-cert and --tls-key name PEM files")
        options["ssl_context"] = _tls(settings, tuple(file.stat().st_mtime_ns for file in files))
    if settings.sasl_mechanism == "OAUTHBEARER":
        return options | {"sasl_mechanism": "OAUTHBEARER", "sasl_oauth_token_provider": _Tokens(settings)}
    if settings.sasl_mechanism:
        username, password = _login(settings)
        options |= {
            "sasl_mechanism": settings.sasl_mechanism,
            "sasl_plain_username": username,
            "sasl_plain_password": password,
        }
    return options


def admin_options(settings: Settings) -> dict[str, Any]:
    """The same for kafka-python, whose token provider is not asynchronous."""
    from kafka.net.sasl.oauth import AbstractTokenProvider as Provider

    class Tokens(Provider):  # type: ignore[misc]
        def token(self) -> str:
            return _token(settings)

    options = client_options(settings)
    return options | ({"sasl_oauth_token_provider": Tokens()} if "sasl_oauth_token_provider" in options else {})


class _Tokens(AbstractTokenProvider):  # type: ignore[misc]
    def __init__(self, settings: Settings) -> None:
        self._settings = settings

    async def token(self) -> str:
        return await asyncio.to_thread(_token, self._settings)


def _secret(settings: Settings, name: str, required: bool = True) -> str:
    """From its file, else its variable. No message repeats the file's name: it may be the secret, misplaced."""
    flag, variable = f"--{name.replace('_', '-')}-file", f"MOODVANE_{name.upper()}"
    try:
        file = getattr(settings, f"{name}_file")
        secret = Path(file).read_text("utf-8-sig").rstrip("\r\n") if file else os.environ.get(variable, "")
    except (OSError, UnicodeError) as error:
        raise SettingsError(f"cannot read {flag}: {getattr(error, 'strerror', 'it is not UTF-8')}") from None
    if required and not secret:
        raise SettingsError(f"{settings.sasl_mechanism} needs the variable {variable}, or {flag}")
    return secret


def _login(settings: Settings) -> tuple[str, str]:
    if not settings.sasl_username:
        raise SettingsError(f"{settings.sasl_mechanism} needs --sasl-username")
    return settings.sasl_username, _secret(settings, "sasl_password")


def _token(settings: Settings) -> str:
    if settings.oauth_url:
        return fetch_token(settings.oauth_url, *_login(settings), settings.oauth_scope)
    return _secret(settings, "sasl_token")


@functools.lru_cache(maxsize=4)
def _tls(settings: Settings, _modified: tuple[int, ...]) -> ssl.SSLContext:
    """Made again when a file changes, so that new connections use a renewed certificate."""
    try:
        context = ssl.create_default_context(cafile=settings.tls_ca)
    except OSError:
        raise SettingsError(f"--tls-ca {settings.tls_ca} holds no certificate in PEM form that can be read") from None
    if settings.tls_cert:
        try:
            context.load_cert_chain(settings.tls_cert, settings.tls_key, _secret(settings, "tls_key_password", False))
        except OSError:
            raise SettingsError(
                f"cannot use the certificate {settings.tls_cert}: it and its key must be a matching pair in PEM form, "
                "and an encrypted key needs its password in MOODVANE_TLS_KEY_PASSWORD"
            ) from None
    return context
