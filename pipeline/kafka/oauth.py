"""Gets a token for OAUTHBEARER by OAuth's client credentials grant (RFC 6749, section 4.4)."""

import base64
import http.client
import threading
import time
import urllib.error
import urllib.request
from urllib.parse import quote_plus, urlencode, urlsplit

import msgspec

from pipeline.errors import AccessDenied, SettingsError, TryAgain


class _Grant(msgspec.Struct):
    access_token: str
    expires_in: float = 60


_lock = threading.Lock()
_held: dict[tuple[str, str, str | None], tuple[str, float]] = {}


def fetch_token(url: str, client: str, secret: str, scope: str | None) -> str:
    """Get an access token. It is cached for half of its lifetime."""
    place = urlsplit(url)
    if place.scheme != "https" and not (place.scheme == "http" and place.hostname in ("127.0.0.1", "localhost", "::1")):
        raise SettingsError("--oauth-url must start with https://, or the client's secret would travel in the clear")
    with _lock:
        token, until = _held.get((url, client, scope), ("", 0.0))
        if time.monotonic() >= until:
            grant = _ask(url, client, secret, scope)
            token, _ = _held[url, client, scope] = grant.access_token, time.monotonic() + grant.expires_in / 2
        return token


def _ask(url: str, client: str, secret: str, scope: str | None) -> _Grant:
    form = urlencode({"grant_type": "client_credentials"} | ({"scope": scope} if scope else {}))
    request = urllib.request.Request(url, form.encode())
    login = base64.b64encode(f"{quote_plus(client)}:{quote_plus(secret)}".encode()).decode()
    request.add_unredirected_header("Authorization", f"Basic {login}")
    try:
        with urllib.request.urlopen(request, timeout=4) as response:
            return msgspec.json.decode(response.read(1 << 20), type=_Grant, strict=False)
    except urllib.error.HTTPError as error:
        kind = AccessDenied if error.code in (400, 401, 403) else TryAgain
        raise kind(f"authentication failed: --oauth-url answered {error.code} for client {client}") from None
    except (OSError, ValueError, http.client.HTTPException) as error:
        cause = getattr(error, "reason", "its answer holds none")
        raise TryAgain(f"cannot get a token from --oauth-url: {cause}") from None
