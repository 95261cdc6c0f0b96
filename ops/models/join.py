"""Learns how `general` weighs its two parts, on texts that neither has seen: `python -m ops.models.join`."""

import os

import numpy as np
from scipy.optimize import minimize
from scipy.special import log_softmax

from ops.models import data, mixture
from pipeline.classifier import storage
from pipeline.classifier.encoder import model, runtime
from pipeline.classifier.encoder.model import JOIN_TERMS, JoinedModel
from pipeline.classifier.encoder.runtime import Encoder
from pipeline.classifier.encoder.vocabulary import Vocabulary
from pipeline.classifier.ngram.model import NgramModel
from pipeline.columnar.spans import Doubles, Ints, Spans

TRAINED = "ar cs de en es fr he hi id it ja ko nl pl pt ru sk sv th tr uk vi zh"
# The base model was aligned on these too, so what it learns in the others carries over.
ALIGNED = "bg ca da el et fa fi hr hu ku lt lv mk mn mr no ro sl sq sr ur"
MAX_ROWS = 1000  # of a corpus
NO_NEUTRALS = -1.0  # milder than in training: reviews are the only long texts, and must not all turn neutral


def unweighted() -> JoinedModel:
    encoder = Encoder(Vocabulary.load(), storage.read(runtime.BUNDLED, runtime.KIND)[1], os.cpu_count() or 1)
    join = {"weights": np.zeros(JOIN_TERMS), "languages": storage.as_array(f"{TRAINED} {ALIGNED}")}
    return JoinedModel(encoder, NgramModel.load(), join, "general")


def validation_rows(joined: JoinedModel, name: str) -> tuple[Doubles, Ints, Doubles]:
    """The terms, labels and log-priors of a corpus's known texts."""
    examples = data.split(name).validation[:MAX_ROWS]
    terms, known, _ = joined.terms(Spans.of([row.text for row in examples]))
    labels = np.array([data.LABELS.index(row.label) for row in examples])[known]
    return terms, labels, np.tile(mixture.log_priors(data.split(name).training, NO_NEUTRALS), (len(labels), 1))


def fit(terms: Doubles, labels: Ints, priors: Doubles) -> Doubles:
    """Multinomial logistic regression, in which the three labels share their weights."""

    def loss(weights: Doubles) -> float:
        return -log_softmax(terms @ weights + priors, axis=1)[np.arange(len(labels)), labels].mean()

    return minimize(loss, np.eye(JOIN_TERMS)[0]).x


if __name__ == "__main__":
    joined = unweighted()
    weights = fit(*map(np.concatenate, zip(*(validation_rows(joined, name) for name in mixture.DRAWS), strict=True)))
    print("weights:", weights.round(3))
    join = {"weights": weights, "languages": storage.as_array(f"{TRAINED} {ALIGNED}")}
    storage.write(model.BUNDLED, "join", join, model.KIND)
