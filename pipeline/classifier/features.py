"""Hashed n-grams of UTF-8 text: the one feature code of training and serving."""

import numpy as np
from numpy.typing import NDArray

from pipeline.compiled import helper
from pipeline.spans import Bytes

Words = NDArray[np.uint32]
SPACE, LETTER, SYMBOL = 0, 1, 2
KIND_BITS = 4
POINTS = 0x20000
MIX = np.uint64(0x9E3779B97F4A7C15)


@helper
def find_keys(data: Bytes, start: int, end: int, alphabet: Words, keys: Words) -> int:
    """Write the text's keys, at most two a byte, and return their number."""
    count, word, previous, at = 0, np.uint64(0), np.uint64(1), start
    while at <= end:
        point = np.int64(data[at]) if at < end else np.int64(32)
        at += 1
        if point >= 0xC0:
            more = 1 + (point >= 0xE0) + (point >= 0xF0)
            point &= 0x3F >> more
            for _ in range(min(more, end - at)):
                point = point << 6 | data[at] & 0x3F
                at += 1
        entry = alphabet[min(point, POINTS - 1)]
        if word and entry & 15 != LETTER:
            keys[count] = word * MIX >> np.uint64(32)
            keys[count + 1] = (previous * MIX + word) * MIX >> np.uint64(32)
            count, previous, word = count + 2, word * MIX, np.uint64(0)
        if entry & 15 != SPACE:
            word = (word ^ np.uint64(entry)) * np.uint64(0x100000001B3)
    return count
