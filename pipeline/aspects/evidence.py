"""The features of the sentence classifier and the term classifier: the two phases' outputs, words, and model scores."""

import itertools
import math
from collections.abc import Sequence

from pipeline.aspects.features import sentence_features
from pipeline.aspects.passages import Passage

Verdicts = Sequence[Sequence[float]]  # for each clue: the probability that it is an opinion, and its polarity
SENTENCE_NUMBERS, TERM_NUMBERS = 28, 35
MODEL_NUMBERS = 3  # how many numeric features, at the end of each, come from the sentiment model


def _squash(value: float) -> float:
    return math.copysign(math.log1p(abs(value)), value)


def _sides(values: Sequence[float]) -> list[float]:
    """The sum and the maximum of the positive values, and of the negative ones."""
    praise, blame = [value for value in values if value > 0], [-value for value in values if value < 0]
    return [_squash(sum(praise)), _squash(sum(blame)), max(praise, default=0), max(blame, default=0)]


def _two_sided(value: float) -> list[float]:
    return [value / 2, abs(value) / 2]


def _of_model(passage: Passage) -> list[float]:
    return [*_two_sided(passage.polarity), passage.neutrality / 2]


def _words(passage: Passage, span: range) -> list[str]:
    lower = passage.sentence.lower[span.start : span.stop]
    return [*dict.fromkeys([*lower, *map(" ".join, itertools.pairwise(lower))])]


def sentence_evidence(passage: Passage, verdicts: Verdicts, terms: list[range]) -> tuple[list[str], list[float]]:
    clues, whole = passage.clues, range(len(passage.sentence.words))
    numbers = [2 * side for side in _sides([sure * polarity for sure, polarity in verdicts])]
    numbers += [2 * max((sure for sure, _ in verdicts), default=0.3), *_sides([_squash(clue.value) for clue in clues])]
    numbers += [
        *_two_sided(passage.ngrams[0]),
        *_two_sided(passage.ngrams[-1]),
        max(passage.ngrams) / 2,
        min(passage.ngrams) / 2,
    ]
    numbers += [*_two_sided(passage.review_ngram), math.log(len(whole)), float(passage.before is None)]
    # A sentence may answer the previous one, or share its neighbours' polarity.
    for neighbour in (passage.before, passage.after):
        numbers += [_squash(neighbour.value), *_two_sided(neighbour.ngram)] if neighbour else [0, 0, 0]
    return _words(passage, whole) + sentence_features(passage, terms), numbers + _of_model(passage)


def _steps_from(passage: Passage, term: range) -> dict[int, int]:
    """The tokens within four steps of a term in the parse tree."""
    sentence, steps = passage.sentence, dict.fromkeys(term, 0)
    edge = list(term)
    for step in range(1, 5):
        edge = [near for at in edge for near in (sentence.heads[at], *sentence.children[at][:20]) if near not in steps]
        steps |= dict.fromkeys(edge, step)
    return steps


def term_evidence(passage: Passage, verdicts: Verdicts, term: range, local: float) -> tuple[list[str], list[float]]:
    """A term's features. They come from its own clause, and from the whole sentence only if that does not contradict it.

    `local` is the n-gram model's score of the term's window.
    """
    sentence, steps = passage.sentence, _steps_from(passage, term)
    number, clause = next(pair for pair in enumerate(passage.clauses, 1) if term[-1] in pair[1])
    own = [
        (clue, sure, polarity)
        for clue, (sure, polarity) in zip(passage.clues, verdicts, strict=True)
        if clue.at in clause
    ]
    closeness = [0.7 ** (min(steps.get(clue.at, 6), 1 + abs(clue.at - term[-1]) / 2) - 1) for clue, _, _ in own]
    ruled = [_squash(clue._replace(voided=False).value) for clue, _, _ in own]
    learnt = [2 * sure * polarity for _, sure, polarity in own]
    numbers = [side for values in (ruled, learnt) for side in _sides(values)]
    numbers += [
        side for values in (ruled, learnt) for side in _sides([v * c for v, c in zip(values, closeness, strict=True)])
    ]
    agreed = not any(clue.value * other < 0 and clue.prior.strong for clue in passage.clues for other in [sum(ruled)])
    agreed &= min(passage.ngrams) * max(passage.ngrams) > 0 or not any(clue.prior.strong for clue, _, _ in own)
    numbers += [*_two_sided(passage.ngrams[number]), *_two_sided(local), *_two_sided(passage.ngrams[0] * agreed)]
    numbers += [side * agreed for side in _sides([_squash(clue.value) for clue in passage.clues])]
    numbers += [side * agreed for side in _sides([2 * sure * polarity for sure, polarity in verdicts])]
    numbers += [math.log(len(clause)), float(len(passage.clauses) > 1)]
    numbers += [value * (agreed or len(passage.clauses) == 1) for value in _of_model(passage)]
    head = next((at for at in term if sentence.heads[at] not in term), term[-1])
    parent = sentence.heads[head]
    names = _words(passage, window(passage, term)) + [
        f"clause={word}" for word in set(sentence.lower[clause.start : clause.stop][:60])
    ]
    names += [f"near={sentence.lower[at]}" for at, step in steps.items() if 0 < step <= 2 and at in clause]
    names += [
        f"term={sentence.lower[head]}",
        f"dep={sentence.deps[head]}",
        f"path={sentence.deps[head]},{sentence.lower[parent]}",
    ]
    return [*names, f"deps={sentence.deps[head]},{sentence.deps[parent]}"], numbers


def window(passage: Passage, term: range) -> range:
    """Five tokens on each side of a term, within its clause."""
    clause = next(clause for clause in passage.clauses if term[-1] in clause)
    return range(max(clause.start, term.start - 5), min(clause.stop, term.stop + 5))
