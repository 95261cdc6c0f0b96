"""An aspect model: five linear classifiers, and how they work together."""

import itertools
from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple, Self

import numpy as np

from pipeline.aspects.evidence import (
    MODEL_NUMBERS,
    SENTENCE_NUMBERS,
    TERM_NUMBERS,
    Verdicts,
    sentence_evidence,
    term_evidence,
    window,
)
from pipeline.aspects.lexicon import DATA
from pipeline.aspects.linear import FeatureMatrix, Linear
from pipeline.aspects.passages import Passage, Scorers, log_odds
from pipeline.aspects.phases import ClueRows, Phases
from pipeline.aspects.terms import VECTOR, find_terms
from pipeline.classifier import storage
from pipeline.classifier.model import FAST, GENERAL, Model
from pipeline.columnar.spans import Doubles
from pipeline.errors import ModelError
from pipeline.system.gc_pause import gc_paused

BUNDLED = DATA / "aspects.safetensors"
KIND = storage.Kind("aspect", 2, (1,))  # raise the format with any change to a feature
_SHAPES = {
    "tagger": (VECTOR, 2),
    "neutrality": (0, 2),
    "polarity": (0, 2),
    "sentences": (SENTENCE_NUMBERS, 3),
    "terms": (TERM_NUMBERS, 3),
}
Terms = Sequence[list[range]]  # each passage's terms, as ranges of tokens


def by_passage(passages: Sequence[Passage], verdicts: Doubles) -> list[Verdicts]:
    remaining = iter(verdicts.tolist())
    return [list(itertools.islice(remaining, len(passage.clues))) for passage in passages]


def sentence_rows(passages: Sequence[Passage], verdicts: Sequence[Verdicts], terms: Terms) -> FeatureMatrix:
    found = list(map(sentence_evidence, passages, verdicts, terms))
    return FeatureMatrix.of(
        [names for names, _ in found], np.reshape([numbers for _, numbers in found], (-1, SENTENCE_NUMBERS))
    )


def term_rows(passages: Sequence[Passage], verdicts: Sequence[Verdicts], terms: Terms, ngrams: Model) -> FeatureMatrix:
    each = [
        (passage, own, term) for passage, own, spans in zip(passages, verdicts, terms, strict=True) for term in spans
    ]
    windows = [passage.sentence.slice((near := window(passage, term)).start, near.stop) for passage, _, term in each]
    found = [term_evidence(*one, local) for one, local in zip(each, log_odds(ngrams, windows), strict=True)]
    return FeatureMatrix.of(
        [names for names, _ in found], np.reshape([numbers for _, numbers in found], (-1, TERM_NUMBERS))
    )


class AspectModel(NamedTuple):
    tagger: Linear
    neutrality: Linear
    polarity: Linear
    sentences: Linear
    terms: Linear
    threshold: float  # the tagger's probability above which a token is part of a term
    by_opinion: bool  # whether the targets of opinion words are terms too
    sentiment_model: str  # the name of the bundled model whose sentence scores it learnt from, such as `general-3f9a`

    def scorers(self) -> Scorers:
        """This release's version of the sentiment models that it was trained with."""
        return Scorers.load(GENERAL if self.sentiment_model.startswith(GENERAL) else FAST)

    @gc_paused()
    def find_terms(self, passages: Sequence[Passage]) -> list[list[range]]:
        return find_terms(passages, self.tagger, self.threshold, self.by_opinion)

    @gc_paused()
    def judge(self, passages: Sequence[Passage], terms: Terms, ngrams: Model) -> tuple[Doubles, Doubles]:
        """The probabilities of positive, negative and neutral: for each passage, and for each of their terms in turn."""
        verdicts = by_passage(passages, Phases(self.neutrality, self.polarity).judge(ClueRows.of(passages, terms)))
        return (
            self.sentences.predict(sentence_rows(passages, verdicts, terms)),
            self.terms.predict(term_rows(passages, verdicts, terms, ngrams)),
        )

    def save(self, path: Path) -> None:
        arrays = {key: array for name in _SHAPES for key, array in getattr(self, name).arrays(name).items()}
        arrays["sentiment_model"] = storage.as_array(self.sentiment_model)
        storage.write(path, "aspects", arrays | {"finding": np.array([self.threshold, self.by_opinion])}, KIND)

    @classmethod
    def load(cls, path: Path | None = None) -> Self:
        """Read a model file, by default the bundled one. Raises ModelError."""
        _, arrays = storage.read(path or BUNDLED, KIND)
        try:
            arrays = arrays if "sentiment_model" in arrays else _from_format_1(arrays)
            parts = {name: Linear.from_arrays(arrays, name, *shape) for name, shape in _SHAPES.items()}
            threshold, by_opinion = arrays["finding"].tolist()
        except (LookupError, ValueError, TypeError):
            raise ModelError(f"the model {path or BUNDLED} is damaged: its arrays are not valid") from None
        return cls(
            **parts,
            threshold=threshold,
            by_opinion=bool(by_opinion),
            sentiment_model=storage.text_of(arrays, "sentiment_model"),
        )


def _from_format_1(arrays: storage.Arrays) -> storage.Arrays:
    """Migrate format 1, which used only the n-gram model: the sentiment model's features are added, with weights of zero."""
    moved = {f"{name}.places": arrays[f"{name}.places"].copy() for name in ("sentences", "terms")}
    for places in moved.values():
        places[-1] += MODEL_NUMBERS
    return {**arrays, **moved, "sentiment_model": storage.as_array(FAST)}
