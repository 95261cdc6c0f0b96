"""Finds aspect terms in three ways: with a token classifier, as the targets of opinion words, and by the user's names."""

import itertools
import re
from collections.abc import Iterator, Sequence

import numpy as np

from pipeline.aspects.linear import FeatureMatrix, Linear
from pipeline.aspects.parsing import Sentence
from pipeline.aspects.passages import Passage
from pipeline.errors import SettingsError
from pipeline.settings import parse_synonyms

VECTOR = 96  # the width of the parser's vectors
_BESIDE = 0.55  # a token next to a term needs only this share of the threshold
MAX_NAMED = 10_000
_NOUNS = ("NOUN", "PROPN")
_NEVER = frozenset(("PUNCT", "PRON", "AUX", "DET", "SCONJ", "PART", "ADV", "CCONJ", "INTJ", "SYM"))
_VAGUE_WORDS = """thing things stuff one ones lot lots bit way ways time times day days week weeks month months year
years hour hours minute minutes night people person guy guys friend friends wife husband kid kids
family part reason fact idea job deal kind sort type point end rest anything something everything
nothing luck god thanks sign choice buy purchase"""
_VAGUE = frozenset(_VAGUE_WORDS.split())
_WORD = re.compile(r"\w+|[^\w\s]")


def opinion_targets(passage: Passage) -> set[int]:
    """The nouns that a strong clue describes: "great zoom", "the zoom is great", "I love the zoom", "the zoom broke"."""
    sentence, targets = passage.sentence, set()
    strong = {clue.at for clue in passage.clues if clue.prior.strong}
    for at in strong | {at for at, dep in enumerate(sentence.deps) if dep == "acomp"}:
        for _ in range(3):
            at = sentence.heads[at] if sentence.deps[at] == "conj" and sentence.pos[at] == "ADJ" else at
        if sentence.deps[at] in ("amod", "compound"):
            at = sentence.heads[at]
            targets.add(at)
        verb = at if sentence.pos[at] == "VERB" or sentence.deps[at] == "ROOT" else sentence.heads[at]
        roles = ("nsubj", "nsubjpass", "dobj") if verb == at else ("nsubj", "nsubjpass")
        if verb == at or sentence.deps[at] in ("acomp", "attr", "advmod", "ccomp", "oprd"):
            targets.update(child for child in sentence.children[verb] if sentence.deps[child] in roles)
    targets |= {child for at in targets for child in sentence.children[at] if sentence.deps[child] == "conj"}
    targets = {at for at in targets - strong if sentence.pos[at] in _NOUNS and sentence.lower[at] not in _VAGUE}
    compounds = (child for at in targets for child in sentence.children[at] if sentence.deps[child] == "compound")
    return {at for at in targets.union(compounds) - strong if sentence.words[at][0].isalpha()}


def candidates(sentence: Sentence) -> list[int]:
    return [at for at, pos in enumerate(sentence.pos) if pos not in _NEVER and sentence.words[at][0].isalnum()]


def token_rows(passages: Sequence[Passage]) -> FeatureMatrix:
    """A row for each of each passage's `candidates`."""
    names, vectors = [], [np.zeros((0, VECTOR), np.float32)]
    for passage in passages:
        sentence, targets, places = passage.sentence, opinion_targets(passage), candidates(passage.sentence)
        words, tags, clues = (
            ["", "", *sentence.lower, "", ""],
            ["", *sentence.tags, ""],
            {c.at: c.prior.strong for c in passage.clues},
        )
        vectors.append(sentence.vectors[places] * 0.3)
        for at in places:
            word, tag, dep, head = words[at + 2], tags[at + 1], sentence.deps[at], sentence.lower[sentence.heads[at]]
            before, after = words[at + 1], words[at + 3]
            names.append(
                [
                    *(f"w={word}", f"s={singular(word)}", f"wp={word},{tag[:2]}", f"p={word[:4]}", f"x={word[-3:]}"),
                    *(f"-1={before}", f"+1={after}", f"-2={words[at]}", f"+2={words[at + 4]}"),
                    *(f"-w={before},{word}", f"w+={word},{after}", f"h={dep},{head}", f"d={dep},{tag}"),
                    *(f"-t={tags[at]},{tag}", f"t+={tag},{tags[at + 2]}", f"c={sentence.words[at][0].isupper()},{tag}"),
                    *(f"o={at in targets},{clues.get(at)},{word in _VAGUE}", f"n={clues.get(at - 1)},{tag[:2]}"),
                    *(f"k={sentence.lower[child]}" for child in sentence.children[at][:4]),
                ]
            )
    return FeatureMatrix.of(names, np.concatenate(vectors))


def find_terms(passages: Sequence[Passage], tagger: Linear, threshold: float, by_opinion: bool) -> list[list[range]]:
    """Each passage's terms: runs of tokens above the tagger's threshold and, with `by_opinion`, targets of opinion words."""
    sureness, found = iter(tagger.predict(token_rows(passages))[:, 1].tolist()), []
    for passage in passages:
        sentence = passage.sentence
        sure = {at: next(sureness) for at in candidates(sentence)}
        inside = {at for at in sure if sure[at] > threshold}
        inside |= {near for at in inside for near in (at - 1, at + 1) if sure.get(near, 0) > _BESIDE * threshold}
        if by_opinion:
            inside |= opinion_targets(passage)
        inside |= {
            at + 1
            for at in inside
            if at + 2 in inside and sentence.words[at + 1] == "-" and sentence.ends[at] == sentence.starts[at + 1]
        }
        runs = [
            [at for _, at in run]
            for _, run in itertools.groupby(enumerate(sorted(inside)), lambda pair: pair[1] - pair[0])
        ]
        found.append([range(run[max(0, len(run) - 5)], run[-1] + 1) for run in runs])
    return found


def singular(word: str) -> str:
    if (
        len(word) < 4
        or not word.endswith("s")
        or word.endswith(("ss", "us", "is", "lens", "ics", "series", "news", "os"))
    ):
        return word
    if word.endswith("ies") and not word.endswith(("ovies", "okies", "pies", "othies", "lfies")):
        return word[:-3] + "y"
    return word[:-2] if word.endswith(("sses", "shes", "ches", "xes", "lenses")) else word[:-1]


def plain_form(term: str) -> str:
    *first, last = term.lower().split()
    return " ".join([*first, singular(last)])


class NamedAspects:
    """`battery=battery life,charge`: whole words in any letter case, singular or plural. The longest term wins."""

    def __init__(self, definitions: Sequence[str]) -> None:
        self._names: dict[tuple[str, ...], str] = {}
        for name, terms in parse_synonyms("--aspect", definitions).items():
            for term in terms:
                self._names.setdefault(tuple(map(singular, _WORD.findall(term.lower()))), name)
        if len(self._names) > MAX_NAMED:
            raise SettingsError(f"{len(self._names):,} aspect terms are set, and the limit is {MAX_NAMED:,}")
        self.names = list(dict.fromkeys(self._names.values()))
        self._longest = max(map(len, self._names), default=0)

    def find(self, sentence: Sentence) -> Iterator[tuple[range, str]]:
        pieces = [tuple(map(singular, _WORD.findall(word))) for word in sentence.lower] if self._names else []
        start = 0
        while start < len(pieces):
            ends = range(min(len(pieces), start + self._longest), start, -1)
            end, name = next(
                ((e, n) for e in ends if (n := self._names.get(sum(pieces[start:e], ())))), (start + 1, None)
            )
            if name:
                yield range(start, end), name
            start = end
