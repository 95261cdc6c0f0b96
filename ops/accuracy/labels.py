"""How right the bundled models' labels are, from the text alone: the tables of docs/labels.md. `python -m ops.accuracy.labels`."""

import functools
import random
import statistics
from collections.abc import Callable, Sequence

import numpy as np
from sklearn.metrics import f1_score, recall_score

from ops import corpora
from ops.accuracy.pages import DOCS, rewrite, table
from ops.models import data, variation
from pipeline.classifier.examples import LabelledText
from pipeline.classifier.labels import LABELS, labels_of
from pipeline.classifier.loading import load_model
from pipeline.classifier.model import FAST, GENERAL
from pipeline.columnar.spans import Spans
from pipeline.job.stages import cores

UMSAB = [f"umsab-{language}" for language in ("ar", "de", "en", "es", "fr", "hi", "it", "pt")]
AMAZON = [f"amazon-{language}" for language in ("en", "de", "fr", "ja")]
FOREIGN = ("afrisenti-amh", "afrisenti-hau", "afrisenti-yor")
MAX_REVIEWS, FILLS = 4000, 20

Measure = Callable[[str], float]  # of the model of that name, as a share


@functools.cache
def tested(name: str) -> tuple[LabelledText, ...]:
    return tuple(data.labelled(name, "test"))


@functools.cache
def called(model: str, examples: tuple[LabelledText, ...], two_classes: bool = False) -> list[str]:
    scores = load_model(model, cores()).score(Spans.of([example.text for example in examples]))
    if two_classes:
        scores = scores._replace(neutral=np.zeros_like(scores.neutral), known=np.ones_like(scores.known))
    return [LABELS[label] for label in labels_of(*scores)]


def macro(score: Callable[..., float], examples: Sequence[LabelledText], model: str) -> float:
    """A mean over the classes that the examples have. `unknown`, and `neutral` on an opinion, are misses."""
    truth = [example.label for example in examples]
    return score(truth, called(model, tuple(examples)), labels=sorted({*truth}), average="macro")


def share_called(
    labels: Sequence[str], examples: Sequence[LabelledText], model: str, two_classes: bool = False
) -> float:
    return float(np.mean(np.array(called(model, tuple(examples), two_classes)) == labels))


def polar_accuracy(name: str, model: str) -> float:
    examples = random.Random(0).sample(tested(name), min(MAX_REVIEWS, len(tested(name))))
    return share_called([example.label for example in examples], examples, model, two_classes=True)


def changed_by_swaps(model: str) -> float:
    """Of the fills of templates that training never saw, the share whose label is not their template's commonest."""
    rng = random.Random(0)
    fills = [variation.filled(*template, rng) for template in variation.templates(tested=True) for _ in range(FILLS)]
    labels = np.reshape(called(model, tuple(fills)), (-1, FILLS))
    return float(np.mean([own != statistics.mode(own) for own in labels]))


def mean_over(names: Sequence[str], measure: Callable[[str, str], float]) -> Measure:
    return lambda model: statistics.mean(measure(name, model) for name in names)


def sections() -> dict[str, dict[str, Measure]]:
    def recall(name: str, model: str) -> float:
        return macro(recall_score, tested(name), model)

    def unknown(name: str, model: str) -> float:
        return share_called(["unknown"], tested(name), model)

    laptops = [row for row in corpora.rows("sentences/semeval16-laptops-test") if row["label"] in data.LABELS]
    written = data.written(behavioural=True)
    groups = {kind: [row for row in written if row.kind == kind] for kind in sorted({row.kind for row in written})}
    groups |= {"all in English": [r for r in written if r.language == "en"]}
    groups |= {"all in other languages": [r for r in written if r.language != "en"]}
    return {
        "Corpora whose training files the models learnt from": {
            **{
                f"`{n}`, macro recall": mean_over([n], recall)
                for n in ("tweeteval", "dynasent", "goemotions", "github")
            },
            "`umsab-*`, mean macro-F1 of 8 languages": mean_over(UMSAB, lambda n, m: macro(f1_score, tested(n), m)),
            "`android-apps`, macro recall": mean_over(["android-apps"], recall),
            "`imdb`, negative against positive": mean_over(["imdb"], polar_accuracy),
            "`amazon-*`, the same, mean of 4 languages": mean_over(AMAZON, polar_accuracy),
            "`csfd`, the same": mean_over(["csfd"], polar_accuracy),
        },
        "Corpora left out of training: macro recall": {
            **{f"`{name}`": mean_over([name], recall) for name in data.LEFT_OUT},
            "`semeval16-laptops`": functools.partial(
                macro, recall_score, [LabelledText(r["text"], r["label"]) for r in laptops]
            ),
        },
        "Model-labelled comments that were set aside: accuracy": {
            f"{kind} ({len(own):,})": functools.partial(
                share_called, [row.label for row in own], [LabelledText(row.text, row.label) for row in own]
            )
            for kind, own in groups.items()
        },
        "Names and languages": {
            "labels that a name, place or identity word changes": changed_by_swaps,
            **{f"`{name}`, outside the list: `unknown`": mean_over([name], unknown) for name in FOREIGN},
            "`umsab-*`, inside the list: `unknown`": mean_over(UMSAB, unknown),
        },
    }


def main() -> None:
    tables = []
    for title, measures in sections().items():
        rows = [
            [name, *(f"{100 * measure(model):.1f}" for model in (GENERAL, FAST))] for name, measure in measures.items()
        ]
        tables.append(table(title, ["%", f"`{GENERAL}`", f"`{FAST}`"], rows))
        print(tables[-1], flush=True)
    names = f"The models are `{load_model(GENERAL, cores()).name}` and `{load_model(FAST).name}`.\n"
    rewrite(DOCS / "labels.md", "\n".join([*tables, names]))


if __name__ == "__main__":
    main()
