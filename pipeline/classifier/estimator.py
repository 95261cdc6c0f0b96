"""The classifier as a scikit-learn estimator."""

from collections.abc import Iterable
from typing import Any, Self, get_args

import numpy as np
from numpy.typing import NDArray
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.utils.validation import check_is_fitted

from pipeline.classifier.examples import LabelledText, TrueLabel
from pipeline.classifier.labels import NEGATIVE, POSITIVE, labels_of
from pipeline.classifier.ngram.training import train
from pipeline.classifier.ngram.training_set import MIN_EXAMPLES
from pipeline.columnar.spans import Spans
from pipeline.errors import InputError

_THREE: tuple[TrueLabel, ...] = get_args(TrueLabel)
_TWO: tuple[TrueLabel, ...] = ("negative", "positive")


class SentimentClassifier(ClassifierMixin, BaseEstimator):  # type: ignore[misc]
    """Learns from texts with any two labels, or with `negative`, `neutral` and `positive`.

    `balanced` weighs the labels equally. After `fit`, `model_.save(path)` writes a model file, in which the first of
    two `classes_` is the negative one. Bad input raises ValueError, as scikit-learn expects.
    """

    def __init__(self, *, balanced: bool = False) -> None:
        self.balanced = balanced

    def fit(self, X: Iterable[str | None], y: Any) -> Self:
        texts, labels = _texts(X), np.asarray(y)
        if labels.shape != (len(texts),):
            raise ValueError(f"{len(texts)} texts need as many labels, not an array of shape {labels.shape}")
        classes, indices, counts = np.unique(labels, return_inverse=True, return_counts=True)
        if len(classes) != 2 and tuple(classes) != _THREE:
            raise ValueError(f"expected two labels, or negative, neutral and positive; found {classes[:5].tolist()}")
        if counts.min() < MIN_EXAMPLES:
            raise ValueError(f"each label needs at least {MIN_EXAMPLES} texts; the rarest has {counts.min()}")
        names = _TWO if len(classes) == 2 else _THREE
        examples = [LabelledText(text, names[index]) for text, index in zip(texts, indices, strict=True)]
        try:
            self.model_ = train(examples, "estimator", balanced=self.balanced).model
        except InputError as error:
            raise ValueError(str(error)) from None
        self.classes_ = classes
        return self

    def predict_proba(self, X: Iterable[str | None]) -> NDArray[np.float64]:
        """A column for each of `classes_`. A text that the model cannot read gets the same value in each."""
        check_is_fitted(self)
        scores = self.model_.score(Spans.of(_texts(X)))
        negative, neutral = scores.negative.astype(np.float64), scores.neutral.astype(np.float64)
        if len(self.classes_) == 2:
            return np.column_stack([negative, 1 - negative])
        shares = np.column_stack([(1 - neutral) * negative, neutral, (1 - neutral) * (1 - negative)])
        shares[~scores.known] = 1 / 3
        return shares

    def predict(self, X: Iterable[str | None]) -> NDArray[Any]:
        """The label that `Analyzer` gives as `raw_label`.

        In place of `unknown` it gives `neutral` or, with two classes, the second: a blank text is never negative.
        """
        check_is_fitted(self)
        labels = labels_of(*self.model_.score(Spans.of(_texts(X))))
        return np.asarray(self.classes_[np.select([labels == NEGATIVE, labels == POSITIVE], [0, -1], 1)])

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.string, tags.input_tags.two_d_array = True, False
        return tags


def _texts(rows: Iterable[str | None]) -> list[str]:
    """A sequence or single column of texts as a list, with None and NaN as blanks."""
    column = np.asarray(rows if isinstance(rows, str | bytes) or hasattr(rows, "shape") else list(rows), object)
    if column.ndim == 0 or column.shape[1:] not in ((), (1,)):
        raise ValueError("expected a sequence of texts, or a single column of them")
    texts = ["" if item is None or (isinstance(item, float) and np.isnan(item)) else item for item in column.ravel()]
    for text in texts:
        if not isinstance(text, str):
            raise ValueError(f"expected texts, and found {type(text).__name__}")
    return [text.encode(errors="replace").decode() for text in texts]
