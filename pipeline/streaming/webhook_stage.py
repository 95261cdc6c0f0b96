"""The webhook agent's work: posts committed alerts, at least once. It reads `alerts`, so it cannot hold up the stream."""

import contextlib
import email.utils
import http.client
import logging
import time
import urllib.error
import urllib.request
from urllib.parse import urlsplit

import msgspec

from pipeline.errors import SettingsError
from pipeline.intake.rejects import Reject
from pipeline.kafka.offsets import OffsetLookup, Offsets
from pipeline.kafka.records import TopicPartition
from pipeline.messages import Alert
from pipeline.settings import Settings
from pipeline.streaming import metrics, slack
from pipeline.streaming.stage import Chunk, Stage

log = logging.getLogger(__name__)

_HOPELESS = (400, 413, 422)  # about this message; any other failure may pass, or be mended
_LONGEST_PAUSE, _LONGEST_ASKED = 60, 3600


class _NoRedirects(urllib.request.HTTPRedirectHandler):
    def redirect_request(self, *_: object, **__: object) -> None:
        """Following one would turn the POST into a GET, and lose the alert."""


class WebhookStage(Stage):
    """The URL is a secret: no message repeats it."""

    name, source, affects_health, chunk_size = "webhook", "alerts", False, 1

    def __init__(self, settings: Settings) -> None:
        self._url, self._max_age_ms = settings.alert_webhook or "", int(settings.alert_max_age * 3_600_000)
        try:
            url = urlsplit(self._url)
            sound = url.scheme in ("http", "https") and url.hostname and url.port != 0 and not url.username
        except ValueError:
            sound = False
        if not sound or not all("!" <= character <= "~" for character in self._url):
            raise SettingsError("--alert-webhook must be an http:// or https:// URL, without spaces or a user name")
        self._open = urllib.request.build_opener(_NoRedirects).open
        for outcome in ("delivered", "failed", "refused", "stale"):
            metrics.WEBHOOK_POSTS.labels(outcome)

    def first_offsets(self, lookups: OffsetLookup, tps: list[TopicPartition]) -> Offsets:
        """A webhook that is added later does not page about old alerts."""
        return lookups.offsets_at(tps, int(time.time() * 1000) - self._max_age_ms)

    def process(self, chunk: Chunk) -> None:
        for row, value in enumerate(chunk.records.values.items()):
            try:
                alert = msgspec.json.decode(value or b"", type=Alert)
            except (msgspec.DecodeError, UnicodeDecodeError):
                chunk.outbox.dead_letter(
                    [chunk.dead_letter(row, Reject("InternalError", "this is not an alert that Moodvane can read"))]
                )
                continue
            # Age is taken when the alert was raised, so an outage of the webhook makes none stale.
            if alert.time_ms is not None and chunk.records.times[row] - alert.time_ms > self._max_age_ms:
                metrics.WEBHOOK_POSTS.labels("stale").inc()
            elif status := self._deliver(msgspec.json.encode(slack.message(alert)), chunk):
                chunk.outbox.dead_letter(
                    [chunk.dead_letter(row, Reject("WebhookRefused", f"the webhook answered {status}"))]
                )

    def _deliver(self, body: bytes, chunk: Chunk) -> int | None:
        """Try until it is delivered or the partition is no longer ours. Returns the status if the message is refused for good."""
        pause = 0.5
        while not chunk.dropped.is_set():
            status, asked = self._post(body)
            outcome = "delivered" if 200 <= status < 300 else "refused" if status in _HOPELESS else "failed"
            metrics.WEBHOOK_POSTS.labels(outcome).inc()
            if outcome != "failed":
                return status if outcome == "refused" else None
            wait, pause = max(pause, min(asked, _LONGEST_ASKED)), min(_LONGEST_PAUSE, 2 * pause)
            log.warning(
                "the webhook %s; trying again in %g s", f"answered {status}" if status else "did not answer", wait
            )
            chunk.dropped.wait(wait)
        return None

    def _post(self, body: bytes) -> tuple[int, float]:
        """The status, or 0 without an answer, and the seconds that the server asks us to wait."""
        try:
            with self._open(
                urllib.request.Request(self._url, body, {"Content-Type": "application/json"}), timeout=10
            ) as answer:
                return answer.status, 0
        except urllib.error.HTTPError as error:
            with error:
                return error.code, _seconds(error.headers.get("Retry-After", ""))
        except (OSError, ValueError, http.client.HTTPException):
            return 0, 0


def _seconds(retry_after: str) -> float:
    with contextlib.suppress(ValueError):
        return float(retry_after)
    with contextlib.suppress(ValueError):
        return email.utils.parsedate_to_datetime(retry_after).timestamp() - time.time()
    return 0
