"""What each character is and folds to. Training builds the table; the model file carries it from then on."""

import functools
import unicodedata

import numpy as np
from numpy.typing import NDArray

from pipeline.classifier.features import KIND_BITS, LETTER, POINTS, SPACE, SYMBOL


@functools.cache
def alphabet() -> NDArray[np.uint32]:
    """For each code point, `folded << KIND_BITS | kind`."""
    kinds = {"L": LETTER, "N": LETTER, "M": LETTER, "P": SYMBOL, "S": SYMBOL}
    return np.array(
        [
            ord(chr(c).lower()[0]) << KIND_BITS | kinds.get(unicodedata.category(chr(c))[0], SPACE)
            for c in range(POINTS)
        ],
        np.uint32,
    )
