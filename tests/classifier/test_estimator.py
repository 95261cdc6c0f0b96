import pickle

import numpy as np
import pytest
from sklearn.base import clone
from sklearn.exceptions import NotFittedError
from sklearn.model_selection import cross_val_score
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import FunctionTransformer

from pipeline import SentimentClassifier


@pytest.fixture(scope="module")
def polar(examples):
    return zip(*((e.text, e.label == "negative") for e in examples if e.label != "neutral"), strict=True)


def test_it_cross_validates_in_a_pipeline_with_any_two_labels(polar):
    texts, labels = polar
    steps = make_pipeline(FunctionTransformer(np.char.upper), SentimentClassifier(balanced=True))
    for scoring in ("accuracy", "roc_auc"):
        assert cross_val_score(steps, np.array(texts), np.where(labels, 7, 3), cv=2, scoring=scoring).min() > 0.95


def test_three_labels_survive_cloning_and_pickling(examples):
    fitted = clone(SentimentClassifier()).fit([e.text for e in examples], [e.label for e in examples])
    copy = pickle.loads(pickle.dumps(fitted))
    texts = ["my lamp is so awful and it", "my lamp is so boxed and it", "my lamp is so superb and it"]
    assert copy.predict(texts).tolist() == copy.classes_.tolist() == ["negative", "neutral", "positive"]
    assert copy.predict_proba(np.array(texts)[:, None]).tolist() == fitted.predict_proba(texts).tolist()
    assert copy.predict_proba(texts).sum(axis=1) == pytest.approx(1)
    assert copy.predict_proba([None, float("nan")]) == pytest.approx(1 / 3)
    assert copy.predict(["", None]).tolist() == ["neutral"] * 2
    assert copy.predict([]).shape == (0,)


@pytest.mark.parametrize(
    ("texts", "labels", "message"),
    [
        (["a"] * 30, [1] * 30, "two labels"),
        (["a"] * 30, [1, 2, 3] * 10, "two labels"),
        (["a", "b"], [0, 1], "at least 10"),
        ([""] * 30, [0, 1] * 15, "with words"),
        (["a"], [0, 1], "as many labels"),
        ("one text", [0], "sequence of texts"),
        ([1, 2], [0, 1], "found int"),
    ],
)
def test_bad_input_is_a_value_error(texts, labels, message):
    with pytest.raises(ValueError, match=message):
        SentimentClassifier().fit(texts, labels)


def test_it_must_be_fitted_first():
    with pytest.raises(NotFittedError):
        SentimentClassifier().predict(["fine"])
