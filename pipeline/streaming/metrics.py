"""Every metric, declared and explained. Counts of comments rise only once their transaction has committed."""

import itertools
import threading
import time
from collections import Counter as Tally
from collections.abc import Callable, Iterable, Iterator
from typing import Any, get_args

import prometheus_client
from prometheus_client import REGISTRY, Counter, Gauge
from prometheus_client.core import CounterMetricFamily, GaugeMetricFamily, HistogramMetricFamily, Metric
from prometheus_client.registry import Collector

from pipeline.classifier.labels import LABELS, NEGATIVE, POSITIVE
from pipeline.intake.rejects import Reason
from pipeline.messages import Alert, AlertKind
from pipeline.streaming.counters import LATENCY_BOUNDS_MS, MAX_KEYWORDS, ResultCounters
from pipeline.system.text import one_line

MAX_IN_ALERT = 20
MAX_ASPECTS = 200
prometheus_client.disable_created_metrics()  # type: ignore[no-untyped-call]


def _family(kind: Any, name: str, meaning: str, *labels: str) -> Callable[[], Any]:
    """Declare a metric whose values are counted elsewhere, and read at each scrape."""
    return lambda: kind(name, meaning, labels=labels)


_COMMENTS = _family(
    CounterMetricFamily, "moodvane_comments_total", "Results, by raw and corrected label.", "raw_label", "label"
)
_TURNED = _family(
    CounterMetricFamily, "moodvane_turned_total", "Verdicts that context turned, by their new label.", "label"
)
_KEYWORD_COMMENTS = _family(
    CounterMetricFamily,
    "moodvane_keyword_comments_total",
    f"Results that mention a keyword, by raw and corrected label; for the first {MAX_KEYWORDS} keywords.",
    *("keyword", "raw_label", "label"),
)
_KEYWORD_TURNED = _family(CounterMetricFamily, "moodvane_keyword_turned_total", "Of those, the turned ones.", "keyword")
_UNKNOWN = _family(GaugeMetricFamily, "moodvane_unknown_ratio", "The unknown share of about the last 1,000 results.")
_LATENCY = _family(
    HistogramMetricFamily, "moodvane_latency_seconds", "From the input record's Kafka time to its result's commit."
)
_IN_ALERT = _family(
    GaugeMetricFamily,
    "moodvane_context_in_alert_ratio",
    f"The negative share of an alert that is within its cool-down, for the newest {MAX_IN_ALERT}; not of old input.",
    *("context", "alert_kind"),
)
ALERTS = Counter("moodvane_alerts_total", "Alerts, by `kind` of context and by `alert_kind`.", ["kind", "alert_kind"])
WEBHOOK_POSTS = Counter(
    "moodvane_webhook_posts_total", "Webhook posts, by outcome: delivered, failed, refused or stale.", ["outcome"]
)
ASPECT_MENTIONS = Counter(
    "moodvane_aspect_mentions_total",
    f"Mentions of an aspect, by label; for the first {MAX_ASPECTS} that --aspect names.",
    ["aspect", "label"],
)
DEAD_LETTERS = Counter("moodvane_dead_letters_total", "Dead letters, by reason.", ["reason"])
SKIPS = Counter("moodvane_skips_total", "Tombstones, and records that --where filtered out.")
LAG = Gauge(
    "moodvane_lag_comments", "Input that a stage has yet to commit; for the context stage an estimate.", ["stage"]
)
LAG_SECONDS = Gauge(
    "moodvane_lag_seconds", "The age, by its Kafka time, of the oldest input that a stage is behind on.", ["stage"]
)
LAST_COMMIT = Gauge("moodvane_last_commit_timestamp_seconds", "When a stage last committed.", ["stage"])
PARTITIONS = Gauge("moodvane_partitions", "The partitions that this worker has open, by stage.", ["stage"])
STALLED = Gauge(
    "moodvane_stalled_partitions", "Partitions that are behind, and have not committed for 60 s.", ["stage"]
)
RESTARTS = Counter("moodvane_restarts_total", "Times that the supervisor has started this worker again.")
TASK_RESTARTS = Counter(
    "moodvane_lane_restarts_total", "Times that a partition went back to its last commit, by stage.", ["stage"]
)
TABLE_ROWS = Gauge("moodvane_table_rows", "Rows in this worker's partitions of the table.")
EVICTIONS = Counter("moodvane_table_evictions_total", "Rows removed early because a partition was full.")
BUILD = Gauge(
    "moodvane_build_info",
    "Always 1. Its labels: version, model, a fingerprint of those and the `settings`, and the consumer group.",
    ["version", "model", "settings", "group"],
)

# Export zeros, so that `rate` sees the first increase.
for _reason in get_args(Reason):
    DEAD_LETTERS.labels(_reason)
for _labels in (*itertools.product(("thread", "keyword"), get_args(AlertKind)), ("stream", "surge")):
    ALERTS.labels(*_labels)

_PAIRS = [*((label, label) for label in range(len(LABELS))), (POSITIVE, NEGATIVE), (NEGATIVE, POSITIVE)]


class _Results(Collector):
    def __init__(self) -> None:
        self.counters = ResultCounters(())
        self._in_alert: dict[str, tuple[Alert, float]] = {}  # by context: its alert, and until when
        self._lock = threading.Lock()

    def count_alerts(self, alerts: Iterable[Alert], current: Iterable[Alert], seconds: float) -> None:
        """Count all `alerts`, and show the `current` ones for so many seconds."""
        for alert in alerts:
            ALERTS.labels(alert.context.partition(":")[0], alert.kind).inc()
        with self._lock:
            for alert in current:
                self._in_alert.pop(name := one_line(alert.context, 100), None)
                self._in_alert[name] = alert, time.monotonic() + seconds
                if len(self._in_alert) > MAX_IN_ALERT:
                    del self._in_alert[next(iter(self._in_alert))]

    def collect(self) -> Iterator[Metric]:
        counters = self.counters
        comments, turned, by_keyword, turned_by_keyword = _COMMENTS(), _TURNED(), _KEYWORD_COMMENTS(), _KEYWORD_TURNED()
        everything, *keywords = counters.counts.tolist()
        for raw, label in _PAIRS:
            comments.add_metric([LABELS[raw], LABELS[label]], everything[raw][label])
            if raw != label:
                turned.add_metric([LABELS[label]], everything[raw][label])
        for keyword, counts in zip(counters.keywords, keywords, strict=True):
            turned_by_keyword.add_metric([keyword], counts[POSITIVE][NEGATIVE] + counts[NEGATIVE][POSITIVE])
            for raw, label in _PAIRS:
                by_keyword.add_metric([keyword, LABELS[raw], LABELS[label]], counts[raw][label])
        unknown, latency, in_alert = _UNKNOWN(), _LATENCY(), _IN_ALERT()
        unknown.add_metric([], counters.unknown_share)
        bounds = [*(str(bound / 1000) for bound in LATENCY_BOUNDS_MS.tolist()), "+Inf"]
        latency.add_metric(
            [], list(zip(bounds, counters.latencies.cumsum().tolist(), strict=True)), counters.latency_seconds
        )
        with self._lock:
            for context, (alert, until) in self._in_alert.items():
                if time.monotonic() < until:
                    in_alert.add_metric([context, alert.kind], alert.share)
        yield from (comments, turned, by_keyword, turned_by_keyword, unknown, latency, in_alert)


RESULTS = _Results()
REGISTRY.register(RESULTS)


def count_dead_letters(reasons: Iterable[str]) -> None:
    for reason, count in Tally(reasons).items():
        DEAD_LETTERS.labels(reason).inc(count)
