"""Prepares examples for training: their keys, weights and cross-validation folds."""

import zlib
from collections import Counter
from collections.abc import Callable, Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from pipeline.classifier.cleanup import clean
from pipeline.classifier.examples import LabelledText
from pipeline.classifier.ngram.features import FAMILIES, text_keys
from pipeline.classifier.ngram.tokens import Uint32s
from pipeline.classifier.storage import Arrays
from pipeline.columnar.spans import Doubles, Spans, read_only
from pipeline.errors import InputError

MIN_EXAMPLES = 10  # of each label
FOLDS = 5


class TrainingSet(NamedTuple):
    """Each field has an item for each example."""

    texts: list[str]  # after the clean-up
    keys: list[Uint32s]
    labels: NDArray[np.str_]
    weights: Doubles
    neutral_weights: Doubles
    folds: NDArray[np.int64]


def distinct_keys(text: str, reader: Arrays) -> Uint32s:
    """A clean text's distinct keys. `reader` has the model's arrays `characters`, `shifters` and `families`."""
    keys = text_keys(read_only(text.encode()), reader["characters"], reader["shifters"])
    keys = np.sort(keys[: len(keys) // FAMILIES * int(reader["families"][0])])
    return np.concatenate([keys[:1], keys[1:][keys[1:] != keys[:-1]]])


def cleaned(examples: Sequence[LabelledText]) -> list[LabelledText]:
    texts = clean(Spans.of([example.text for example in examples])).strings()
    return [example._replace(text=text or "") for example, text in zip(examples, texts, strict=True)]


def select(
    examples: Sequence[LabelledText], reader: Arrays, balanced: bool, progress: Callable[[str], None]
) -> TrainingSet:
    """Drop texts without words, and the neutral ones if they are too few. Raises InputError if too few polar ones remain."""
    readable = [(row, keys) for row in cleaned(examples) if len(keys := distinct_keys(row.text, reader))]
    wanted = _usable_labels([example for example, _ in readable], progress)
    readable = [pair for pair in readable if pair[0].label in wanted]
    examples = [example for example, _ in readable]
    labels = np.array([example.label for example in examples])
    weights = np.array([example.weight for example in examples], np.float64)
    if balanced:
        share = weights.sum() / len(wanted)
        for label in wanted:
            weights[labels == label] *= share / weights[labels == label].sum()
    texts = [example.text for example in examples]
    neutral_weights = weights * [example.neutral_weight for example in examples]
    return TrainingSet(texts, [keys for _, keys in readable], labels, weights, neutral_weights, _folds(examples))


def _usable_labels(examples: Sequence[LabelledText], progress: Callable[[str], None]) -> set[str]:
    counts = Counter(example.label for example in examples)
    if min(counts["negative"], counts["positive"]) < MIN_EXAMPLES:
        raise InputError(
            f"training needs at least {MIN_EXAMPLES} negative and {MIN_EXAMPLES} positive texts with words in them, "
            f"and has {counts['negative']:,} and {counts['positive']:,}"
        )
    if 0 < counts["neutral"] < MIN_EXAMPLES:
        progress(f"Leaving out the neutral texts: {counts['neutral']} are too few to learn from")
    return {label for label, count in counts.items() if count >= MIN_EXAMPLES}


def _folds(examples: Sequence[LabelledText]) -> NDArray[np.int64]:
    """A fold for each example: grouped by thread if every fold then gets enough of each label, else stratified round-robin."""
    labels = np.array([example.label for example in examples])
    groups = [np.flatnonzero(labels == label) for label in np.unique(labels)]
    folds = np.array([zlib.crc32((example.thread or example.text).encode()) % FOLDS for example in examples])
    if any(np.bincount(folds[rows], minlength=FOLDS).min() < len(rows) / FOLDS / 3 for rows in groups):
        for rows in groups:
            folds[rows] = np.arange(len(rows)) % FOLDS
    return folds
