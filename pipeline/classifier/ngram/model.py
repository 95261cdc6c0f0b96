"""A trained n-gram model: load it, score texts, save it."""

import threading
from pathlib import Path
from typing import Self

import numpy as np

from pipeline.classifier import storage
from pipeline.classifier.languages import in_other_language
from pipeline.classifier.model import Model, Scores, plain_title
from pipeline.classifier.ngram.features import FAMILIES
from pipeline.classifier.ngram.scoring import (
    COVERAGE,
    FAMILIAR,
    FAMILIARITY,
    MAX_BITS,
    MIN_BITS,
    STRANGE,
    TERMS,
    calibrate,
    measure,
)
from pipeline.classifier.ngram.tokens import EXPANSION, POINTS, SEVERAL
from pipeline.columnar.spans import Doubles, Ints, Spans, read_only
from pipeline.errors import ModelError

BUNDLED = Path(__file__).with_name("fast.safetensors")
_NO_WORDS = read_only(bytes(4)).view(np.uint32)

# Each array's type and number of dimensions.
_LAYOUT: dict[str, tuple[object, int]] = {
    "characters": (np.uint32, 1),
    "shifters": (np.uint32, 1),
    "families": (np.int64, 1),
    "table": (np.uint32, 1),
    "heads": (np.float64, 2),
    "steps": (np.float64, 1),
    "min_coverage": (np.float64, 1),
}
_OPTIONAL: dict[str, tuple[object, int]] = {
    "languages": (np.uint8, 1),
    "common": (np.uint32, 1),
    "entities": (np.int64, 2),  # only in format 2, and unused: the clean-up decodes entities
}


class _Scratch(threading.local):
    def __init__(self) -> None:
        self.seen = np.zeros((1 << MAX_BITS) // 32, np.uint32)


_scratch = _Scratch()


class NgramModel(Model):
    """Linear in hashed words, stems and pairs. A text takes time in proportion to its length."""

    def __init__(self, title: str, arrays: storage.Arrays) -> None:
        """Take over the arrays. Raises ModelError if the kernels could not safely read them."""
        if fault := _fault(arrays):
            raise ModelError(f"its {fault} are not valid")
        for array in arrays.values():
            array.flags.writeable = False
        self.title = plain_title(title)
        self.name = f"{self.title}-{storage.checksum(self.title, arrays) >> 16:04x}"
        self.languages = frozenset(storage.text_of(arrays, "languages").split())
        table = arrays["table"].copy()  # NumPy puts it in huge pages, which makes its random reads faster
        table.flags.writeable, self.arrays = False, {**arrays, "table": table}
        self._tables = arrays["characters"], arrays["shifters"], int(arrays["families"][0]), table
        self._common = arrays.get("common", _NO_WORDS)
        self._calibration = arrays["heads"], float(arrays["min_coverage"][0])

    @classmethod
    def load(cls, path: Path | None = None) -> Self:
        """Read a model file, by default that of `fast`. Raises ModelError."""
        title, arrays = storage.read(path or BUNDLED)
        try:
            return cls(title, arrays)
        except ModelError as error:
            raise ModelError(f"the model {path or BUNDLED} is damaged: {error}") from None

    def save(self, path: Path) -> None:
        """Replace `path` atomically. Raises ModelError."""
        storage.write(path, self.title, self.arrays)

    def score_clean(self, texts: Spans) -> Scores:
        measured = self.measure(texts)
        if self.languages:
            measured[foreign_rows(texts, measured, self.languages), COVERAGE] = 0
        return Scores(*calibrate(measured, *self._calibration))

    def measure(self, texts: Spans) -> Doubles:
        """The inputs of calibration: a row for each clean text, with the columns that `scoring` names."""
        return measure(texts.data, texts.starts, texts.ends, *self._tables, self._common, _scratch.seen)


def foreign_rows(texts: Spans, measured: Doubles, languages: frozenset[str]) -> Ints:
    """The rows of the texts that are in none of `languages`. Only texts with unfamiliar words are checked."""
    rows = np.flatnonzero(measured[:, FAMILIARITY] < FAMILIAR)
    if not len(rows):
        return rows
    return rows[in_other_language(texts.take(rows), languages, guess=measured[rows, FAMILIARITY] < STRANGE)]


def _fault(arrays: storage.Arrays) -> str | None:
    """The name of a part that would make a kernel read out of bounds or give NaN, or None if all are valid."""
    expected = _LAYOUT | {key: shape for key, shape in _OPTIONAL.items() if key in arrays}
    if {key: (array.dtype, array.ndim) for key, array in arrays.items()} != expected:
        return "arrays"
    characters, heads = arrays["characters"], arrays["heads"]
    expansions = characters[:POINTS][characters[:POINTS] & SEVERAL != 0] >> 8
    sound = {
        "characters": len(characters) >= POINTS and (expansions + EXPANSION <= len(characters)).all(),
        "shifters": len(arrays["shifters"]).bit_count() == 1,
        "common words": len(arrays.get("common", _NO_WORDS)).bit_count() == 1,
        "families": arrays["families"].shape == (1,) and 2 <= arrays["families"][0] <= FAMILIES,
        "weights": len(arrays["table"]) in [1 << bits for bits in range(MIN_BITS, MAX_BITS + 1)],
        "heads": heads.shape in ((1, TERMS), (2, TERMS)) and (abs(heads) < 1e9).all(),
        "steps": arrays["steps"].shape == (2,) and (arrays["steps"] > 0).all(),
        "limits": arrays["min_coverage"].shape == (1,) and 0 <= arrays["min_coverage"][0] < 1,
    }
    return next((part for part, holds in sound.items() if not holds), None)
