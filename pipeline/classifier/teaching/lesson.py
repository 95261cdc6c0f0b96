"""Teaches a model, and measures what that does on held-out rows and on the general check."""

import zlib
from collections.abc import Callable, Sequence
from typing import NamedTuple, get_args

import numpy as np

from pipeline.classifier.cleanup import clean
from pipeline.classifier.examples import LabelledText, TrueLabel
from pipeline.classifier.model import Model
from pipeline.classifier.ngram.training_set import FOLDS
from pipeline.classifier.storage import Arrays
from pipeline.classifier.teaching.features import NgramFeatures, common_keys
from pipeline.classifier.teaching.fitting import Rows, fit
from pipeline.classifier.teaching.general_check import anchors_and_check
from pipeline.classifier.teaching.model import Correction, TaughtModel, reader_of
from pipeline.columnar.spans import Doubles, Ints, Spans
from pipeline.errors import InputError

CLASSES: tuple[TrueLabel, ...] = get_args(TrueLabel)
_ENOUGH_HELD_OUT = 1500
LEAST_ROWS, LEAST_RANDOM = 10, 50  # to learn weights from; and to measure on the random rows of a review sheet alone
_CHECK_LOSSES = 0.05, 0.15  # macro recall on the general check may fall as much as held-out rows gain, within these
_MAX_BLIND_LOSS = 0.01  # where they show no gain
_STRENGTHS = (1.0, 0.6, 0.3)  # of the correction
_MISTAKES = 0.3  # a file on which the base is right less often than this was made of its mistakes
_STEP = 1000


class Comparison(NamedTuple):
    """The true classes of some rows, and those that the base and the taught model give them."""

    truth: Ints
    before: Ints
    after: Ints

    def recalls(self, predicted: Ints) -> Doubles:
        """Of each class; NaN for one that no row has."""
        sizes = np.bincount(self.truth, minlength=3)
        return np.asarray(np.bincount(self.truth, predicted == self.truth, 3) / np.where(sizes, sizes, np.nan))

    def macro_f1(self, predicted: Ints) -> float:
        right = np.bincount(self.truth, predicted == self.truth, 3)
        sizes, calls = np.bincount(self.truth, minlength=3), np.bincount(predicted, minlength=3)
        return float(np.mean(2 * right[sizes > 0] / (sizes + calls)[sizes > 0]))


class Lesson(NamedTuple):
    model: TaughtModel
    held_out: Comparison | None  # None if the rows are too few
    check: Comparison
    strength: float  # of the correction; 0 if it would have made the model worse
    only_random: bool  # whether `held_out` has only the rows that were picked at random
    only_mistakes: bool  # if so, `held_out` shows how many were mended, but not whether others were spoilt
    remembered: int


def teach(
    base: Model,
    examples: Sequence[LabelledText],
    title: str,
    *,
    balanced: bool = False,
    progress: Callable[[str], None] = lambda _: None,
) -> Lesson:
    """The same base and examples always give the same model. Raises InputError if the base can read none of them."""
    if not examples:
        raise InputError("no row has a label: fill in the column `label` with negative, neutral or positive")
    features = NgramFeatures(common_keys(clean(Spans.of([e.text for e in examples])), reader_of(base)), reader_of(base))
    rows, kept = _rows(base, features, examples, progress)
    if not kept:
        raise InputError(f"{base.name} can read none of these texts: for a new language, train without --from")
    if len(kept) < len(examples):
        progress(f"Leaving out {len(examples) - len(kept):,} texts that {base.name} cannot read")
    anchors, check = (_rows(base, features, own, progress)[0] for own in anchors_and_check())
    weights = (np.bincount(rows.labels, minlength=3) + 10.0)[rows.labels] ** -(1 if balanced else 0.75)
    rows = rows._replace(weights=weights / weights.mean())
    only_mistakes = np.mean(rows.logits.argmax(axis=1) == rows.labels) < _MISTAKES
    at_random = np.array([example.at_random for example in kept])
    only_random = at_random.sum() >= LEAST_RANDOM and not only_mistakes

    correction = Correction(np.zeros((4 + rows.embeddings.shape[1], 3)), np.zeros((len(features.keys), 3)))
    trials: dict[float, Comparison] = {}
    if len(kept) >= LEAST_ROWS:
        progress("Learning, and testing on rows that are held out")
        correction = fit(rows, anchors)
        trials = _cross_validated(rows, anchors, _folds(kept), at_random if only_random else np.ones(len(kept), bool))
    checks = {
        s: Comparison(check.labels, check.predicted(correction, 0), check.predicted(correction, s))
        for s in (*_STRENGTHS, 0.0)
    }
    strength = _best_strength(trials, checks, bool(only_mistakes))

    used = np.flatnonzero(np.abs(correction.words).max(axis=1, initial=0) * strength > 1e-3)
    last = {
        digest: row for row, digest in enumerate(rows.digests.tolist())
    }  # a later label of one text replaces an earlier
    logits = rows.logits + strength * correction.of(*rows[:3])
    unsure = logits[np.arange(len(kept)), rows.labels] < np.sort(logits)[:, 1] + 0.5
    remembered = np.array([row for _, row in sorted(last.items()) if unsure[row]], np.int64)
    arrays: Arrays = {
        "keys": features.keys[used],
        "words": (strength * correction.words[used]).astype(np.float16),
        "dense": (strength * correction.dense).astype(np.float32),
        "digests": rows.digests[remembered],
        "labels": rows.labels[remembered].astype(np.uint8),
    }
    model = TaughtModel(title, base, arrays)
    return Lesson(
        model, trials.get(strength), checks[strength], strength, bool(only_random), bool(only_mistakes), len(remembered)
    )


