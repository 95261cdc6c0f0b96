"""Keys to scores, by way of the table of weights.

A key's top bits choose its slot, and one 32-bit slot holds all that is known of it. From the top: the polarity
weight (int8), the neutral weight (int8), the scale (6 bits), and the key's lowest 10 bits, which tell it from
strangers. Over the distinct features of a text that the table holds:

    polarity margin = sum(scale * polarity weight) / sqrt(sum(scale ** 2))
    neutral margin  = sum(neutral weight) / sqrt(their number)
"""

import math

import numpy as np
from numpy.typing import NDArray

from pipeline.classifier.ngram.features import FAMILIES, find_keys
from pipeline.classifier.ngram.tokens import Alphabet, Uint32s, Uint64s
from pipeline.columnar.compiled import helper, kernel
from pipeline.columnar.spans import Bytes, Doubles, Floats, Ints

CHECK_BITS = 10
CHECK = (1 << CHECK_BITS) - 1
MAX_SCALE, MAX_WEIGHT = 63, 127
MIN_BITS, MAX_BITS = 10, 32 - CHECK_BITS

# The columns of `measure`. A head's logit is a weighted sum of the first TERMS. SIZE is the logarithm of the number of
# distinct features, and COVERAGE the share of the text's tokens and pairs that the table holds. FEELING is the polarity
# margin with every weight taken as positive, so that praise and blame do not cancel. FAMILIARITY is the coverage plus
# the share of tokens that are common words of the model's languages, counted until it reaches FAMILIAR.
ONE, SIZE, POLARITY, POLARITY_BY_SIZE, STRENGTH, FEELING, NEUTRALITY, LENGTH, COVERAGE, FAMILIARITY = range(10)
TERMS = COVERAGE
SHORT = 120  # LENGTH is the logarithm of how far a text's distinct features exceed this
# Thresholds of FAMILIARITY: nearly all foreign tweets are below the first, and most below the second.
FAMILIAR, STRANGE = 0.9, 0.78
_BENEFIT_OF_DOUBT = 3  # added to the count of known features, since a short text's coverage is noisy


def pack_slots(keys: Uint32s, scales: Ints, polarity: Ints, neutral: Ints) -> Uint32s:
    slots = (polarity & 0xFF) << 24 | (neutral & 0xFF) << 16 | scales << CHECK_BITS | keys & CHECK
    return slots.astype(np.uint32)


@helper
def _gather(keys: Uint32s, counted: int, table: Uint32s, shift: np.uint64, seen: Uint32s, entries: Uint32s) -> int:
    """Write each key's entry, or 0 if it is unknown or repeated. Returns how many of the first `counted` keys are known.

    The first loop only loads from the table, so that its cache misses overlap.
    """
    for i in range(len(keys)):
        entries[i] = table[np.uint64(keys[i]) >> shift]
    found = 0
    for i in range(len(keys)):
        slot = np.uint64(keys[i]) >> shift
        place, bit = slot >> np.uint64(5), np.int64(slot) & 31
        held = int(np.int64(np.uint32(entries[i] ^ keys[i]) & CHECK == 0))
        bits = np.int64(seen[place])
        seen[place] = bits | held << bit
        entries[i] &= -(held & ~bits >> bit)
        found += held & (i < counted)
    for i in range(len(keys)):
        seen[np.uint64(keys[i]) >> shift + np.uint64(5)] = 0
    return found


@helper
def _sums(entries: Uint32s) -> tuple[int, int, int, int, int]:
    polarity = feeling = neutral = squares = distinct = 0
    for i in range(len(entries)):
        entry = int(np.int64(np.int32(entries[i])))
        scale = entry >> CHECK_BITS & MAX_SCALE
        polarity += scale * (entry >> 24)
        feeling += abs(scale * (entry >> 24))
        neutral += int(np.int64(np.int8(entry >> 16)))
        squares += scale * scale
        distinct += scale > 0
    return polarity, feeling, neutral, squares, distinct


@helper
def _period(words: Uint64s, count: int, borders: Uint32s) -> int:
    """The length of the shortest token sequence that the text consists of repetitions of (Knuth, Morris and Pratt)."""
    border = borders[0] = 0
    for i in range(1, count):
        while border and words[i] != words[border]:
            border = int(np.int64(borders[border - 1]))
        border += words[i] == words[border]
        borders[i] = border
    return count if count % (count - border) else count - border


