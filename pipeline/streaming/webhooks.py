"""The webhooks that `--alert-webhook [KEYWORD=][FORMAT:]URL` names. A URL is a secret: no message repeats it."""

import re
from typing import NamedTuple
from urllib.parse import urlsplit

from pipeline.alerts.webhook_formats import FORMATS
from pipeline.errors import SettingsError
from pipeline.settings import Settings, parse_synonyms

_SETTING = re.compile(
    rf"(?:(?!\w+://|\w+:\w+://)(?P<keyword>[^=]+)=)?(?:(?P<format>{'|'.join(FORMATS)}):)?(?P<url>[!-~]+)"
)
_HOSTS = {
    "discord": (".discord.com", ".discordapp.com"),
    "teams": (".webhook.office.com", ".logic.azure.com", ".powerplatform.com"),
}


class Webhook(NamedTuple):
    url: str
    format: str


class Webhooks:
    """Raises SettingsError. A keyword's alerts go to its own webhooks, and all others to those without a keyword."""

    def __init__(self, settings: Settings) -> None:
        self._by_context: dict[str | None, list[Webhook]] = {}
        keywords = parse_synonyms("--keyword", settings.keyword)
        for setting in settings.alert_webhook:
            if not ((found := _SETTING.fullmatch(setting.strip())) and (host := _host(found["url"]))):
                raise SettingsError("--alert-webhook must be an http:// or https:// URL, without spaces or a user name")
            if (keyword := found["keyword"]) and keyword.strip() not in keywords:
                raise SettingsError("--alert-webhook KEYWORD=URL must name one of the keywords that --keyword sets")
            known = (
                name for name, ends in _HOSTS.items() if f".{host}".endswith(ends) and "/slack" not in found["url"]
            )
            webhook = Webhook(found["url"], found["format"] or settings.alert_format or next(known, "slack"))
            self._by_context.setdefault(keyword and f"keyword:{keyword.strip()}", []).append(webhook)

    def of(self, context: str) -> list[Webhook]:
        return self._by_context.get(context) or self._by_context.get(None, [])


def _host(url: str) -> str | None:
    try:
        parts = urlsplit(url)
        return parts.hostname if parts.scheme in ("http", "https") and parts.port != 0 and not parts.username else None
    except ValueError:
        return None
