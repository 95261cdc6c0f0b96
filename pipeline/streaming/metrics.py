"""Every metric, declared and explained. Counts of comments rise only once their transaction has committed."""

from collections import Counter as Tally
from collections.abc import Iterable

import numpy as np
from prometheus_client import Counter, Gauge

from pipeline.context.events import LABELS, Records, Scored

COMMENTS = Counter("moodvane_comments_total", "Results written, by raw and corrected label.", ["raw_label", "label"])
DEAD_LETTERS = Counter("moodvane_dead_letters_total", "Dead letters written, by reason.", ["reason"])
SKIPS = Counter("moodvane_skips_total", "Tombstones, and records that --where filtered out.")
LAST_COMMIT = Gauge("moodvane_last_commit_timestamp_seconds", "When a stage last committed.", ["stage"])
LANE_RESTARTS = Counter(
    "moodvane_lane_restarts_total", "Times that a partition went back to its last commit.", ["stage"]
)
TABLE_ROWS = Gauge("moodvane_table_rows", "Rows in this worker's partitions of the table.")
EVICTIONS = Counter("moodvane_table_evictions_total", "Rows removed early because a partition was full.")

_BY_LABELS = [COMMENTS.labels(raw, corrected) for raw in LABELS for corrected in LABELS]


def count_results(scored: Scored, verdicts: Records) -> None:
    pairs = (scored.events["label"] * len(LABELS) + verdicts["label"])[scored.events["whole"] > 0]
    for counter, count in zip(_BY_LABELS, np.bincount(pairs).tolist(), strict=False):
        if count:
            counter.inc(count)


def count_dead_letters(reasons: Iterable[str]) -> None:
    for reason, count in Tally(reasons).items():
        DEAD_LETTERS.labels(reason).inc(count)
