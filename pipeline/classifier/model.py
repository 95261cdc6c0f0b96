"""A trained classifier: load it, score texts, save it."""

import re
import threading
from pathlib import Path
from typing import NamedTuple, Self

import numpy as np
from numpy.typing import NDArray

from pipeline.classifier import storage
from pipeline.classifier.features import FAMILIES
from pipeline.classifier.scoring import MAX_BITS, MIN_BITS, TERMS, Doubles, calibrate, measure
from pipeline.classifier.tokens import EXPANSION, POINTS, SEVERAL, Alphabet
from pipeline.errors import ModelError
from pipeline.spans import Spans

BUNDLED = Path(__file__).with_name("general.safetensors")

# Each array's type and number of dimensions.
_LAYOUT: dict[str, tuple[object, int]] = {
    "characters": (np.uint32, 1),
    "entities": (np.int64, 2),
    "shifters": (np.uint32, 1),
    "families": (np.int64, 1),
    "table": (np.uint32, 1),
    "heads": (np.float64, 2),
    "steps": (np.float64, 1),
    "min_coverage": (np.float64, 1),
}


class Scores(NamedTuple):
    """One item a text. Where `known` is false, `negative` is 0.5 and `neutral` is 0."""

    negative: NDArray[np.float32]  # confidence that the text is negative rather than positive
    neutral: NDArray[np.float32]  # confidence that it states no opinion; 0 from a model trained without neutrals
    known: NDArray[np.bool_]  # false for a null, blank or unreadable text


class _Scratch(threading.local):
    def __init__(self) -> None:
        self.seen = np.zeros((1 << MAX_BITS) // 32, np.uint32)


_scratch = _Scratch()


class Model:
    """Immutable, and safe to share between threads. `name` is the title and a digest of the content."""

    def __init__(self, title: str, arrays: storage.Arrays) -> None:
        """Take over the arrays. Raises ModelError if the kernels could not safely read them."""
        if fault := _fault(arrays):
            raise ModelError(f"its {fault} are not valid")
        for array in arrays.values():
            array.flags.writeable = False
        self.title = re.sub(r"[^A-Za-z0-9._-]+", "-", title).strip("-")[:59] or "model"
        self.arrays = arrays
        self.name = f"{self.title}-{storage.checksum(self.title, arrays) >> 16:04x}"
        alphabet = Alphabet(arrays["characters"], arrays["entities"])
        self._tables = alphabet, arrays["shifters"], int(arrays["families"][0]), arrays["table"]
        self._calibration = arrays["heads"], float(arrays["min_coverage"][0])

    @classmethod
    def load(cls, path: Path | None = None) -> Self:
        """Read a model file, by default the bundled one. Raises ModelError."""
        title, arrays = storage.read(path or BUNDLED)
        try:
            return cls(title, arrays)
        except ModelError as error:
            raise ModelError(f"the model {path or BUNDLED} is damaged: {error}") from None

    def save(self, path: Path) -> None:
        """Replace `path` atomically. Raises ModelError."""
        storage.write(path, self.title, self.arrays)

    def score(self, texts: Spans) -> Scores:
        """Each text's scores, from that text alone, in time linear in its length."""
        return Scores(*calibrate(self.measure(texts), *self._calibration))

    def measure(self, texts: Spans) -> Doubles:
        """What calibration starts from: a row a text, with the columns that `scoring` names."""
        return measure(texts.data, texts.starts, texts.ends, *self._tables, _scratch.seen)


def _fault(arrays: storage.Arrays) -> str | None:
    """What would make a kernel read out of bounds or give NaN."""
    if {key: (array.dtype, array.ndim) for key, array in arrays.items()} != _LAYOUT:
        return "arrays"
    characters, entities, heads = arrays["characters"], arrays["entities"], arrays["heads"]
    expansions = characters[:POINTS][characters[:POINTS] & SEVERAL != 0] >> 8
    sound = {
        "characters": len(characters) >= POINTS and (expansions + EXPANSION <= len(characters)).all(),
        "entities": entities.shape[1] == 2 and (entities >= 0).all(),
        "shifters": len(arrays["shifters"]).bit_count() == 1,
        "families": arrays["families"].shape == (1,) and 2 <= arrays["families"][0] <= FAMILIES,
        "weights": len(arrays["table"]) in [1 << bits for bits in range(MIN_BITS, MAX_BITS + 1)],
        "heads": heads.shape in ((1, TERMS), (2, TERMS)) and (abs(heads) < 1e9).all(),
        "steps": arrays["steps"].shape == (2,) and (arrays["steps"] > 0).all(),
        "limits": arrays["min_coverage"].shape == (1,) and 0 <= arrays["min_coverage"][0] < 1,
    }
    return next((part for part, holds in sound.items() if not holds), None)
