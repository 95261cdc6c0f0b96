"""Clean UTF-8 text to tokens: words, symbols, and single characters of scripts that are written without spaces.

The alphabet maps each code point to a unit, `value << 8 | flags`, whose value is the folded character.
"""

import numpy as np
from numpy.typing import NDArray

from pipeline.classifier.cleanup.characters import peek
from pipeline.columnar.compiled import helper
from pipeline.columnar.spans import Bytes

Uint32s = NDArray[np.uint32]
Uint64s = NDArray[np.uint64]

SPACE = 0
VISIBLE = 1  # part of a token
JOINS = 2  # one token with a neighbour that also joins
MARK = 4  # belongs to the character before it
IGNORED = 8
SEVERAL = 16  # expands to several units: the value is the index of the first
CAREFUL = 128  # an ASCII character that leaves the fast path; the same bit marks non-ASCII bytes

POINTS = 0x20000  # higher code points read as the last of these
EXPANSION = 3
MIX = np.uint64(0x9E3779B97F4A7C15)
_ZERO, _LETTER_BITS, _LETTER = np.uint64(0), np.uint64(12), np.uint64(0xFFF)
_FULL_STEM = np.uint64(1 << 48)  # reached with the fifth letter


Alphabet = Uint32s  # POINTS units, then the expansions

# The tokeniser's state: the count of finished tokens, the current token's hash and stem, and the last two units.
State = tuple[int, np.uint64, np.uint64, int, int]


@helper
def _append(state: State, unit: int, words: Uint64s, stems: Uint64s) -> State:
    """Append one unit. It is branch-free, since the processor cannot predict where words end."""
    count, word, stem, last, _ = state
    joined = -(unit & last & JOINS) >> 1  # all ones, or zero
    count += last & VISIBLE & ~joined
    word = (word & np.uint64(joined) ^ np.uint64(unit)) * MIX
    stem &= np.uint64(joined)
    longer = (stem << _LETTER_BITS) + np.uint64(unit >> 8)
    stem = longer if stem < _FULL_STEM else stem
    words[np.uint64(count)], stems[np.uint64(count)] = word, stem
    return count, word, stem, unit, last


@helper
def _append_any(state: State, unit: int, words: Uint64s, stems: Uint64s) -> State:
    count, word, stem, last, before = state
    if unit & IGNORED:
        return state
    if unit == last == before:
        if (stem ^ stem >> _LETTER_BITS) & _LETTER == _ZERO:
            stem >>= _LETTER_BITS
            stems[np.uint64(count)] = stem
        return count, word, stem, last, before
    if unit & MARK:
        word = (word ^ np.uint64(unit)) * MIX
        words[np.uint64(count)] = word
        return count, word, stem, last ^ unit >> 8 << 8, before
    return _append(state, unit, words, stems)


@helper
def _decode(data: Bytes, at: int, end: int) -> tuple[int, int]:
    point = peek(data, at, end)
    if point < 0xC0:
        return point, at + 1
    point = point << 6 | peek(data, at + 1, end) & 0x3F
    if point < 0xE0 << 6:
        return point & 0x7FF, at + 2
    point = point << 6 | peek(data, at + 2, end) & 0x3F
    if point < 0xF0 << 12:
        return point & 0xFFFF, at + 3
    return (point << 6 | peek(data, at + 3, end) & 0x3F) & 0x1FFFFF, at + 4


@helper
def _read_plain(
    data: Bytes, at: int, end: int, alphabet: Alphabet, state: State, words: Uint64s, stems: Uint64s
) -> tuple[State, int]:
    """Read on while the text is ASCII with no apostrophe and no character three times in a row."""
    while at < end:
        byte = data[np.uint64(at)]
        unit = int(np.int64(alphabet[byte]))
        if (byte | unit) & CAREFUL or (unit ^ state[3]) | (unit ^ state[4]) == 0:
            break
        state = _append(state, unit, words, stems)
        at += 1
    return state, at


@helper
def tokenise(data: Bytes, at: int, end: int, alphabet: Alphabet, words: Uint64s, stems: Uint64s) -> int:
    """Write each token's hash and stem, and return their number. Both arrays need `end - at + 4` items.

    A stem is a word's first five letters. A run of three or more equal characters counts as two in the word and as one
    in the stem, so that both "cooool" and "loooove" match their usual spelling in one of them.
    """
    state: State = (0, _ZERO, _ZERO, SPACE, SPACE)
    while at < end:
        state, at = _read_plain(data, at, end, alphabet, state, words, stems)
        if at == end:
            break
        first_byte = at
        point, at = _decode(data, at, end)
        place, size = min(point, POINTS - 1), 1
        unit = int(np.int64(alphabet[np.uint64(place)]))
        if unit & SEVERAL:
            place, size = unit >> 8, min(EXPANSION, at - first_byte)
        for i in range(place, place + size):
            state = _append_any(state, int(np.int64(alphabet[np.uint64(i)])), words, stems)
    return state[0] + (state[3] & VISIBLE)
