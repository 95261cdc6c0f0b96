"""Trains an aspect model. The same examples always give the same model."""

import copy
from collections.abc import Callable, Sequence

import numpy as np

from pipeline.aspects.examples import TrainingExample
from pipeline.aspects.linear import Linear, balanced
from pipeline.aspects.model import AspectModel, by_passage, sentence_rows, term_rows
from pipeline.aspects.passages import Scorers
from pipeline.aspects.phases import ClueRows, Phases
from pipeline.aspects.terms import candidates, find_terms, token_rows
from pipeline.columnar.spans import Doubles, Ints
from pipeline.errors import InputError

MIN_EXAMPLES = 10
THRESHOLD = 0.42
_FOLDS = 3


def train(
    examples: Sequence[TrainingExample],
    scorers: Scorers,
    *,
    tagger: Linear | None = None,
    by_opinion: bool = False,
    progress: Callable[[str], None] = lambda message: None,
) -> AspectModel:
    """Raises InputError if there are too few examples. If a `tagger` is given, it is kept rather than trained."""
    counts = np.bincount([example.label + 1 for example in examples], minlength=3)
    if min(counts[1:3]) < MIN_EXAMPLES:
        raise InputError(
            f"training needs at least {MIN_EXAMPLES} positive and {MIN_EXAMPLES} negative sentences, "
            f"and has {counts[1]:,} and {counts[2]:,}"
        )
    progress("Learning to find terms")
    tagger = tagger or train_tagger(examples)
    progress("Learning the two phases")
    examples = _with_and_without_stars(examples)
    passages = [example.passage for example in examples]
    labels, weights = (
        np.array([example.label for example in examples]),
        np.array([example.weight for example in examples]),
    )
    found = find_terms(passages, tagger, THRESHOLD, by_opinion)
    clues = ClueRows.of(passages, found)
    verdicts = by_passage(passages, held_out_verdicts(clues, examples, labels, weights))
    progress("Learning sentences and aspects")
    known = np.flatnonzero(labels >= 0)
    rows = sentence_rows(passages, verdicts, found).take(known)
    sentences = Linear.fit(rows, labels[known], 3, 0.04, balanced(labels[known], weights[known]))

    # If the file has no labelled terms, each term that is found takes the label of its sentence.
    marked = any(example.polarities for example in examples)
    terms = [example.terms or [] for example in examples] if marked else found
    each = [
        example.polarities if marked else [example.label] * len(own)
        for example, own in zip(examples, terms, strict=True)
    ]
    polarities, shares = np.array([p for own in each for p in own], np.int64), np.repeat(weights, list(map(len, each)))
    known = np.flatnonzero(polarities >= 0)
    rows = term_rows(passages, verdicts, terms, scorers.ngrams).take(known)
    of_terms = Linear.fit(rows, polarities[known], 3, 0.08, balanced(polarities[known], shares[known], 0.5))
    return AspectModel(
        tagger, *Phases.fit(clues, labels, weights), sentences, of_terms, THRESHOLD, by_opinion, scorers.sentences.name
    )


def train_tagger(examples: Sequence[TrainingExample]) -> Linear:
    marked = [example for example in examples if example.terms is not None]
    inside = [any(at in term for term in one.terms or ()) for one in marked for at in candidates(one.passage.sentence)]
    return Linear.fit(
        token_rows([example.passage for example in marked]), np.array(inside or [False], np.int64), 2, 1.0
    )


def held_out_verdicts(clues: ClueRows, examples: Sequence[TrainingExample], labels: Ints, weights: Doubles) -> Doubles:
    """Out-of-fold predictions of the two phases, so that the classifiers stacked on them do not overfit."""
    folds = np.array([int(example.passage.review.id) % _FOLDS for example in examples])[clues.owners]
    verdicts = np.zeros((len(folds), 2))
    for fold in range(_FOLDS):
        inside, outside = np.flatnonzero(folds == fold), np.flatnonzero(folds != fold)
        verdicts[inside] = Phases.fit(clues.take(outside), labels, weights).judge(clues.take(inside))
    return verdicts


def without_stars(example: TrainingExample) -> TrainingExample:
    passage = copy.copy(example.passage)
    passage.review = passage.review._replace(stars=None, category=None)
    return example._replace(passage=passage)


def _with_and_without_stars(examples: Sequence[TrainingExample]) -> list[TrainingExample]:
    """A model must work whether or not a review's stars and category are given."""
    both = []
    for example in examples:
        if example.passage.review.stars is None and example.passage.review.category is None:
            both.append(example)
        else:
            both += [each._replace(weight=example.weight / 2) for each in (example, without_stars(example))]
    return both
