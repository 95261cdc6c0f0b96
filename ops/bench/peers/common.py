"""What the Python peers share. Each scores JSON comments, regroups by thread, keeps a count and a sum, and writes JSON."""

import gc
import gzip
import json
import os
from collections.abc import Callable

from sklearn.feature_extraction.text import TfidfVectorizer
from sklearn.linear_model import LogisticRegression
from sklearn.pipeline import make_pipeline

SERVERS, INPUT, OUTPUT = (os.environ[name] for name in ("SERVERS", "INPUT", "OUTPUT"))
BATCH = 1000  # comments that scikit-learn scores at once


def classifier() -> Callable[[list[str]], list[float]]:
    with gzip.open(os.environ["TRAIN"]) as lines:
        rows = [json.loads(line) for line in lines]
    model = make_pipeline(TfidfVectorizer(ngram_range=(1, 2), min_df=2), LogisticRegression(solver="liblinear"))
    model.fit([row["text"] for row in rows], [row["label"] == "negative" for row in rows])
    return lambda texts: model.predict_proba(texts)[:, 1].tolist()


def corrected(raw: float, count: int, total: float) -> float:
    return raw + 0.1 * (total / (count + 1) - 0.5)


def calm_the_collector() -> None:
    """As Moodvane's workers do."""
    gc.freeze()
    gc.set_threshold(50_000, 20, 20)
