"""The figures of docs/aspects.md: `python -m ops.aspects.table`. The SemEval sets are trained on for these only."""

import resource
import time
from collections.abc import Iterator, Sequence

import numpy as np
from scipy import sparse
from sklearn.metrics import f1_score

from ops import corpora
from ops.aspects.sets import by_domain, scorers, whole
from pipeline.aspects.examples import TrainingExample
from pipeline.aspects.extractor import AspectExtractor
from pipeline.aspects.linear import FeatureMatrix, Linear, balanced
from pipeline.aspects.metrics import predictions
from pipeline.aspects.model import AspectModel
from pipeline.aspects.phases import ClueRows, Phases
from pipeline.aspects.review import Review
from pipeline.aspects.training import train, without_stars
from pipeline.classifier.labels import NEGATIVE, NEUTRAL, POSITIVE
from pipeline.settings import Settings

OTHER_SET = 0.4  # the weight of a set that other people labelled


def macro_f1(pairs: Sequence[tuple[int, int]]) -> str:
    return f"{100 * f1_score(*np.transpose(pairs), average='macro'):.1f}"


def left_out(name: str) -> Iterator[tuple[list[TrainingExample], list[TrainingExample]]]:
    for domain, test in by_domain(name).items():
        yield [example for other, own in by_domain(name).items() if other != domain for example in own], test


def sentence_model(examples: list[TrainingExample]) -> AspectModel:
    return train(examples, scorers(), tagger=AspectModel.load().tagger, by_opinion=True)


def plain(examples: list[TrainingExample]) -> list[TrainingExample]:
    return [without_stars(example) for example in examples]


def by_clues(rest: list[TrainingExample], test: list[TrainingExample]) -> dict[str, list[tuple[int, int]]]:
    """Each variant gives each lexicon word a value. Their sum is cut where the training part's macro-F1 is best."""
    examples = [example for example in plain(rest + test) if example.label >= 0]
    labels, passages = np.array([example.label for example in examples]), [example.passage for example in examples]
    tested = np.arange(len(examples)) >= sum(example.label >= 0 for example in rest)
    clues = ClueRows.of(passages, AspectModel.load().find_terms(passages))
    seen, ones = np.flatnonzero(~tested[clues.owners]), np.ones(len(examples))
    both = FeatureMatrix(sparse.csr_matrix(clues.neutrality.names + clues.polarity.names), clues.polarity.numbers)
    truth = labels[clues.owners][seen]
    one = Linear.fit(both.take(seen), truth, 3, 0.05, balanced(truth, np.ones(len(seen)))).predict(both)
    values = {
        "lexicon and rules alone": [clue.value for passage in passages for clue in passage.clues],
        "one phase": one[:, POSITIVE] - one[:, NEGATIVE],
        "two phases": Phases.fit(clues.take(seen), labels, ones).judge(clues).prod(axis=1),
    }
    pairs = {}
    for name, own in values.items():
        sums = np.bincount(clues.owners, own, len(examples))
        cuts = [np.select([sums > cut, sums < -cut], [POSITIVE, NEGATIVE], NEUTRAL) for cut in np.arange(0, 1, 0.05)]
        best = max(cuts, key=lambda called: f1_score(labels[~tested], called[~tested], average="macro"))
        pairs[name] = list(zip(labels[tested], best[tested], strict=True))
    return pairs


def speed() -> None:
    method, rows = AspectExtractor(Settings()), corpora.rows("cameras/test")[:400]
    method.analyze([Review("0", "It loads the kernels.")])
    began = time.process_time()
    count = sum(len(result.sentences) for result in method.analyze([Review(row["id"], row["text"]) for row in rows]))
    megabytes = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1024
    print(f"speed: {count / (time.process_time() - began):.0f} sentences a second, in {megabytes:.0f} MB", flush=True)


def main() -> None:
    speed()
    ngrams = scorers().ngrams
    for domain in ("laptops", "restaurants"):
        test = whole(f"semeval14-{domain}-test")
        for name, model in (
            ("own", train(whole(f"semeval14-{domain}-train"), scorers())),
            ("bundled", AspectModel.load()),
        ):
            found = predictions(model, test, ngrams).measures()
            print(
                f"SemEval-2014 {domain}, {name}: polarity {found['given_term_accuracy']:.1%}, terms {found['term_f1']:.1%}",
                flush=True,
            )
    model = sentence_model(whole("semeval16-laptops-train") + whole("rated-amazon", OTHER_SET))
    print(
        "semeval16-laptops-test:",
        macro_f1(predictions(model, whole("semeval16-laptops-test"), ngrams).sentences),
        flush=True,
    )
    for name, other in (("rated-amazon", "tackstrom"), ("tackstrom", "rated-amazon")):
        variants: dict[str, list[tuple[int, int]]] = {}
        for rest, test in left_out(name):
            model, found = sentence_model(rest + plain(whole(other, OTHER_SET))), by_clues(rest, test)
            found["whole method"] = predictions(model, plain(test), ngrams).sentences
            found["with stars"] = predictions(model, test, ngrams).sentences
            for variant, pairs in found.items():
                variants.setdefault(variant, []).extend(pairs)
        print(f"{name}:", {variant: macro_f1(pairs) for variant, pairs in variants.items()}, flush=True)


if __name__ == "__main__":
    main()
