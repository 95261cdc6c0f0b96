"""Tells English from other text, by the share of its words that are common in English and not in other languages."""

import functools
import re

from pipeline.aspects.lexicon import read_table

WORD = re.compile(r"[^\W\d_]+")
_UNSAID = re.compile(r"https?://\S+|[@#]\w+|<br\s{0,3}/?>|&\w{2,6};")
_SAMPLE = 3000  # characters
_FOREIGN = 1.5  # the weight of a word that is common in another language
_NAME = 0.25  # the weight of an unknown capitalised word, which may be a brand


@functools.cache
def _vocabulary() -> dict[str, bool]:
    return {word: english == "1" for word, english in read_table("english")}


def is_english(text: str) -> bool:
    known, strange = 0, 0.0
    for word in WORD.findall(_UNSAID.sub(" ", text.lstrip()[:_SAMPLE])):
        if (english := _vocabulary().get(word.lower())) is not None:
            known, strange = known + (english and len(word) > 1), strange + _FOREIGN * (not english)
        else:
            strange += _NAME if word.isascii() and word[0].isupper() else max(1, len(word) / 8)
    return known > 1.4 * strange
