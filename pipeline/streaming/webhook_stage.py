"""The webhook agent's work: posts committed alerts, at least once. It reads `alerts`, so it cannot hold up the stream."""

import contextlib
import email.utils
import http.client
import logging
import time
import urllib.error
import urllib.request

import msgspec

from pipeline.alerts import webhook_formats
from pipeline.intake.rejects import Reject
from pipeline.kafka import registry
from pipeline.kafka.offsets import OffsetLookup, Offsets
from pipeline.kafka.records import TopicPartition
from pipeline.messages import Alert
from pipeline.settings import Settings
from pipeline.streaming import metrics
from pipeline.streaming.freshness import Freshness, input_time_of
from pipeline.streaming.stage import Chunk, Stage
from pipeline.streaming.webhooks import Webhooks

log = logging.getLogger(__name__)

_HOPELESS = (400, 413, 422)  # about this message; any other failure may pass, or be mended
_HEADERS = {"Content-Type": "application/json", "User-Agent": "Moodvane"}  # Discord refuses Python's own
_LONGEST_PAUSE, _LONGEST_ASKED = 60, 3600


class _NoRedirects(urllib.request.HTTPRedirectHandler):
    def redirect_request(self, *_: object, **__: object) -> None:
        """Following one would turn the POST into a GET, and lose the alert."""


class WebhookStage(Stage):
    name, sources, affects_health, chunk_size = "webhook", ("alerts",), False, 1

    def __init__(self, settings: Settings) -> None:
        self._webhooks, self._freshness = Webhooks(settings), Freshness(settings)
        self._decode = registry.decoder(settings)
        self._open = urllib.request.build_opener(_NoRedirects).open
        for outcome in ("delivered", "failed", "refused", "stale"):
            metrics.WEBHOOK_POSTS.labels(outcome)

    def first_offsets(self, lookups: OffsetLookup, tps: list[TopicPartition]) -> Offsets:
        """A webhook that is added later does not page about old alerts."""
        return lookups.offsets_at(tps, int(time.time() * 1000) - self._freshness.max_lag_ms)

    def process(self, chunk: Chunk) -> None:
        for row, value in enumerate(self._decode(chunk.records)[0].documents):
            try:
                alert = msgspec.json.decode(value or b"", type=Alert)
            except (msgspec.DecodeError, UnicodeDecodeError):
                chunk.outbox.dead_letter(
                    [chunk.dead_letter(row, Reject("InternalError", "this is not an alert that Moodvane can read"))]
                )
                continue
            # Age is taken when the alert was raised, so an outage of the webhook makes none stale.
            if self._freshness.is_stale(alert, input_time_of(chunk.records.messages[row]), chunk.records.times[row]):
                metrics.WEBHOOK_POSTS.labels("stale").inc()
                continue
            for url, name in self._webhooks.of(alert.context):
                if status := self._deliver(url, webhook_formats.body(alert, name), chunk):
                    refusal = Reject("WebhookRefused", f"the webhook answered {status}")
                    chunk.outbox.dead_letter([chunk.dead_letter(row, refusal)])

    def _deliver(self, url: str, body: bytes, chunk: Chunk) -> int | None:
        """Try until it is delivered or the partition is no longer ours. Returns the status if the message is refused for good."""
        pause = 0.5
        while not chunk.dropped.is_set():
            status, asked = self._post(url, body)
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

    def _post(self, url: str, body: bytes) -> tuple[int, float]:
        """The status, or 0 without an answer, and the seconds that the server asks us to wait."""
        try:
            with self._open(urllib.request.Request(url, body, _HEADERS), timeout=10) as answer:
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
