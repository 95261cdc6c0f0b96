"""A trained classifier: load it, score texts, save it."""

import json
import os
import zlib
from pathlib import Path
from typing import NamedTuple, Self

import numpy as np
import safetensors.numpy
from numpy.typing import NDArray

from pipeline.classifier.features import Words, find_keys
from pipeline.compiled import kernel
from pipeline.errors import ModelError
from pipeline.spans import Bytes, Ints, Spans

BUNDLED = Path(__file__).with_name("general.safetensors")


class Scores(NamedTuple):
    """One item a text. Where `known` is false, `negative` is 0.5 and `neutral` is 0."""

    negative: NDArray[np.float32]
    neutral: NDArray[np.float32]
    known: NDArray[np.bool_]


class Model:
    """Immutable, and safe to share between threads."""

    def __init__(self, alphabet: Words, weights: NDArray[np.float32]) -> None:
        self.alphabet, self.weights = alphabet, weights
        self.name = f"general-{zlib.crc32(weights.data) >> 16:04x}"

    @classmethod
    def load(cls, path: Path | None = None) -> Self:
        try:
            arrays = safetensors.numpy.load((path or BUNDLED).read_bytes())
            return cls(arrays["alphabet"], arrays["weights"])
        except (OSError, KeyError, safetensors.SafetensorError) as error:
            raise ModelError(f"{path or BUNDLED}: not a readable model ({error})") from None

    def save(self, path: Path) -> None:
        draft = path.with_name(f".{path.name}.{os.getpid()}")
        arrays = {"alphabet": self.alphabet, "weights": self.weights}
        draft.write_bytes(safetensors.numpy.save(arrays, {"moodvane": json.dumps({"format": 0})}))
        draft.replace(path)

    def score(self, texts: Spans) -> Scores:
        return Scores(*_score(*texts, self.alphabet, self.weights))


@kernel
def _score(
    data: Bytes, starts: Ints, ends: Ints, alphabet: Words, weights: NDArray[np.float32]
) -> tuple[NDArray[np.float32], NDArray[np.float32], NDArray[np.bool_]]:
    size, longest = len(starts), 0
    negative, known = np.empty(size, np.float32), np.empty(size, np.bool_)
    for row in range(size):
        longest = max(longest, ends[row] - starts[row])
    keys = np.empty(2 * longest + 2, np.uint32)
    for row in range(size):
        count, total = find_keys(data, starts[row], ends[row], alphabet, keys), 0.0
        for i in range(count):
            total += weights[keys[i] >> 12]
        known[row] = count > 0
        negative[row] = 1 / (1 + np.exp(-total / np.sqrt(max(count, 1))))
    return negative, np.zeros(size, np.float32), known
