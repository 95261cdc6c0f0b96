"""Clean texts -> a sparse matrix of the words, pairs and stems that a taught model has weights for."""

import numpy as np
from scipy import sparse

from pipeline.classifier.ngram.features import FAMILIES, find_keys, text_keys
from pipeline.classifier.ngram.tokens import Alphabet, Uint32s, Uint64s
from pipeline.classifier.storage import Arrays
from pipeline.columnar.compiled import kernel
from pipeline.columnar.spans import Ints, Spans, read_only

_USED_FAMILIES = 3  # triples are too rare to learn from a few labels
_MAX_KEYS = 100_000


def common_keys(texts: Spans, reader: Arrays) -> Uint32s:
    """The keys that two or more of the texts have. `reader` has an n-gram model's `characters` and `shifters`."""
    found = (text_keys(read_only(text or b""), reader["characters"], reader["shifters"]) for text in texts.items())
    distinct = [np.unique(keys[: len(keys) // FAMILIES * _USED_FAMILIES]) for keys in found]
    keys, counts = np.unique(np.concatenate(distinct), return_counts=True)
    return np.sort(keys[np.argsort(-counts, kind="stable")[: min(_MAX_KEYS, np.count_nonzero(counts > 1))]])


class NgramFeatures:
    """A column for each key. A row has the same value wherever its text has the key, and a length of about 1."""

    def __init__(self, keys: Uint32s, reader: Arrays) -> None:
        self.keys, self._reader = keys, (reader["characters"], reader["shifters"])
        # A direct-mapped table of columns. It is sparse, so few keys lose their slot to another.
        self._columns = np.full(1 << (16 * len(keys)).bit_length(), -1, np.int64)
        self._columns[keys % len(self._columns)] = np.arange(len(keys))

    def of(self, texts: Spans) -> tuple[sparse.csr_array, Uint64s]:
        """The matrix, and a hash of each text's tokens."""
        columns, starts, sizes, digests = _find(texts, *self._reader, self.keys, self._columns)
        values = np.repeat(1 / np.sqrt(sizes + 10), np.diff(starts))
        return sparse.csr_array((values, columns, starts), (texts.size, len(self.keys))), digests


@kernel
def _find(
    texts: Spans, alphabet: Alphabet, shifters: Uint32s, known: Uint32s, slots: Ints
) -> tuple[Ints, Ints, Ints, Uint64s]:
    size, room, total = len(texts.starts), 4, 0
    for row in range(size):
        length = texts.ends[row] - texts.starts[row] + 4
        room, total = max(room, length), total + min(len(known), _USED_FAMILIES * length)
    scratch, keys = np.empty(2 * room, np.uint64), np.empty(FAMILIES * room, np.uint32)
    columns, starts, last_row = np.empty(total, np.int64), np.zeros(size + 1, np.int64), np.full(len(known), -1)
    sizes, digests, end = np.empty(size, np.int64), np.zeros(size, np.uint64), 0
    for row in range(size):
        count = find_keys(texts.data, texts.starts[row], texts.ends[row], alphabet, shifters, scratch, keys)
        sizes[row] = _USED_FAMILIES * count
        for key in keys[: sizes[row]]:
            digests[row] = digests[row] * np.uint64(0x9E3779B97F4A7C15) + np.uint64(key)
            column = slots[np.int64(key) & (len(slots) - 1)]
            if column >= 0 and known[column] == key and last_row[column] != row:
                columns[end], last_row[column], end = column, row, end + 1
        starts[row + 1] = end
    return columns[:end], starts, sizes, digests
