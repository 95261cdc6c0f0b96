"""Finds the keywords that a text mentions: whole words and phrases, in any letter case, hashtags too."""

import functools
import unicodedata
from collections.abc import Sequence

import msgspec
import numpy as np
from numpy.typing import NDArray

from pipeline.columnar.byte_ops import mix
from pipeline.columnar.compiled import helper, kernel
from pipeline.columnar.spans import Bytes, Ints, Spans
from pipeline.errors import SettingsError
from pipeline.settings import parse_synonyms

MAX_KEYWORDS = 10_000
MAX_MENTIONS = 8

Mentions = NDArray[np.int16]  # a row for each text: its keywords' numbers in rising order, then -1
Hashes = NDArray[np.uint64]

_GAP, _LETTER, _ALONE = 0, 1, 2
_PREFIX = -1  # in place of a keyword's number: marks a prefix of a longer term
# Thai and Lao, Myanmar, Khmer, kana and Han have no spaces between words, so each of their characters stands alone.
_UNSPACED = ((0xE00, 0xF00), (0x1000, 0x10A0), (0x1780, 0x1800), (0x3040, 0x3100), (0x3400, 0xA000))


class Keywords:
    def __init__(self, definitions: Sequence[str]) -> None:
        """Each definition is `name` or `name=word,other words`; the name is a term too."""
        terms = parse_synonyms("--keyword", definitions)
        if len(terms) > MAX_KEYWORDS:
            raise SettingsError(f"{len(terms):,} keywords are set, and the limit is {MAX_KEYWORDS:,}")
        self.names = list(terms)
        self.plain = Spans.of(self.names)
        self.quoted = Spans.of([msgspec.json.encode(name) for name in self.names])
        if terms:
            forms = [{_fold(form) for term in own for form in _forms(term)} for own in terms.values()]
            owners = np.repeat(np.arange(len(forms)), [len(own) for own in forms])
            self._index = _index(Spans.of([form for own in forms for form in sorted(own)]), owners, _kinds())

    def find(self, texts: Spans) -> Mentions:
        if not self.names:
            return np.empty((texts.size, 0), np.int16)
        return _find(Spans.of([text and _fold(text) for text in texts.strings()]), *self._index, _kinds())


def _fold(text: str) -> str:
    return text.lower() if text.isascii() else unicodedata.normalize("NFKC", text).casefold().replace("’", "'")


def _forms(term: str) -> tuple[str, ...]:
    """A phrase is also found as its hashtag: `battery life` as #BatteryLife."""
    return (term, "#" + "".join(term.split())) if len(term.split()) > 1 else (term,)


@functools.cache
def _kinds() -> Bytes:
    by_category = {"L": _LETTER, "N": _LETTER, "M": _LETTER, "Z": _GAP, "C": _GAP}
    kinds = np.array(
        [by_category.get(unicodedata.category(chr(point))[0], _ALONE) for point in range(0x10000)], np.uint8
    )
    for first, end in _UNSPACED:
        kinds[first:end] = _ALONE
    kinds[0xFE00:0xFE10] = kinds[[ord("-"), ord("_")]] = _GAP  # variation selectors; wi-fi is wi fi
    return kinds


@helper
def _token(data: Bytes, at: int, end: int, kinds: Bytes) -> tuple[np.uint64, int]:
    """The hash of the next word or lone character, 0 if there is none, and where it ends."""
    value = np.uint64(0)
    while at < end:
        point, size = int(data[np.uint64(at)]), 1
        if point >= 0x80:
            size = 2 if point < 0xE0 else 3 if point < 0xF0 else 4
            point &= 0x7F >> size
            for i in range(at + 1, at + size):
                point = point << 6 | int(data[i] & 0x3F)
        kind = kinds[np.uint64(point)] if point < 0x10000 else _ALONE
        if kind != _LETTER and value:
            break
        at += size
        if kind != _GAP:
            value = (value + np.uint64(point)) * np.uint64(0x9E3779B97F4A7C15) | np.uint64(1)
            value ^= value >> np.uint64(32) << np.uint64(1)
            if kind == _ALONE:
                break
    return value, at


@helper
def _chain(phrase: np.uint64, token: np.uint64) -> np.uint64:
    return mix(phrase + token) | np.uint64(1)


@kernel
def _index(terms: Spans, owners: Ints, kinds: Bytes) -> tuple[Hashes, Ints]:
    """An open-addressing hash table of every term and of its prefixes. Keywords that share a term each have an entry."""
    size = 1024
    while size < 4 * (terms.ends - terms.starts).sum():
        size *= 2
    hashes, values = np.zeros(size, np.uint64), np.zeros(size, np.int64)
    for term in range(len(owners)):
        phrase = np.uint64(0)
        token, at = _token(terms.data, terms.starts[term], terms.ends[term], kinds)
        while token:
            phrase = _chain(phrase, token)
            token, at = _token(terms.data, at, terms.ends[term], kinds)
            value, slot = _PREFIX if token else owners[term], np.int64(phrase >> np.uint64(32)) & (size - 1)
            while hashes[slot] and not (hashes[slot] == phrase and values[slot] == value):
                slot = (slot + 1) & (size - 1)
            hashes[slot], values[slot] = phrase, value
    return hashes, values


@helper
def _note(found: Mentions, row: int, keyword: int) -> None:
    """Add a keyword to a row's sorted list. If the list is full, the lowest numbers stay."""
    for i in range(MAX_MENTIONS):
        held = int(found[row, i])
        if held == keyword or keyword < 0:
            return
        if held < 0 or keyword < held:
            found[row, i], keyword = keyword, held


@kernel
def _find(texts: Spans, hashes: Hashes, values: Ints, kinds: Bytes) -> Mentions:
    data, mask = texts.data, len(hashes) - 1
    found = np.full((len(texts.starts), MAX_MENTIONS), -1, np.int16)
    for row in range(len(found)):
        at, end = texts.starts[row], texts.ends[row]
        while at < end:
            token, at = _token(data, at, end, kinds)
            phrase, ahead = np.uint64(0), at
            while token:
                phrase, longer = _chain(phrase, token), False
                slot = np.int64(phrase >> np.uint64(32)) & mask
                while hashes[slot]:
                    if hashes[slot] == phrase:
                        longer |= values[slot] == _PREFIX
                        _note(found, row, values[slot])
                    slot = (slot + 1) & mask
                if not longer:
                    break
                token, ahead = _token(data, ahead, end, kinds)
    return found
