"""`general`: the encoder's logits and the n-gram model's, added with weights that depend on the text.

The encoder reads only the ends of a long text, so the n-gram model counts for more as a text grows. It counts for
less as it knows fewer of the text's words.
"""

import zlib
from pathlib import Path
from typing import Self

import numpy as np
from numpy.typing import NDArray

from pipeline.classifier import storage
from pipeline.classifier.encoder import runtime
from pipeline.classifier.encoder.runtime import Encoder
from pipeline.classifier.encoder.vocabulary import Vocabulary
from pipeline.classifier.model import Model, Scores, log_odds_of
from pipeline.classifier.ngram.model import NgramModel, foreign_rows
from pipeline.classifier.ngram.scoring import COVERAGE, LENGTH, TERMS
from pipeline.columnar.spans import Doubles, Floats, Spans

BUNDLED = Path(__file__).with_name("join.safetensors")
KIND = storage.Kind("join", format=1)
JOIN_TERMS = 7
# How the log-odds of `negative`, and of `neutral`, enter the three logits.
_SIDES, _NEUTRAL = np.array([0.5, 0.0, -0.5]), np.array([0.0, 1.0, 0.0])
_MAX_LOG_ODDS = 8  # the n-gram model's log-odds are clipped to this


class JoinedModel(Model):
    step = 64

    def __init__(self, encoder: Encoder, ngrams: NgramModel, join: storage.Arrays, name: str) -> None:
        self.name, self.encoder, self.ngrams, self._weights = name, encoder, ngrams, join["weights"]
        self.languages = frozenset(storage.text_of(join, "languages").split())

    @classmethod
    def load(cls, threads: int = 1) -> Self:
        network, join = storage.read(runtime.BUNDLED, runtime.KIND)[1], storage.read(BUNDLED, KIND)[1]
        ngrams = NgramModel.load()
        digest = zlib.crc32(f"{ngrams.name} {storage.checksum('', {**network, **join})}".encode())
        return cls(Encoder(Vocabulary.load(), network, threads), ngrams, join, f"general-{digest >> 16:04x}")

    def score_clean(self, texts: Spans) -> Scores:
        return self.score_and_embed(texts)[0]

    def score_and_embed(self, texts: Spans) -> tuple[Scores, Floats]:
        terms, known, embeddings = self.terms(texts)
        return Scores.from_log_odds(log_odds_of((terms * self._weights).sum(axis=2)), known), embeddings

    def terms(self, texts: Spans) -> tuple[Doubles, NDArray[np.bool_], Floats]:
        """The terms of the weighted sum, indexed by known text, label and term; which are known; and their embeddings."""
        tokens = self.encoder.vocabulary.tokens([text or "" for text in texts.strings()])
        measured, known = self.ngrams.measure(texts), np.array([len(ids) > 2 for ids in tokens], bool)
        known[foreign_rows(texts, measured, self.languages)] = False
        measured = measured[known]
        encoded, embeddings = self.encoder.encode([tokens[row] for row in np.flatnonzero(known)])
        encoded -= encoded.mean(axis=1, keepdims=True)

        log_odds = (measured[:, None, :TERMS] * self.ngrams.arrays["heads"]).sum(axis=2)
        negative, neutral = log_odds.clip(-_MAX_LOG_ODDS, _MAX_LOG_ODDS).T
        length, coverage = measured[:, [LENGTH]].clip(0, 2), measured[:, [COVERAGE]].clip(0, 1)
        polarity, neutrality = _SIDES * negative[:, None] * coverage, _NEUTRAL * neutral[:, None] * coverage
        encoded_polarity, neutral_bias = (
            _SIDES * (encoded[:, [0]] - encoded[:, [2]]),
            np.tile(_NEUTRAL, (len(length), 1)),
        )
        terms = (
            encoded,
            encoded_polarity * length,
            polarity,
            polarity * length,
            neutrality,
            neutral_bias,
            neutral_bias * length,
        )
        return np.stack(terms, axis=2), known, embeddings
