"""The words that set negative comments apart from positive ones, and that the model weighs that way."""

import functools
import math
import re
import unicodedata
from collections import Counter
from collections.abc import Sequence
from typing import NamedTuple

from pipeline.classifier.cleanup import clean
from pipeline.classifier.labels import NEGATIVE, POSITIVE
from pipeline.classifier.model import Model
from pipeline.columnar.spans import Spans
from pipeline.reports.mood_sample import SampledComment

_UNSPACED = "\u0e00-\u0eff\u3040-\u30ff\u3400-\u9fff"
# The model's least confidence in a word on its own, and the most that it may find it neutral, as it does function words.
_WEIGHED = ((0.85, 0.15), (0.95, 0.5))
_MAX_WEIGHED = 300  # of the commonest words: a slow model takes milliseconds for each
_RATIO, _RATIO_WITHIN = 3, 2  # how much commoner a word is on its side


class Word(NamedTuple):
    word: str
    comments: int


@functools.cache
def _pattern() -> re.Pattern[str]:
    """Words, emoji, and pairs of characters in scripts that use no spaces."""
    marks = "".join(c for c in map(chr, range(0x300, 0x2000)) if unicodedata.category(c)[0] == "M")
    letter = rf"[^\W_{_UNSPACED}]"
    word = rf"{letter}(?:'?{letter}|[{marks}])+"
    return re.compile(rf"({word}|[\u2600-\u27bf\U0001f300-\U0001f3fa\U0001f400-\U0001faff])|(?=([{_UNSPACED}]{{2}}))")


def _words(text: str) -> set[str]:
    plain = text.lower().replace("\u2019", "'")
    return {word or pair for word, pair in _pattern().findall(plain)}


class WordCounts:
    """How many of a sample's negative and positive comments use each word."""

    def __init__(self, sample: Sequence[SampledComment]) -> None:
        self._uses: dict[int, Counter[str]] = {NEGATIVE: Counter(), POSITIVE: Counter()}
        self._sizes = Counter(said.label for said in sample if said.text)
        for said, text in zip(sample, clean(Spans.of([said.text for said in sample])).strings(), strict=True):
            if said.label in self._uses:
                self._uses[said.label].update(_words(text or ""))

    def driving(self, side: int, model: Model, count: int, within: "WordCounts | None" = None) -> list[Word]:
        """A soured context has few positive comments to compare with, so its words must lean `within` the file too."""
        uses, least = self._uses[side], 1 + (self._sizes[side] >= 50)
        words = [word for word, n in uses.items() if n >= least and self._leans(word, side, _RATIO)]
        words = [word for word in words if not within or within._leans(word, side, _RATIO_WITHIN)]
        words = sorted(words, key=lambda word: (-uses[word], word))[:_MAX_WEIGHED]
        scores, ranked = model.score(Spans.of(words)), []
        for word, negative, neutral in zip(words, scores.negative.tolist(), scores.neutral.tolist(), strict=True):
            sure = min(0.999, negative if side == NEGATIVE else 1 - negative)
            if any(sure >= lowest and neutral < highest for lowest, highest in _WEIGHED):
                ranked.append((-math.sqrt(uses[word]) * math.log(sure / (1 - sure)) * (1 - neutral), word))
        return sorted((Word(word, uses[word]) for _, word in sorted(ranked)[:count]), key=lambda word: -word.comments)

    def _leans(self, word: str, side: int, ratio: float) -> bool:
        other = POSITIVE if side == NEGATIVE else NEGATIVE
        return self._uses[side][word] * self._sizes[other] >= ratio * self._uses[other][word] * self._sizes[side]