def _rows(
    base: Model, features: NgramFeatures, examples: Sequence[LabelledText], progress: Callable[[str], None]
) -> tuple[Rows, list[LabelledText]]:
    """Those of the examples that the base can read."""
    texts, parts = clean(Spans.of([example.text for example in examples])), []
    for start in range(0, texts.size, _STEP):
        if base.step and texts.size > _STEP:
            progress(f"Scoring with {base.name}: {start:,} of {texts.size:,}")
        scores, embeddings = base.score_and_embed(texts.take(slice(start, start + _STEP)))
        parts.append((scores.logits(), embeddings, scores.known))
    logits, embeddings, known = map(np.concatenate, zip(*parts, strict=True))
    kept = [examples[row] for row in np.flatnonzero(known).tolist()]
    labels = np.array([CLASSES.index(example.label) for example in kept], np.int64)
    return Rows(logits, embeddings, *features.of(texts.take(np.flatnonzero(known))), labels, np.ones(len(kept))), kept


def _folds(examples: Sequence[LabelledText]) -> Ints:
    """Copies of a text are held out together, and so is a thread if there are many."""
    by_thread = len({example.thread for example in examples}) >= 10 * FOLDS
    return np.array([zlib.crc32(((by_thread and e.thread) or e.text).encode()) % FOLDS for e in examples])


def _cross_validated(rows: Rows, anchors: Rows, folds: Ints, measured: np.ndarray) -> dict[float, Comparison]:
    parts: list[list[Ints]] = []
    for fold in range(FOLDS):
        held = rows.take(np.flatnonzero((folds == fold) & measured))
        if len(held.labels) and sum(len(part[0]) for part in parts) < _ENOUGH_HELD_OUT:
            correction = fit(rows.take(np.flatnonzero(folds != fold)), anchors)
            parts.append([held.labels, *(held.predicted(correction, strength) for strength in (0.0, *_STRENGTHS))])
    truth, *predicted = map(np.concatenate, zip(*parts, strict=True))
    return {s: Comparison(truth, predicted[0], after) for s, after in zip((0.0, *_STRENGTHS), predicted, strict=True)}


def _best_strength(trials: dict[float, Comparison], checks: dict[float, Comparison], only_mistakes: bool) -> float:
    """The one that gains most on held-out rows and keeps the general check. Any change mends some mistakes, so a file of
    them is held to a closer check.
    """
    gains = {}
    for strength in _STRENGTHS[only_mistakes:] if trials else ():
        trial, check = trials[strength], checks[strength]
        loss = np.mean(check.recalls(check.before) - check.recalls(check.after))
        gain = trial.macro_f1(trial.after) - trial.macro_f1(trial.before)
        if gain >= 0 and loss <= (_MAX_BLIND_LOSS if only_mistakes or not gain else np.clip(gain, *_CHECK_LOSSES)):
            gains[strength] = gain
    return max(gains, key=lambda strength: gains[strength], default=0.0)
