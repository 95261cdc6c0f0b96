"""The themes of complaint and of praise: found in a sample, then counted in every comment."""

import html
import re
from collections import Counter
from collections.abc import Iterable, Sequence
from typing import NamedTuple

import numpy as np
import pyarrow as pa
from pyarrow import compute

from pipeline.classifier.cleanup import clean
from pipeline.classifier.encoder.vocabulary import Vocabulary
from pipeline.classifier.labels import NEGATIVE, NEUTRAL, POSITIVE, labels_of
from pipeline.classifier.model import Model
from pipeline.classifier.ngram.model import NgramModel
from pipeline.columnar.spans import Ints, Spans
from pipeline.phrases.candidates import UNSPACED_RUN
from pipeline.phrases.themes import PhraseIndex, Theme, find_themes
from pipeline.reports.mood_periods import Mask
from pipeline.reports.mood_results import ResultColumns

_SAMPLE, _SAMPLE_CHARACTERS, _LONGEST = 10_000, 1_500_000, 1000  # of each label; and of one text
_THEMES = {NEGATIVE: 12, POSITIVE: 8}
_COUNTED = {NEGATIVE: 80, POSITIVE: 8}  # the smaller complaints are counted to see whether they are new
_RISING = 3  # more themes of complaint, which only the later period has
_QUOTES, _QUOTE_POOL, _QUOTE_LENGTH = 3, 300, 240
_SEPARATORS = r"[^\p{L}\p{M}\p{N}]+"


class CountedTheme(NamedTuple):
    name: str
    phrases: list[str]
    rows: Ints  # the comments that have it, in the periods that are shown or compared
    examples: list[str]


def sample(results: ResultColumns, chosen: Mask, size: int = _SAMPLE) -> list[str]:
    """The texts of a seeded sample of those comments, in random order."""
    rows, chance = np.flatnonzero(chosen & results.has_text), np.random.default_rng(0)
    rows = np.sort(chance.choice(rows, min(size, len(rows)), replace=False))
    texts = [text or "" for part in results.texts(rows) for text in part.strings()]
    return [texts[number] for number in chance.permutation(len(texts))]


def _index(results: ResultColumns, chosen: Mask) -> PhraseIndex:
    texts = [text[:_LONGEST] for text in sample(results, chosen)]
    texts = texts[: np.cumsum([len(text) for text in texts]).searchsorted(_SAMPLE_CHARACTERS)]
    cleaned = _cleaned(Spans.of(texts))
    return PhraseIndex(list(dict.fromkeys(cleaned)) if len(set(texts)) > 200 else cleaned)


def _cleaned(texts: Spans) -> list[str]:
    return [text or "" for text in clean(texts).strings()]


def themes_of(results: ResultColumns, shown: Mask, now: Mask, before: Mask) -> dict[int, list[CountedTheme]]:
    """For NEGATIVE and POSITIVE, the themes of the comments with that label, largest first."""
    indexes = {label: _index(results, shown & (results.labels == label)) for label in (NEGATIVE, POSITIVE, NEUTRAL)}
    counted, vocabulary, model = {}, Vocabulary.load(), NgramModel.load()
    for label, count in _THEMES.items():
        others, own = [index for other, index in indexes.items() if other != label], results.labels == label
        found = find_themes(indexes[label], others, vocabulary.phrase_vectors)
        chosen = _counted(results, found[: _COUNTED[label]], own & (shown | before))
        rises = [
            now[rows].sum() / max(1, now.sum()) - 3 * before[rows].sum() / max(1, before.sum()) for _, rows in chosen
        ]
        rising = [chosen[n] for n in np.argsort(rises)[::-1] if n >= count and rises[n] > 0 and before.any()][:_RISING]
        largest = sorted([*chosen[:count], *rising * (label == NEGATIVE)], key=lambda pair: -shown[pair[1]].sum())
        counted[label] = _quoted(results, largest, shown, model, label)
    return counted


def _normalised(texts: Iterable[str]) -> pa.Array:
    """In lower case, with one space before, between and after the words."""
    spaced = compute.utf8_lower(pa.array([f" {text} " for text in texts], pa.large_string()))
    return compute.replace_substring_regex(spaced, _SEPARATORS, " ")


def _pattern(phrases: Sequence[str]) -> str:
    """Matches a phrase in a normalised text. A script without spaces has no edges of words to go by."""
    return "|".join(text.strip() if UNSPACED_RUN.search(text) else text for text in _normalised(phrases).to_pylist())


def _counted(results: ResultColumns, themes: list[Theme], chosen: Mask) -> list[tuple[Theme, Ints]]:
    rows, patterns = np.flatnonzero(chosen), [_pattern(theme.phrases) for theme in themes]
    matches, done = np.zeros((len(themes), len(rows)), bool), 0
    for part in results.texts(rows if themes else rows[:0]):
        texts = _normalised(_cleaned(part))
        for own, pattern in zip(matches, patterns, strict=True):
            own[done : done + part.size] = compute.match_substring_regex(texts, pattern).to_numpy(zero_copy_only=False)
        done += part.size
    return [(theme, rows[own]) for theme, own in zip(themes, matches, strict=True) if own.any()]


def _quoted(
    results: ResultColumns, themes: list[tuple[Theme, Ints]], shown: Mask, model: Model, label: int
) -> list[CountedTheme]:
    counted, used = [], set[str]()
    for theme, rows in themes:
        members = np.zeros(results.size, bool)
        members[rows] = True
        examples = _typical(
            sample(results, members & shown & (results.raw == results.labels), _QUOTE_POOL), theme, used, model, label
        )
        counted.append(CountedTheme(theme.name, theme.phrases, rows, examples))
        used.update(examples)
    return counted


def _typical(texts: list[str], theme: Theme, used: set[str], model: Model, label: int) -> list[str]:
    """The quotes whose words the others share most. Those come first that have the theme's name in a sentence with this label."""
    mention = re.compile("|".join(map(re.escape, theme.phrases)), re.IGNORECASE)
    quotes = list(dict.fromkeys(_excerpt(" ".join(html.unescape(text).split()), mention) for text in texts))
    sentences = [next(filter(mention.search, re.split(r"(?<=[.!?。！？])", quote)), quote) for quote in quotes]
    agrees = labels_of(*model.score(Spans.of(sentences))) == label
    words = [set(re.findall(rf"(?=({UNSPACED_RUN.pattern[:-1]}{{2}}))|(\w{{3,}})", quote.lower())) for quote in quotes]
    uses = Counter(word for own in words for word in own)

    def typicality(number: int) -> tuple[bool, bool, bool, float]:
        quote, shared = quotes[number], sum(np.log(uses[word]) for word in words[number])
        return (
            quote not in used,
            bool(agrees[number]),
            theme.name in quote.lower(),
            shared / (len(words[number]) + 6) * (0.7 if "…" in quote else 1),
        )

    return [quotes[number] for number in sorted(range(len(quotes)), key=typicality, reverse=True)[:_QUOTES]]


def _excerpt(text: str, mention: re.Pattern[str]) -> str:
    """A short text whole; of a long one, the words around its first mention."""
    if len(text) <= _QUOTE_LENGTH:
        return text
    found = mention.search(text)
    start = max(0, min(len(text) - _QUOTE_LENGTH, (found.start() if found else 0) - _QUOTE_LENGTH // 3))
    end = start + _QUOTE_LENGTH
    middle = text[start:end]
    middle = re.sub(r"^\S{0,20} ", "", middle) if start else middle
    return "…" * bool(start) + (re.sub(r" \S{0,20}$", "", middle) + "…" if end < len(text) else middle)
