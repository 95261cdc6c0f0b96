"""The words that set negative comments apart from positive ones, and that the model weighs that way."""

import functools
import html
import math
import re
import unicodedata
from collections import Counter
from collections.abc import Sequence
from typing import NamedTuple

from pipeline.classifier.model import Model
from pipeline.context.events import NEGATIVE, POSITIVE
from pipeline.reports.mood_sample import Said
from pipeline.spans import Spans

_UNREAD = re.compile(r"https?://\S+|@\w+|</?[a-z][^<>]{0,200}>")
_UNSPACED = "\u0e00-\u0eff\u3040-\u30ff\u3400-\u9fff"
_SURE = 0.85  # the model's confidence in the word on its own
_RATIO = 3  # how much commoner it is on its side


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
    plain = _UNREAD.sub(" ", html.unescape(text).lower().replace("\u2019", "'"))
    return {word or pair for word, pair in _pattern().findall(plain)}


def driving_words(sample: Sequence[Said], model: Model, count: int) -> dict[int, list[Word]]:
    """For NEGATIVE and POSITIVE, with the comments of that side that use each word."""
    uses: dict[int, Counter[str]] = {NEGATIVE: Counter(), POSITIVE: Counter()}
    sizes = Counter(said.label for said in sample if said.text)
    for said in sample:
        if said.label in uses:
            uses[said.label].update(_words(said.text))
    found = {}
    for side, other in ((NEGATIVE, POSITIVE), (POSITIVE, NEGATIVE)):
        least, scale = 1 + (sizes[side] >= 50), sizes[side] / max(1, sizes[other])
        words = [word for word, n in uses[side].items() if n >= max(least, _RATIO * scale * uses[other][word])]
        scores, ranked = model.score(Spans.of(words)), []
        for word, negative, neutral in zip(words, scores.negative.tolist(), scores.neutral.tolist(), strict=True):
            sure = min(0.999, negative if side == NEGATIVE else 1 - negative)
            if sure >= _SURE and neutral < 0.5:
                ranked.append((-math.sqrt(uses[side][word]) * math.log(sure / (1 - sure)) * (1 - neutral), word))
        leading = [Word(word, uses[side][word]) for _, word in sorted(ranked)[:count]]
        found[side] = sorted(leading, key=lambda word: -word.comments)
    return found
