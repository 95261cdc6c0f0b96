"""Our own models on the corpora."""

import random
import tempfile
from pathlib import Path
from typing import Any

import numpy as np
from sklearn.model_selection import StratifiedKFold

from ops.corpora import FOLDER, rows
from pipeline.classifier.examples import LabelledText
from pipeline.classifier.ngram.training import train
from pipeline.columnar.spans import Spans
from pipeline.files.labelled import read_examples
from pipeline.files.reading import open_source
from pipeline.reports.evaluation import Evaluation, evaluate
from pipeline.reports.replay import score_labelled
from pipeline.settings import Settings


def bundled(corpus: str, **options: Any) -> Evaluation:
    settings = Settings(**options)
    source = open_source(FOLDER / corpus / "test.jsonl.gz", settings, labelled=True)
    return evaluate(score_labelled(source.batches, source.settings, lambda *_: None), settings)


def own(corpus: str, each: int | None = None) -> Evaluation:
    """A model trained on the corpus, or on `each` negative and as many positive rows of it."""
    examples = list(read_examples(FOLDER / corpus / "train.jsonl.gz"))
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, "own.safetensors")
        train(_sample(examples, each) if each else examples, corpus).model.save(path)
        return bundled(corpus, model=str(path))


def three_languages() -> float:
    """Accuracy alone by 10-fold cross-validation, on 100 + 100 Amazon reviews in each of three languages."""
    examples = []
    for language in ("en", "de", "fr"):
        examples += _sample([LabelledText(row["text"], row["label"]) for row in rows(f"amazon-{language}/train")], 100)
    truth, right = np.array([example.label == "negative" for example in examples]), 0
    for kept, held in StratifiedKFold(10, shuffle=True, random_state=0).split(truth, truth):
        model = train([examples[row] for row in kept], "amazon").model
        right += int(
            ((model.score(Spans.of([examples[row].text for row in held])).negative > 0.5) == truth[held]).sum()
        )
    return right / len(examples)


def _sample(examples: list[LabelledText], each: int) -> list[LabelledText]:
    sides = [[example for example in examples if example.label == label] for label in ("negative", "positive")]
    size = min(each, *map(len, sides))
    return [example for side in sides for example in random.Random(0).sample(side, size)]
