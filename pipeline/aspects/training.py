"""Lessons -> an aspect model. The same lessons always give the same model."""

import copy
from collections.abc import Callable, Sequence

import numpy as np

from pipeline.aspects.labelled import Lesson
from pipeline.aspects.linear import Doubles, Linear, balanced
from pipeline.aspects.model import AspectModel, by_passage, sentence_rows, term_rows
from pipeline.aspects.passages import Scorers
from pipeline.aspects.phases import ClueRows, Phases
from pipeline.aspects.terms import candidates, find_terms, token_rows
from pipeline.errors import InputError
from pipeline.spans import Ints

MIN_EXAMPLES = 10
THRESHOLD = 0.42
_FOLDS = 3


def train(
    lessons: Sequence[Lesson],
    scorers: Scorers,
    *,
    tagger: Linear | None = None,
    by_opinion: bool = False,
    progress: Callable[[str], None] = lambda message: None,
) -> AspectModel:
    """Raises InputError if there is too little to learn from. Given a `tagger`, it keeps that one."""
    counts = np.bincount([lesson.label + 1 for lesson in lessons], minlength=3)
    if min(counts[1:3]) < MIN_EXAMPLES:
        raise InputError(
            f"training needs at least {MIN_EXAMPLES} positive and {MIN_EXAMPLES} negative sentences, "
            f"and has {counts[1]:,} and {counts[2]:,}"
        )
    progress("Learning to find terms")
    tagger = tagger or train_tagger(lessons)
    progress("Learning the two phases")
    lessons = _with_and_without_stars(lessons)
    passages = [lesson.passage for lesson in lessons]
    labels, weights = np.array([lesson.label for lesson in lessons]), np.array([lesson.weight for lesson in lessons])
    found = find_terms(passages, tagger, THRESHOLD, by_opinion)
    clues = ClueRows.of(passages, found)
    verdicts = by_passage(passages, held_out_verdicts(clues, lessons, labels, weights))
    progress("Learning sentences and aspects")
    known = np.flatnonzero(labels >= 0)
    rows = sentence_rows(passages, verdicts, found).take(known)
    sentences = Linear.fit(rows, labels[known], 3, 0.04, balanced(labels[known], weights[known]))

    # Where a file marks no terms, those that are found learn from their sentences.
    marked = any(lesson.polarities for lesson in lessons)
    terms = [lesson.terms or [] for lesson in lessons] if marked else found
    each = [
        lesson.polarities if marked else [lesson.label] * len(own) for lesson, own in zip(lessons, terms, strict=True)
    ]
    polarities, shares = np.array([p for own in each for p in own], np.int64), np.repeat(weights, list(map(len, each)))
    known = np.flatnonzero(polarities >= 0)
    rows = term_rows(passages, verdicts, terms, scorers.ngrams).take(known)
    of_terms = Linear.fit(rows, polarities[known], 3, 0.08, balanced(polarities[known], shares[known], 0.5))
    return AspectModel(
        tagger, *Phases.fit(clues, labels, weights), sentences, of_terms, THRESHOLD, by_opinion, scorers.sentences.name
    )


def train_tagger(lessons: Sequence[Lesson]) -> Linear:
    marked = [lesson for lesson in lessons if lesson.terms is not None]
    inside = [any(at in term for term in one.terms or ()) for one in marked for at in candidates(one.passage.sentence)]
    return Linear.fit(token_rows([lesson.passage for lesson in marked]), np.array(inside or [False], np.int64), 2, 1.0)


def held_out_verdicts(clues: ClueRows, lessons: Sequence[Lesson], labels: Ints, weights: Doubles) -> Doubles:
    """Each clue as judged by phases that never saw its review, so that the next classifier trusts them no more than is due."""
    folds = np.array([int(lesson.passage.review.id) % _FOLDS for lesson in lessons])[clues.owners]
    verdicts = np.zeros((len(folds), 2))
    for fold in range(_FOLDS):
        inside, outside = np.flatnonzero(folds == fold), np.flatnonzero(folds != fold)
        verdicts[inside] = Phases.fit(clues.take(outside), labels, weights).judge(clues.take(inside))
    return verdicts


def without_stars(lesson: Lesson) -> Lesson:
    passage = copy.copy(lesson.passage)
    passage.review = passage.review._replace(stars=None, category=None)
    return lesson._replace(passage=passage)


def _with_and_without_stars(lessons: Sequence[Lesson]) -> list[Lesson]:
    """A model must work whether or not a review's stars and category are given."""
    both = []
    for lesson in lessons:
        if lesson.passage.review.stars is None and lesson.passage.review.category is None:
            both.append(lesson)
        else:
            both += [each._replace(weight=lesson.weight / 2) for each in (lesson, without_stars(lesson))]
    return both
