"""A taught model: a base model's logits, plus a linear correction of them, its embedding and the text's words."""

import os
from collections.abc import Callable
from pathlib import Path
from typing import TYPE_CHECKING, Any, NamedTuple, Self

import numpy as np

from pipeline.classifier import storage
from pipeline.classifier.model import BUNDLED_MODELS, Model, Scores, log_odds_of, plain_title
from pipeline.columnar.spans import Doubles, Floats, Spans
from pipeline.errors import ModelError

if TYPE_CHECKING:
    from scipy.sparse import csr_array

KIND = storage.Kind("taught", format=1)
_REMEMBERED_MARGIN = 2.0  # in logits, of a remembered text's label over the others


class Correction(NamedTuple):
    """Weights, with a column each for negative, neutral and positive."""

    dense: Doubles  # for the base's three logits, a constant 1 and its embedding
    words: Doubles

    def of(self, logits: Doubles, embeddings: Floats, words: "csr_array") -> Doubles:
        inputs = np.column_stack([logits, np.ones(len(logits)), embeddings])
        return np.asarray(np.einsum("ti,il->tl", inputs, self.dense) + words @ self.words)  # BLAS's sums vary by batch


def reader_of(base: Any) -> storage.Arrays:
    """The arrays with which a model's n-gram part finds its keys."""
    arrays: storage.Arrays = getattr(base, "ngrams", base).arrays
    return arrays


class TaughtModel(Model):
    """It also remembers the hashes of the texts that the correction gets wrong, and gives those their taught labels."""

    base_source: str  # as `--model` takes it; set by `load`

    def __init__(self, title: str, base: Model, arrays: storage.Arrays) -> None:
        from pipeline.classifier.teaching.features import NgramFeatures  # SciPy is slow to import

        self.title, self.base, self.step, self._arrays = plain_title(title), base, base.step, arrays
        self.name = f"{self.title}-{storage.checksum(base.name, arrays) >> 16:04x}"
        self.ngrams = getattr(base, "ngrams", base)
        self._features = NgramFeatures(arrays["keys"], reader_of(base))
        self._correction = Correction(arrays["dense"].astype(np.float64), arrays["words"].astype(np.float64))

    def score_clean(self, texts: Spans) -> Scores:
        return self.score_and_embed(texts)[0]

    def score_and_embed(self, texts: Spans) -> tuple[Scores, Floats]:
        scores, embeddings = self.base.score_and_embed(texts)
        logits, (words, digests) = scores.logits(), self._features.of(texts.take(np.flatnonzero(scores.known)))
        logits += self._correction.of(logits, embeddings, words)
        rows = np.flatnonzero(np.isin(digests, remembered := self._arrays["digests"]))
        labels = self._arrays["labels"][remembered.searchsorted(digests[rows])]
        logits[rows, labels] = logits[rows].max(axis=1, initial=-np.inf) + _REMEMBERED_MARGIN
        return Scores.from_log_odds(log_odds_of(logits), scores.known), embeddings

    def save(self, path: Path, base: str) -> None:
        """`base` is as `--model` takes it. A file is recorded by its path from the new one. Raises ModelError."""
        source = base if base in BUNDLED_MODELS else f"./{os.path.relpath(Path(base).resolve(), path.resolve().parent)}"
        about = {"base": storage.as_array(source), "base_name": storage.as_array(self.base.name)}
        storage.write(path, self.title, {**self._arrays, **about}, KIND)

    @classmethod
    def load(cls, path: Path, load_base: Callable[[str], Model]) -> Self:
        """Raises ModelError, also if the base is missing or is not the model that was taught."""
        title, stored = storage.read(path, KIND)
        source, name = storage.text_of(stored, "base"), storage.text_of(stored, "base_name")
        place = source if source in BUNDLED_MODELS else str(path.resolve().parent / source)
        try:
            base = load_base(place)
        except (ModelError, RecursionError) as error:
            cause = error if isinstance(error, ModelError) else "it names itself"
            raise ModelError(f"the model {path} needs its base, {name}: {cause}") from None
        if base.name != name:
            raise ModelError(f"the model {path} was taught on {name}, but {place} is now {base.name}: train it again")
        arrays = {key: array for key, array in stored.items() if not key.startswith("base")}
        if not _fits(arrays, base.score_and_embed(Spans.of([]))[1].shape[1]):
            raise ModelError(f"the model {path} is damaged: its arrays are not valid")
        model = cls(title, base, arrays)
        model.base_source = place
        return model


def files_of(model: Model, source: str) -> list[Path]:
    """The files that a model was loaded from: its own, unless it is bundled, and its bases'."""
    own = [] if source in BUNDLED_MODELS else [Path(source).resolve()]
    return own + files_of(model.base, model.base_source) if isinstance(model, TaughtModel) else own


def _fits(arrays: storage.Arrays, width: int) -> bool:
    keys, remembered = (arrays[name].size if name in arrays else 0 for name in ("keys", "digests"))
    expected: dict[str, object] = {
        "keys": (np.uint32, (keys,)),
        "words": (np.float16, (keys, 3)),
        "dense": (np.float32, (4 + width, 3)),
        "digests": (np.uint64, (remembered,)),
        "labels": (np.uint8, (remembered,)),
    }
    if {name: (array.dtype, array.shape) for name, array in arrays.items()} != expected:
        return False
    return bool(all(np.isfinite(arrays[name]).all() for name in ("words", "dense")) and (arrays["labels"] < 3).all())
