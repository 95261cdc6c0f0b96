"""confluent-kafka's registry client, made from the settings, with its errors translated to ours."""

import contextlib
import time
from collections.abc import Iterator
from typing import Any
from urllib.parse import urlsplit

import httpx2
from confluent_kafka.schema_registry import SchemaRegistryClient
from confluent_kafka.schema_registry.error import SchemaRegistryError

from pipeline.errors import AccessDenied, SettingsError, TryAgain
from pipeline.kafka.secrets import secret
from pipeline.settings import Settings

_TIMEOUT_SECONDS, _QUIET_SECONDS = 3, 1
_NOT_FOUND = (40401, 40402, 40403)  # of a subject, a version, a schema. Any other 404 means a wrong address
_REFUSED = (409, 422)


class NotRegistered(Exception):
    """The registry is there, and says that it has no such schema."""


class Registry:
    """Belongs to one thread. No error repeats the registry's address, which may hold a password."""

    def __init__(self, settings: Settings) -> None:
        """Raises SettingsError or AccessDenied, without connecting."""
        self._settings, self._failure, self._failed_at = settings, TryAgain(), 0.0
        self._client: Any = self._connect()

    @contextlib.contextmanager
    def client(self) -> Iterator[Any]:
        """Raises NotRegistered, TryAgain or SettingsError. After a failure, secrets are read again."""
        if time.monotonic() < self._failed_at + _QUIET_SECONDS:  # or each partition would wait out its own timeout
            raise self._failure.with_traceback(None)
        self._client = self._client or self._connect()
        try:
            yield self._client
            return
        except SchemaRegistryError as error:
            status = error.http_status_code
            if error.error_code in _NOT_FOUND:
                raise NotRegistered from None
            if status in _REFUSED:
                raise SettingsError(f"the schema registry refuses our schema: {error.error_message:.300}") from None
            self._failure = TryAgain(f"the schema registry answered {status}{': check its URL' * (status < 500)}")
            if status in (401, 403):
                self._failure = AccessDenied(f"the schema registry answered {status}: check its credentials")
        except httpx2.HTTPError as error:
            untrusted = "CERTIFICATE_VERIFY_FAILED" in str(error)
            cause = "its certificate is not trusted: see --schema-registry-ca" if untrusted else type(error).__name__
            self._failure = TryAgain(f"cannot reach the schema registry: {cause}")
        self._client, self._failed_at = None, time.monotonic()
        raise self._failure

    def _connect(self) -> Any:
        settings = self._settings
        config: dict[str, Any] = {"url": settings.schema_registry, "timeout": _TIMEOUT_SECONDS, "max.retries": 0}
        if settings.schema_registry_username:
            if not (password := secret(settings, "schema_registry_password", required=False)):
                raise SettingsError(
                    "--schema-registry-username needs MOODVANE_SCHEMA_REGISTRY_PASSWORD, or --schema-registry-password-file"
                )
            config["basic.auth.user.info"] = f"{settings.schema_registry_username}:{password}"
        if token := secret(settings, "schema_registry_token", required=False):
            bearer = {"credentials.source": "STATIC_TOKEN", "token": token, "logical.cluster": ""}
            config |= {f"bearer.auth.{name}": value for name, value in bearer.items()}
        config |= {
            "ssl.ca.location": settings.schema_registry_ca,
            "ssl.certificate.location": settings.schema_registry_cert,
        }
        try:
            places = [urlsplit(url.strip()) for url in config["url"].split(",")]
            if not all(place.scheme in ("http", "https") and place.hostname and place.port != 0 for place in places):
                raise ValueError
            return SchemaRegistryClient(config)
        except ValueError:
            raise SettingsError(
                "--schema-registry must be an http:// or https:// address, and credentials be given one way only"
            ) from None
        except OSError:
            raise AccessDenied(
                "cannot use --schema-registry-ca or --schema-registry-cert: each is a PEM file"
            ) from None
