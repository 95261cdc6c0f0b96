"""Compares the context rules on a labelled stream. It does no input or output."""

import numpy as np
from msgspec import Struct, structs

from pipeline.classifier.labels import NEGATIVE, NEUTRAL, ONE, UNKNOWN, are_negative
from pipeline.columnar.spans import Doubles, Ints
from pipeline.context.events import NO_CONTEXT, StructArray
from pipeline.reports import metrics
from pipeline.reports.headline import Headline, headline
from pipeline.reports.replay import LabelledStream, replay, shuffled, threads_of
from pipeline.settings import Settings

RULES = {"raw": "none", "paper": "paper", "adaptive": "adaptive"}
COURSE_LENGTH = 60


class Estimate(Struct):
    """A share, with its 95% interval unless there was only one thread to resample."""

    value: float
    low: float | None
    high: float | None


class Band(Struct):
    """The accuracy gained on the polar comments in threads of a range of lengths."""

    shortest: int
    longest: int
    comments: int
    gain: float


class Outcome(Struct):
    measures: dict[str, Estimate | None]  # `gain` is accuracy less raw accuracy
    confusion: list[list[int]]  # rows are true labels and columns predicted ones: positive, negative
    calibration: list[tuple[float, float]]  # mean score and share of negatives, in each bin that has any
    gain_by_length: list[Band]


class ThreadTrace(Struct):
    """The first polar comments of the thread with the most disagreement, for a chart."""

    context: str
    truth: list[int]
    scores: dict[str, list[float]]
    share: list[float]  # the negative share of the earlier comments


class Evaluation(Struct):
    model: str
    headline: Headline
    comments: int
    polar: int
    neutral: int
    threads: int
    lone_dissent: int
    unknown_share: float
    rules: dict[str, Outcome]
    shuffled: dict[str, Outcome]
    course: ThreadTrace | None


def evaluate(stream: LabelledStream, settings: Settings) -> Evaluation:
    """Evaluate a stream under the settings that it was scored with. The headline uses their rule; the tables compare
    all rules.
    """
    comments, truth = stream.comments, stream.truth
    threads, polar = threads_of(comments), truth <= NEGATIVE
    lone, blocks = metrics.lone_dissent(truth, threads), metrics.blocks_of(threads)
    bands = np.log2(np.bincount(threads)).astype(np.int64)[threads][polar] // 2

    def verdicts_of(source: LabelledStream) -> dict[str, StructArray]:
        return {name: replay(source, structs.replace(settings, rule=rule)) for name, rule in RULES.items()}

    def right(verdicts: StructArray) -> Ints:
        return np.asarray(are_negative(verdicts["negative"]) == truth, np.int64)[polar]

    real = verdicts_of(stream)
    raw = metrics.measure(metrics.resample(metrics.count(truth, real["raw"], lone, blocks)))

    def outcome(verdicts: StructArray) -> Outcome:
        counts = metrics.resample(metrics.count(truth, verdicts, lone, blocks))
        values = metrics.measure(counts)
        values["gain"] = values["accuracy"] - raw["accuracy"]
        bins, scores = metrics.bins_of(verdicts)[polar], verdicts["negative"][polar] / ONE
        gains = right(verdicts) - right(real["raw"])
        return Outcome(
            {name: _estimate(samples, bool(np.ptp(blocks[polar]))) for name, samples in values.items()},
            counts.polar[0].reshape(2, 2).astype(int).tolist(),
            [(float(scores[bins == b].mean()), float(truth[polar][bins == b].mean())) for b in np.unique(bins)],
            [
                Band(4**b, 4 ** (b + 1) - 1, int((bands == b).sum()), float(gains[bands == b].mean()))
                for b in np.unique(bands).tolist()
            ],
        )

    return Evaluation(
        stream.model,
        headline(stream, real["raw" if settings.rule == "none" else settings.rule], settings.rule),
        len(truth),
        int(polar.sum()),
        int((truth == NEUTRAL).sum()),
        len(np.unique(threads[comments["kind"] != NO_CONTEXT])),
        int(lone.sum()),
        float((comments["label"] == UNKNOWN).mean()),
        {name: outcome(verdicts) for name, verdicts in real.items()},
        {name: outcome(verdicts) for name, verdicts in verdicts_of(shuffled(stream)).items()},
        _course(stream, threads, real),
    )


def _estimate(samples: Doubles, resampled: bool) -> Estimate | None:
    if np.isnan(samples[0]):
        return None
    low, high = np.nanquantile(samples[1:], [0.025, 0.975]).tolist() if resampled else (None, None)
    return Estimate(float(samples[0]), low, high)


def _course(stream: LabelledStream, threads: Ints, verdicts: dict[str, StructArray]) -> ThreadTrace | None:
    polar = stream.truth <= NEGATIVE
    sizes, negatives = np.bincount(threads, polar), np.bincount(threads, stream.truth == NEGATIVE)
    chosen = np.lexsort((sizes, np.minimum(negatives, sizes - negatives)))[-1]
    rows = np.flatnonzero(polar & (threads == chosen))[:COURSE_LENGTH]
    if len(rows) < 2:
        return None
    return ThreadTrace(
        stream.names[stream.comments[["high", "low"]][rows[0]].tolist()],
        stream.truth[rows].tolist(),
        {name: (each["negative"][rows] / ONE).tolist() for name, each in verdicts.items()},
        np.where(verdicts["raw"]["size"], verdicts["raw"]["share"] / ONE, 0)[rows].tolist(),
    )
