"""Finds the themes of some comments: the things and events that they name more often than other comments do."""

import functools
import re
from collections import Counter, defaultdict
from collections.abc import Callable, Iterable, Sequence
from typing import NamedTuple

import numpy as np
import snowballstemmer

from pipeline.columnar.spans import Floats
from pipeline.phrases.candidates import UNSPACED_RUN, languages_of, phrases_in

_LANGUAGES = """ar:arabic ca:catalan da:danish de:german el:greek en:english es:spanish et:estonian fi:finnish fr:french
hi:hindi hu:hungarian id:indonesian it:italian lt:lithuanian nl:dutch no:norwegian pt:portuguese ro:romanian ru:russian
sr:serbian sv:swedish tr:turkish"""
_STEMMERS = dict(pair.split(":") for pair in _LANGUAGES.split())
_CANDIDATES = 150
_LEAST_SHARE, _LEAST_COMMENTS = 0.003, 3
_NAME_SHARE = 0.45  # a longer phrase names a theme if it makes up this much of its word's mentions
_FRAGMENT = 0.8  # and replaces the word if it makes up this much
_OVERLAP = 0.6  # a phrase belongs to a theme if this much of its comments do
_SYNONYM, _UNSPACED_SYNONYM = 0.5, 0.62  # the least cosine of two phrases' vectors
# Some English verbs name an event only with a word beside them: "won't open", "stopped working".
_BEFORE, _AFTER = "won'?t|can'?t|cannot|doesn'?t|couldn'?t|not", "working|on|off|back|in"


class Theme(NamedTuple):
    name: str
    phrases: list[str]  # in lower case; a comment has the theme if it has one of these


class PhraseIndex:
    """Which of some clean texts have each phrase. The inflections of a phrase share a stem."""

    def __init__(self, texts: Sequence[str]) -> None:
        self.size, self.rows, self.spellings = (
            len(texts),
            defaultdict[str, set[int]](set),
            defaultdict[str, Counter[str]](Counter),
        )
        self.texts, self._languages = texts, languages_of(texts)
        places = defaultdict[tuple[str, str], list[int]](list)
        for row, (text, language) in enumerate(zip(texts, self._languages, strict=True)):
            for phrase in phrases_in(text, language):
                places[phrase, language].append(row)
        for (phrase, language), rows in places.items():
            if len(rows) > 1 or (" " not in phrase and phrase.isalpha()):
                stem = " ".join(map(_stemmer(language), phrase.split()))
                self.rows[stem].update(rows)
                self.spellings[stem][phrase] += len(rows)

    def count(self, stem: str) -> int:
        return len(self.rows.get(stem, ()))

    def language_of(self, stem: str) -> str:
        return Counter(self._languages[row] for row in sorted(self.rows[stem])[:50]).most_common(1)[0][0]

    def may_name(self, stem: str) -> bool:
        """German writes its nouns with a capital, which tells them from its many forms of verbs and adjectives."""
        if self.language_of(stem) != "de":
            return True
        word = re.compile(rf"(?<=\w )({re.escape(self.name(stem).split()[-1])})\b", re.IGNORECASE)
        found = [match for row in sorted(self.rows[stem])[:50] for match in word.findall(self.texts[row])]
        return 2 * sum(match[0].isupper() for match in found) >= len(found)

    def name(self, stem: str) -> str:
        return min(self.spellings[stem].items(), key=lambda item: (-item[1], item[0]))[0]


@functools.cache
def _stemmer(language: str) -> Callable[[str], str]:
    return (
        functools.lru_cache(1 << 16)(snowballstemmer.stemmer(_STEMMERS[language]).stemWord)
        if language in _STEMMERS
        else str
    )


