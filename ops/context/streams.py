"""Labelled streams of raw scores: real corpora under several models, and simulated ones."""

import functools
import zlib
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
import platformdirs
from scipy.special import expit, logit

from ops.corpora import rows
from ops.models import data
from pipeline.classifier.examples import LabelledText
from pipeline.classifier.loading import load_model
from pipeline.classifier.model import Model
from pipeline.classifier.ngram.training import train
from pipeline.columnar.spans import Spans

CORPORA = ("tweets", "imdb", "cameras", "amazon-de")
_FOR_GENERAL = {"tweets": 16_000, "imdb": 3000, "cameras": 3000}  # rows, in whole threads, since it is slow
_OTHER_CORPORA = ("goemotions", "dynasent", "android-apps", "vader-tweets", "github", "sst3")
_CACHE = platformdirs.user_cache_path("moodvane") / "context"


class ScoredStream(NamedTuple):
    """Arrays with an item for each comment, in stream order."""

    threads: np.ndarray
    truth: np.ndarray  # 0 for positive, 1 for negative, 2 for neither
    negative: np.ndarray
    neutral: np.ndarray

    def take(self, rows: np.ndarray) -> "ScoredStream":
        return ScoredStream(*(column[rows] for column in self))


def _hash(row: dict) -> int:
    return zlib.crc32(row["thread"].encode())


def _scored(model: Model, comments: list[dict]) -> ScoredStream:
    negative, neutral, _ = model.score(Spans.of([row["text"] for row in comments]))
    truth = [("positive", "negative", "neutral").index(row["label"]) for row in comments]
    return ScoredStream(np.array([*map(_hash, comments)]), np.array(truth), negative, neutral)


def _own_model(comments: list[dict], corpus: str) -> Model:
    labels = ("positive", "negative", *["neutral"] * (corpus == "tweets"))
    return train(
        [LabelledText(r["text"], r["label"], r["thread"]) for r in comments if r["label"] in labels], "own"
    ).model


@functools.cache
def _stranger() -> Model:
    """Stands in for `fast` on training files, which `fast` has learnt by heart."""
    examples = [example for name in _OTHER_CORPORA for example in data.labelled(name, "train")[:15_000]]
    return train(examples, "stranger", balanced=True).model


def _score_corpus(corpus: str, part: str, model: str) -> ScoredStream:
    comments = [row for row in rows(f"{corpus}/{part}") if row.get("thread")]
    if model == "own" and part == "train":  # a model of half of the threads scores the other half
        halves = [[row for row in comments if _hash(row) >> 8 & 1 == half] for half in (0, 1)]
        return _scored(_own_model(halves[0], corpus), halves[1])
    if model == "own":
        return _scored(_own_model([r for r in rows(f"{corpus}/train") if r.get("thread")], corpus), comments)
    if model == "general":
        comments = [row for row in comments if _hash(row) % 1000 < 1000 * _FOR_GENERAL[corpus] / len(comments)]
    return _scored(_stranger() if model == "stranger" else load_model(model), comments)


def corpus_stream(corpus: str, part: str, model: str) -> ScoredStream:
    """Scores are cached, under the names of the bundled models."""
    file = _CACHE / f"{corpus}-{part}-{model}-{load_model('general').name}.npz"
    if not file.exists():
        _CACHE.mkdir(parents=True, exist_ok=True)
        np.savez(file, *_score_corpus(corpus, part, model))
    return ScoredStream(*np.load(file).values())


def _variants(stream: ScoredStream) -> Iterator[tuple[str, ScoredStream]]:
    """The stream; with its threads shuffled; its one-sided threads alone; and its six largest."""
    _, threads, sizes = np.unique(stream.threads, return_inverse=True, return_counts=True)
    yield "", stream
    yield ", shuffled", stream._replace(threads=np.random.default_rng(0).permutation(stream.threads))
    shares = np.bincount(threads, stream.truth == 1) / np.maximum(1, np.bincount(threads, stream.truth <= 1))
    parts = {", sour threads": shares > 0.5, ", happy threads": shares < 0.5, ", largest": sizes >= np.sort(sizes)[-6]}
    for name, chosen in parts.items():
        part = stream.take(np.flatnonzero(chosen[threads]))
        if min((part.truth == 0).sum(), (part.truth == 1).sum()) >= 200:  # else one comment is half a point
            yield name, part


def real_streams(part: str) -> dict[str, ScoredStream]:
    """Of the training or the test files."""
    return {
        f"{corpus}, {model}{variant}": stream
        for corpus in CORPORA
        for model in ("own", "stranger" if part == "train" else "fast", "general")
        if model == "own" or corpus in _FOR_GENERAL
        for variant, stream in _variants(corpus_stream(corpus, part, model))
    }


def simulated(
    share: float,
    spread: float,
    threads: int,
    separation: float,
    bias: float,
    prior: float,
    seed: int,
    size: int = 20_000,
) -> ScoredStream:
    """Threads whose negative shares have log-odds with a deviation of `spread` around those of `share`.

    The classifier is calibrated for a negative share of `prior`, and its classes lie `separation` deviations apart.
    It errs for each thread's subject by log-odds with a deviation of `bias`.
    """
    chance = np.random.default_rng(seed)
    shares, owners = expit(logit(share) + spread * chance.normal(size=threads)), chance.integers(threads, size=size)
    truth = chance.random(size) < shares[owners]
    evidence = separation * (chance.normal(size=size) + separation * (truth - 0.5))
    scores = expit(evidence + logit(prior) + bias * chance.normal(size=threads)[owners])
    return ScoredStream(owners + 1000 * seed, truth.astype(np.int64), scores, np.zeros(size))


def simulated_streams(seed: int) -> dict[str, ScoredStream]:
    """Even and skewed streams, of many threads and of a few large ones, with a weak and a strong classifier."""
    kinds = {  # spread and bias
        "threads alike": (0, 0),
        "threads differ a little": (0.5, 0),
        "threads differ": (1.5, 0),
        "threads alike, biased": (0, 0.5),
        "threads differ a little, biased": (0.5, 0.7),
        "threads differ, biased": (1.5, 1),
    }
    cases = [
        (f"{share:.0%} negative, {threads} {kind}, {model}", (share, spread, threads, separation, bias, prior))
        for share in (0.5, 0.79, 0.1)
        for threads in (5, 300)
        for kind, (spread, bias) in kinds.items()
        for model, separation, prior in (("weak", 1.4, 0.5), ("strong", 2.6, 0.5), ("own", 2.0, share))
    ]
    return {name: simulated(*case, 1000 * seed + number) for number, (name, case) in enumerate(cases)}