@helper
def _first_copy(keys: Uint32s, count: int, period: int) -> None:
    """Keep the first `period` keys of each family."""
    for family in range(1, FAMILIES):
        for i in range(period):
            keys[family * period + i] = keys[family * count + i]


@helper
def _measure_keys(
    keys: Uint32s,
    count: int,
    families: int,
    table: Uint32s,
    shift: np.uint64,
    seen: Uint32s,
    entries: Uint32s,
    out: Doubles,
    row: int,
) -> bool:
    """Fill in a row. Return whether the text repeats itself so much that it may be copies of a shorter one."""
    covered = _gather(keys[: families * count], 2 * count, table, shift, seen, entries)
    polarity, feeling, neutral, squares, distinct = _sums(entries[: families * count])
    unit = 1 / (MAX_WEIGHT * math.sqrt(max(squares, 1)))
    margin, size = polarity * unit, math.log(1 + distinct)
    out[row, FEELING] = feeling * unit
    out[row, ONE], out[row, SIZE], out[row, LENGTH] = 1, size, max(0.0, size - math.log(SHORT))
    out[row, POLARITY], out[row, POLARITY_BY_SIZE], out[row, STRENGTH] = margin, margin * size, abs(margin)
    out[row, NEUTRALITY] = neutral / (MAX_WEIGHT * math.sqrt(max(distinct, 1)))
    out[row, COVERAGE] = (covered + _BENEFIT_OF_DOUBT) / (2 * count) if covered and distinct else 0
    return 2 * covered > 3 * distinct > 0


@helper
def _familiarity(keys: Uint32s, common: Uint32s, coverage: float) -> float:
    """The coverage plus the share of common words, counted until it reaches FAMILIAR. One or two tokens always reach it.

    A key's lowest bits choose its slot in `common`. The slot holds the key's other bits, and the word's weight.
    """
    familiarity, mask = coverage if len(keys) > 2 else FAMILIAR, np.uint64(len(common) - 1)
    for key in keys:
        if familiarity >= FAMILIAR:
            break
        entry = np.uint64(common[key & mask])
        familiarity += ((entry ^ key) <= mask) * (entry & mask) / len(keys)
    return familiarity


@kernel
def measure(
    data: Bytes,
    starts: Ints,
    ends: Ints,
    alphabet: Alphabet,
    shifters: Uint32s,
    families: int,
    table: Uint32s,
    common: Uint32s,
    seen: Uint32s,
) -> Doubles:
    """A row of measurements for each text. `seen` is scratch space with a bit for each slot: all zero before and after."""
    room = 4
    for row in range(len(starts)):
        room = max(room, ends[row] - starts[row] + 4)
    scratch, lists = np.empty(2 * room, np.uint64), np.empty((2, FAMILIES * room), np.uint32)
    keys, entries = lists[0], lists[1]
    shift = np.uint64(32 - round(math.log2(len(table))))
    out = np.empty((len(starts), FAMILIARITY + 1))

    for row in range(len(starts)):
        count = find_keys(data, starts[row], ends[row], alphabet, shifters, scratch, keys)
        while _measure_keys(keys, count, families, table, shift, seen, entries, out, row):
            period = _period(scratch, count, entries)
            if period == count:
                break
            _first_copy(keys, count, period)
            count = period
        out[row, FAMILIARITY] = _familiarity(keys[:count], common, out[row, COVERAGE])
    return out


@kernel
def calibrate(measured: Doubles, heads: Doubles, min_coverage: float) -> tuple[Floats, Floats, NDArray[np.bool_]]:
    """Negative, neutral and known. `heads` has a row of TERMS weights for polarity, and may have one for neutral."""
    size = len(measured)
    scores, known = np.empty((2, size), np.float32), np.empty(size, np.bool_)
    for row in range(size):
        scores[0, row], scores[1, row] = 0.5, 0
        known[row] = measured[row, COVERAGE] > min_coverage
        for head in range(len(heads) if known[row] else 0):
            logit = 0.0
            for term in range(TERMS):
                logit += heads[head, term] * measured[row, term]
            scores[head, row] = 1 / (1 + math.exp(-logit))
    return scores[0], scores[1], known