def find_themes(
    own: PhraseIndex, others: Sequence[PhraseIndex], vectors_of: Callable[[list[str]], Floats]
) -> list[Theme]:
    """The themes of `own`, the most telling first. `vectors_of` gives each phrase a vector of its meaning."""
    stems = _candidates(own, others)
    if not stems:
        return []
    vectors = vectors_of([own.name(stem) for stem in stems])
    for _ in range(2):  # to unit length; and less what all share, which is mostly their language
        vectors /= np.linalg.norm(vectors, axis=1, keepdims=True) + 1e-9
        vectors -= vectors.sum(axis=0) / (len(vectors) + 10) * vectors.any(axis=1, keepdims=True)
    groups: list[list[int]] = []  # each starts with the phrase that names it
    for number, stem in enumerate(stems):
        rows = own.rows[stem]
        least = _UNSPACED_SYNONYM if UNSPACED_RUN.search(stem) else _SYNONYM
        heads = [group[0] for group in groups]
        overlaps = [len(rows & own.rows[stems[head]]) / len(rows) / _OVERLAP for head in heads]
        fits = np.maximum(overlaps, vectors[heads] @ vectors[number] / least)
        fits[[len(stems[head]) > 4 and stem.endswith(stems[head]) for head in heads]] += (
            1  # "Zugausfall" is an "Ausfall"
        )
        if groups and fits.max() >= 1:
            groups[fits.argmax()].append(number)
        elif own.may_name(stem):
            groups.append([number])
    return [_theme(own, [stems[number] for number in group]) for group in groups]


def _candidates(own: PhraseIndex, others: Sequence[PhraseIndex]) -> list[str]:
    """The stems that are commoner in `own` than in the others, by how many comments that makes."""
    least = max(_LEAST_COMMENTS, _LEAST_SHARE * own.size)
    counts = {stem: len(rows) for stem, rows in own.rows.items() if len(rows) >= least}
    # Each of the others has about the same say, unless it is small. Long comments name everything more often.
    says = [other.size / (other.size + 100) for other in others]
    expected = dict.fromkeys(counts, 0.0)
    for other, say in zip(others, says, strict=True):
        length = np.clip(
            sum(map(len, own.texts)) / max(1, own.size) / (sum(map(len, other.texts)) / (other.size + 1) + 1), 1, 2
        )
        scale = own.size / (other.size + 5) * float(length) ** 0.5 * say / (sum(says) or 1)
        expected = {stem: count + scale * other.count(stem) for stem, count in expected.items()}
    excess = {
        stem: count * (1 - expected[stem] / count) ** 2
        for stem, count in counts.items()
        if count > expected[stem] + max(expected[stem] / 4, 2.5 * expected[stem] ** 0.5)
    }
    # What the whole stream is about, such as "app", is no theme, and nor is a word that mostly is part of one phrase.
    general = {stem for stem in excess if expected[stem] > 0.08 * own.size and counts[stem] < 3 * expected[stem]}
    parts = {part for stem in excess for part in _parts(stem) if counts[stem] >= _FRAGMENT * counts.get(part, 0)}
    return sorted(excess.keys() - general - parts, key=lambda stem: (-excess[stem], stem))[:_CANDIDATES]


def _parts(stem: str) -> Iterable[str]:
    words, joint = (list(stem), "") if UNSPACED_RUN.fullmatch(stem) else (stem.split(), " ")
    return {joint.join(words[a:b]) for a in range(len(words)) for b in range(a + 1, len(words) + 1)} - {stem}


def _theme(own: PhraseIndex, stems: list[str]) -> Theme:
    phrases = [phrase for stem in stems for phrase, _ in own.spellings[stem].most_common(8)]
    name, texts = (
        own.name(stems[0]),
        [own.texts[row].lower().replace("’", "'") for row in sorted(own.rows[stems[0]])[:300]],
    )
    head = f"(?:{'|'.join(map(re.escape, own.spellings[stems[0]]))})"
    before = Counter(found for text in texts for found in re.findall(rf"\b(?:{_BEFORE}) (?:even )?{head}\b", text)[:1])
    after = Counter(found for text in texts for found in re.findall(rf"\b{head} (?:{_AFTER})\b", text)[:1])
    longer = max(before, after, key=Counter.total)
    if own.language_of(stems[0]) == "en" and longer.total() >= _NAME_SHARE * 0.8 * len(texts):
        name = longer.most_common(1)[0][0]
    fuller = [
        stem for stem in stems if stems[0] in _parts(stem) and own.count(stem) >= _NAME_SHARE * own.count(stems[0])
    ]
    name = own.name(fuller[0]) if fuller else name
    return Theme(name, list(dict.fromkeys(phrases)))
