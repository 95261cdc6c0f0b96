"""A hashtag -> its words: `#WorstServiceEver` by its capitals, and `#terribleservice` by a list of common words."""

import numpy as np

from pipeline.classifier.cleanup.characters import BLANK, LOWER_CASE, is_capital, is_letter, is_small, peek
from pipeline.classifier.cleanup.lookup import EMPTY_HASH, MISSING, Lookup, find, hash_of, hash_step
from pipeline.columnar.byte_ops import copy
from pipeline.columnar.compiled import helper
from pipeline.columnar.spans import Bytes, Ints

SHORTEST, LONGEST = 6, 32  # only a run of letters of such a length is split
LONGEST_WORD = 14
SCRATCH = 2 * (LONGEST + 1)
_IMPOSSIBLE = 1 << 30


@helper
def _put_words(out: Bytes, to: int, data: Bytes, start: int, end: int, table: Lookup, scratch: Ints) -> int:
    """Write a run of letters as its likeliest sequence of listed words (Viterbi), or whole if there is no good one."""
    size = end - start
    if not SHORTEST <= size <= LONGEST or find(table, hash_of(data, start, end, LOWER_CASE)) != MISSING:
        return copy(out, to, data, start, end)
    # For each position: the best cost from there on, and its first word's end.
    costs, cuts = scratch, scratch[LONGEST + 1 :]
    costs[size] = 0
    for first in range(size - 1, -1, -1):
        costs[first], word = _IMPOSSIBLE, EMPTY_HASH
        for after in range(first + 1, min(size, first + LONGEST_WORD) + 1):
            word = hash_step(word, peek(data, start + after - 1, end) | LOWER_CASE)
            cost = find(table, word) if costs[after] < _IMPOSSIBLE else MISSING
            if cost != MISSING and cost + costs[after] < costs[first]:
                costs[first], cuts[first] = cost + costs[after], after
    words = at = 0
    while costs[0] < _IMPOSSIBLE and at < size:
        words, at = words + 1, int(np.int64(cuts[at]))
    if not 0 < 3 * words <= size:  # splitting into many short words suggests a name
        return copy(out, to, data, start, end)
    at = 0
    while at < size:
        to = copy(out, to, data, start + at, start + cuts[at])
        out[to] = BLANK
        at, to = int(np.int64(cuts[at])), to + 1
    return to - 1


@helper
def put_hashtag(out: Bytes, to: int, data: Bytes, at: int, end: int, table: Lookup, scratch: Ints) -> tuple[int, int]:
    """After a `#`: write the ASCII letters that follow as words. Returns the new positions in `out` and `data`."""
    first = start = at
    while is_letter(peek(data, at, end)):
        last, at = peek(data, at, end), at + 1
        if is_capital(peek(data, at, end)) and (is_small(last) or is_small(peek(data, at + 1, end))):
            to = copy(out, to, data, start, at)
            out[to] = BLANK
            start, to = at, to + 1
    # Do not split further if capitals marked the words, if it is a name, or if a non-ASCII letter such as é follows.
    is_name = is_capital(peek(data, first, end)) and is_small(peek(data, first + 1, end))
    if start > first or is_name or 0xC2 < peek(data, at, end) < 0xE2:
        return copy(out, to, data, start, at), at
    return _put_words(out, to, data, start, at, table, scratch), at
