"""Tokens -> 32-bit hashed keys of n-grams. Training and serving share this code.

Each token gives one key in each of four families: the token, the bigram that ends in it, its stem, and the trigram that
ends in it. A shifter is a token, listed in the model, that starts or ends a negation. A negated token gets different
keys.
"""

from collections.abc import Mapping

import numpy as np

from pipeline.classifier.ngram.tokens import MIX, Alphabet, Uint32s, Uint64s, tokenise
from pipeline.columnar.compiled import helper, kernel
from pipeline.columnar.spans import Bytes, read_only

FAMILIES = 4
MAX_REACH = 7
_REACH, _HALF, _TURN = np.uint64(MAX_REACH), np.uint64(32), np.uint64(29)
_ZERO, _THREE = np.uint64(0), np.uint64(3)
_NEGATED, _STEM, _START = np.uint64(0xD6E8FEB86659FD93), np.uint64(0xA0761D6478BD642F), np.uint64(0xE7037ED1A0B428DB)


@helper
def _mix(value: np.uint64) -> np.uint64:
    return (value ^ value >> _TURN) * MIX


@helper
def find_keys(
    data: Bytes, start: int, end: int, alphabet: Alphabet, shifters: Uint32s, scratch: Uint64s, keys: Uint32s
) -> int:
    """Write a text's keys, one family after the other, and return the number in each family.

    With `room = end - start + 4`, `scratch` needs `2 * room` places and `keys` `FAMILIES * room`.
    """
    words, stems = scratch[: end - start + 4], scratch[end - start + 4 :]
    count = tokenise(data, start, end, alphabet, words, stems)
    singles, pairs, stemmed, triples = keys, keys[count:], keys[2 * count :], keys[3 * count :]
    mask = np.uint64(len(shifters) - 1)
    one = two = _START
    reach = 0
    for i in range(count):
        word = _mix(words[i])
        key = word >> _HALF
        shifter = np.uint64(shifters[key >> _THREE & mask]) ^ key & ~_REACH
        negated = _NEGATED if (reach > 0) & (shifter > _REACH) else _ZERO
        reach = int(np.int64(shifter)) if shifter <= _REACH else reach - 1
        pair = _mix(one) + word
        singles[i] = (word ^ negated) >> _HALF
        pairs[i] = pair >> _HALF
        triples[i] = _mix(two) + word >> _HALF
        stemmed[i] = (_mix(stems[i] * _STEM) ^ negated) >> _HALF
        one, two = word, pair
    return count


@kernel
def text_keys(text: Bytes, alphabet: Alphabet, shifters: Uint32s) -> Uint32s:
    """One text's keys, repeats included, one family after the other."""
    room = len(text) + 4
    keys = np.empty(FAMILIES * room, np.uint32)
    return keys[: FAMILIES * find_keys(text, 0, len(text), alphabet, shifters, np.empty(2 * room, np.uint64), keys)]


def negated_key(key: int) -> int:
    """The key that a token, or its stem, has within a negation."""
    return key ^ int(_NEGATED >> _HALF)


def shifter_table(reaches: Mapping[str, int], alphabet: Alphabet) -> Uint32s:
    """A collision-free table of tokens, each with the number of tokens that it negates; 0 ends a negation."""
    table = np.zeros(1, np.uint32)
    entries = {}
    for token, reach in reaches.items():
        keys = text_keys(read_only(token.encode()), alphabet, read_only(table).view(np.uint32))
        if len(keys) != FAMILIES or not 0 <= reach <= MAX_REACH:
            raise ValueError(f"a shifter is one token with a reach of 0 to {MAX_REACH}, not {token!r} with {reach}")
        entries[int(keys[0]) >> 3] = reach
    while len({key % len(table) for key in entries}) < len(entries):
        table = np.zeros(2 * len(table), np.uint32)
    for key, reach in entries.items():
        table[key % len(table)] = key << 3 | reach
    return read_only(table).view(np.uint32)
