"""Finds the phrases of a text that could name a thing or an event: those that start and end with a content word."""

import functools
import re
import tomllib
import unicodedata
from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from pathlib import Path
from typing import Any

import stopwordsiso

from pipeline.classifier.cleanup import clean
from pipeline.classifier.languages import language_of
from pipeline.columnar.spans import Spans

MAX_WORDS = 3
_MAX_CHARACTERS = {"zh": 4, "ja": 8, "th": 10}  # of a phrase, in a language without spaces between words
_UNSPACED = "\u0e00-\u0e7f\u30a1-\u30fa\u30fc\u3400-\u9fff"  # hiragana is left out: it mostly writes grammar
UNSPACED_RUN = re.compile(f"[{_UNSPACED}]+")


@functools.cache
def _word_pattern() -> re.Pattern[str]:
    """Matches a word, in group 1, or a sign that no phrase crosses."""
    marks = "".join(c for c in map(chr, range(0x300, 0xE00)) if unicodedata.category(c)[0] == "M")
    letter = rf"[^\W_\u3040-\u309f{_UNSPACED}]"
    return re.compile(rf"({letter}(?:['’-]?{letter}|[{marks}])*)|\S")


@functools.cache
def _word_lists() -> dict[str, Any]:
    return tomllib.loads(Path(__file__).with_name("vague_words.toml").read_text("utf-8"))


@functools.cache
def _vague_words(language: str) -> frozenset[str]:
    """Function words, and words that carry only feeling. English ones turn up in every language."""
    own = _word_lists()
    stop_words = set() if language == "en" else stopwordsiso.stopwords(language)
    return frozenset([*stop_words, *own["en"].split(), *own.get(language, "").split()])


@functools.cache
def _content_test(language: str) -> Callable[[str], bool]:
    vague = _vague_words(language)
    stems = tuple(word.removesuffix("*") for word in vague if word.endswith("*") and len(word) > 1)

    @functools.lru_cache(1 << 17)
    def is_content(word: str) -> bool:
        if language in ("fr", "it"):
            word = word.rpartition("'")[2]
        return 1 < len(word) < 30 and not (word in vague or word.startswith(stems) or word[0].isdigit())

    return is_content


@functools.cache
def _unspaced_rules(language: str) -> tuple[re.Pattern[str], frozenset[str]]:
    """The vague words at which a run of characters is split, and the characters that cannot begin or end a phrase."""
    vague = sorted(filter(UNSPACED_RUN.fullmatch, _vague_words(language)), key=lambda word: (-len(word), word))
    splitters = [word for word in vague if len(word) > 1 or word in "的了吗吧啊呢"]
    return re.compile("|".join(splitters) or "$"), frozenset(word for word in vague if len(word) == 1)


def _unspaced_phrases(text: str, language: str) -> Iterator[str]:
    language = language if language in _MAX_CHARACTERS else "zh"
    splitter, edges = _unspaced_rules(language)
    yield from (word for word in _word_lists()["short"].get(language, "").split() if word in text)
    for run in (run for whole in UNSPACED_RUN.findall(text) for run in splitter.split(whole)):
        if language == "ja":  # hiragana has split the words already
            yield from [run] * (1 < len(run) <= _MAX_CHARACTERS[language])
            continue
        for start in range(len(run) - 1):
            for end in range(start + 2, min(len(run), start + _MAX_CHARACTERS[language]) + 1):
                if run[start] not in edges and run[end - 1] not in edges:
                    yield run[start:end]


def phrases_in(text: str, language: str) -> set[str]:
    """The candidate phrases of a clean text, in lower case."""
    text, is_content = text.lower().replace("’", "'"), _content_test(language)
    words, found = _word_pattern().findall(text), set[str]()
    places = [place for place, word in enumerate(words) if word and is_content(word)]
    for number, first in enumerate(places):
        for last in places[number : number + MAX_WORDS]:
            if last - first < MAX_WORDS and all(phrase := words[first : last + 1]):
                found.add(" ".join(phrase))
    return found if text.isascii() else found.union(_unspaced_phrases(text, language))


def languages_of(texts: Sequence[str]) -> list[str]:
    """Each clean text's language. Short texts are often misjudged, so a rare language gives way to the commonest."""
    codes = [language_of(text.encode()[:400], guess=True) for text in texts]
    counts = Counter(filter(None, codes))
    usual = max(counts, key=lambda code: counts[code], default="en")
    return [code if code and counts[code] > len(texts) / 100 else usual for code in codes]


def without_fragments(counts: Counter[str], share: float) -> list[str]:
    """The phrases, commonest first, less each that is inside one longer phrase at least this share of the time."""
    fragments = set()
    for phrase, count in counts.items():
        words, joint = (list(phrase), "") if UNSPACED_RUN.fullmatch(phrase) else (phrase.split(), " ")
        parts = (joint.join(words[a:b]) for a in range(len(words)) for b in range(a + 1, len(words) + 1))
        fragments |= {part for part in parts if part != phrase and count >= share * counts[part]}
    return sorted(counts.keys() - fragments, key=lambda phrase: (-counts[phrase], -len(phrase), phrase))


def shared_phrases(texts: Sequence[str], count: int) -> list[str]:
    """Up to `count` phrases that several of a few texts share, commonest first; or, if they share none, their longest."""
    cleaned = [text or "" for text in clean(Spans.of(texts)).strings()]
    counts = Counter(phrase for own in map(phrases_in, cleaned, languages_of(cleaned)) for phrase in own)
    shared = Counter({phrase: times for phrase, times in counts.items() if times > 1})
    chosen: list[str] = []
    for phrase in without_fragments(shared or counts, 0.6):
        if not any(phrase in other or other in phrase or {*phrase.split()} & {*other.split()} for other in chosen):
            chosen.append(phrase)
    return chosen[:count]


def words_in(text: str) -> list[re.Match[str]]:
    """The words and other signs of a text. In a script without spaces, every two characters count as a word."""
    return list(re.finditer(f"[{_UNSPACED}\u3040-\u309f]{{1,2}}|{_word_pattern().pattern}", text))
