"""What teaching gains on corpora that no bundled model saw: `python -m ops.accuracy.teaching`. It rewrites docs/teaching.md."""

import random

import numpy as np
from sklearn.metrics import f1_score

from ops.accuracy.pages import DOCS, rewrite, table
from ops.models import data
from pipeline.classifier.examples import LabelledText
from pipeline.classifier.labels import LABELS, labels_of
from pipeline.classifier.loading import load_model
from pipeline.classifier.model import Model, Scores
from pipeline.classifier.ngram.training import train
from pipeline.classifier.teaching.lesson import teach
from pipeline.columnar.spans import Spans

CORPORA = [name for name in data.LEFT_OUT if name != "mallcz"]  # its neutral means lukewarm
MAX_TESTED = 1000


class Remembering(Model):
    """A model that scores each text only once."""

    def __init__(self, model: Model) -> None:
        self._model, self._seen, self.name, self.ngrams = model, {}, model.name, getattr(model, "ngrams", model)

    def score_clean(self, texts):
        return self.score_and_embed(texts)[0]

    def score_and_embed(self, texts):
        if new := [text for text in dict.fromkeys(texts.items()) if text not in self._seen]:
            scores, embeddings = self._model.score_and_embed(Spans.of(new))
            padded = np.zeros((len(new), embeddings.shape[1]), np.float32)
            padded[scores.known] = embeddings
            self._seen |= dict(zip(new, zip(*scores, padded, strict=True), strict=True))
        *scores, embeddings = map(np.array, zip(*map(self._seen.get, texts.items()), strict=True))
        return Scores(*scores), embeddings[scores[2]]


def predicted(model: Model, examples: list[LabelledText]) -> list[str]:
    return [LABELS[label] for label in labels_of(*model.score(Spans.of([example.text for example in examples])))]


def macro_f1(model: Model, examples: list[LabelledText]) -> float:
    truth = [example.label for example in examples]
    return 100 * f1_score(truth, predicted(model, examples), labels=sorted(set(truth)), average="macro")


def measured(base: Model, corpus: str) -> list[float]:
    rows, test = (data.labelled(corpus, part) for part in ("train", "test"))
    rows, test = (random.Random(1).sample(own, min(size, len(own))) for own, size in ((rows, 2000), (test, MAX_TESTED)))
    mistakes = [row for row, label in zip(rows, predicted(base, rows), strict=True) if label != row.label]
    taught = [teach(base, own, "taught").model for own in (rows[:300], rows, mistakes[:200])]
    return [macro_f1(model, test) for model in (base, *taught, train(rows, "scratch").model)]


if __name__ == "__main__":
    lines = []
    for name in ("general", "fast"):
        base = Remembering(load_model(name))
        figures = {f"`{corpus}`": measured(base, corpus) for corpus in CORPORA}
        figures = (figures if name == "general" else {}) | {"mean": np.mean([*figures.values()], axis=0)}
        lines += [[f"`{name}`", corpus, *(f"{figure:.1f}" for figure in own)] for corpus, own in figures.items()]
    headings = ["base", "corpus", "untaught", "300 labels", "2,000", "200 mistakes", "2,000, from scratch"]
    rewrite(DOCS / "teaching.md", table("Macro-F1", headings, lines))
