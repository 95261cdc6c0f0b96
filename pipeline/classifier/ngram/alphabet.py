"""Building the alphabet from Python's Unicode data. Only training does so: the model file carries the result."""

import functools
import unicodedata

import numpy as np

from pipeline.classifier.ngram.tokens import (
    CAREFUL,
    EXPANSION,
    IGNORED,
    JOINS,
    MARK,
    POINTS,
    SEVERAL,
    SPACE,
    VISIBLE,
    Alphabet,
)
from pipeline.columnar.spans import read_only

_UNSPACED = ("CJK", "IDEOGRAPHIC", "HIRAGANA", "KATAKANA", "THAI", "LAO", "KHMER", "MYANMAR", "TIBETAN", "YI ")
_SILENT = ("VARIATION SELECTOR", "EMOJI MODIFIER", "COMBINING ENCLOSING", "ARABIC TATWEEL")
_APOSTROPHES = "'`´‘’ʼ"
_SAME = {**dict.fromkeys("“”„«»", '"'), **dict.fromkeys("‐–—−", "-"), **dict.fromkeys("#_\u200b\ufffd", " ")}


def _unit(character: str) -> int:
    character = _SAME.get(character, character)
    point, category, name = ord(character), unicodedata.category(character), unicodedata.name(character, "")
    if character in _APOSTROPHES or category == "Cf" or 0x300 <= point < 0x370 or name.startswith(_SILENT):
        return IGNORED
    if category[0] == "M":
        return point << 8 | MARK
    if category[0] in "LN":
        return point << 8 | VISIBLE | (0 if name.startswith(_UNSPACED) else JOINS)
    if category[0] in "PS" or category == "Cn":  # unassigned: most likely an emoji newer than this Python
        return point << 8 | VISIBLE
    return SPACE


def _units(character: str) -> list[int]:
    """The character's compatibility form, without case or accents; or the character itself, if that form is longer."""
    if character in _APOSTROPHES:
        return [IGNORED | CAREFUL]
    folded = unicodedata.normalize("NFKD", unicodedata.normalize("NFKD", character).casefold())
    units = [unit for unit in map(_unit, folded) if unit != IGNORED] or [IGNORED]
    room = min(EXPANSION, len(character.encode(errors="replace")))
    return units if len(units) <= room else [_unit(character)]


@functools.cache
def build_alphabet() -> Alphabet:
    characters: list[int] = []
    expansions: list[int] = []
    for point in range(POINTS):
        units = _units(chr(point))
        if len(units) == 1:
            characters += units
        else:
            characters.append((POINTS + len(expansions)) << 8 | SEVERAL)
            expansions += units + [IGNORED] * (EXPANSION - len(units))
    characters[-1] = IGNORED
    return read_only(np.array(characters + expansions, np.uint32)).view(np.uint32)
