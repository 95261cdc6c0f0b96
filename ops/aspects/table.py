"""The figures of docs/aspects.md: `python -m ops.aspects.table`. The SemEval sets are trained on for these only."""

import resource
import time
from collections.abc import Iterator, Sequence

import numpy as np
from scipy import sparse
from sklearn.metrics import f1_score

from ops import corpora
from ops.aspects.sets import by_domain, scorers, whole
from pipeline.aspects.labelled import Lesson
from pipeline.aspects.linear import Linear, Rows, balanced
from pipeline.aspects.measures import calls
from pipeline.aspects.method import Method
from pipeline.aspects.model import AspectModel
from pipeline.aspects.phases import NEGATIVE, NEUTRAL, POSITIVE, ClueRows, Phases
from pipeline.aspects.review import Review
from pipeline.aspects.training import train, without_stars
from pipeline.settings import Settings

OTHER_SET = 0.4  # the weight of a set that other people labelled


def macro_f1(pairs: Sequence[tuple[int, int]]) -> str:
    return f"{100 * f1_score(*np.transpose(pairs), average='macro'):.1f}"


def left_out(name: str) -> Iterator[tuple[list[Lesson], list[Lesson]]]:
    for domain, test in by_domain(name).items():
        yield [lesson for other, own in by_domain(name).items() if other != domain for lesson in own], test


def sentence_model(lessons: list[Lesson]) -> AspectModel:
    return train(lessons, scorers(), tagger=AspectModel.load().tagger, by_opinion=True)


def plain(lessons: list[Lesson]) -> list[Lesson]:
    return [without_stars(lesson) for lesson in lessons]


def by_clues(rest: list[Lesson], test: list[Lesson]) -> dict[str, list[tuple[int, int]]]:
    """Each variant gives each lexicon word a value. Their sum is cut where the training part's macro-F1 is best."""
    lessons = [lesson for lesson in plain(rest + test) if lesson.label >= 0]
    labels, passages = np.array([lesson.label for lesson in lessons]), [lesson.passage for lesson in lessons]
    tested = np.arange(len(lessons)) >= sum(lesson.label >= 0 for lesson in rest)
    clues = ClueRows.of(passages, AspectModel.load().find_terms(passages))
    seen, ones = np.flatnonzero(~tested[clues.owners]), np.ones(len(lessons))
    both = Rows(sparse.csr_matrix(clues.neutrality.names + clues.polarity.names), clues.polarity.numbers)
    truth = labels[clues.owners][seen]
    one = Linear.fit(both.take(seen), truth, 3, 0.05, balanced(truth, np.ones(len(seen)))).predict(both)
    values = {
        "lexicon and rules alone": [clue.value for passage in passages for clue in passage.clues],
        "one phase": one[:, POSITIVE] - one[:, NEGATIVE],
        "two phases": Phases.fit(clues.take(seen), labels, ones).judge(clues).prod(axis=1),
    }
    pairs = {}
    for name, own in values.items():
        sums = np.bincount(clues.owners, own, len(lessons))
        cuts = [np.select([sums > cut, sums < -cut], [POSITIVE, NEGATIVE], NEUTRAL) for cut in np.arange(0, 1, 0.05)]
        best = max(cuts, key=lambda called: f1_score(labels[~tested], called[~tested], average="macro"))
        pairs[name] = list(zip(labels[tested], best[tested], strict=True))
    return pairs


def speed() -> None:
    method, rows = Method(Settings()), corpora.rows("cameras/test")[:400]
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
            found = calls(model, test, ngrams).measures()
            print(
                f"SemEval-2014 {domain}, {name}: polarity {found['given_term_accuracy']:.1%}, terms {found['term_f1']:.1%}",
                flush=True,
            )
    model = sentence_model(whole("semeval16-laptops-train") + whole("rated-amazon", OTHER_SET))
    print(
        "semeval16-laptops-test:", macro_f1(calls(model, whole("semeval16-laptops-test"), ngrams).sentences), flush=True
    )
    for name, other in (("rated-amazon", "tackstrom"), ("tackstrom", "rated-amazon")):
        variants: dict[str, list[tuple[int, int]]] = {}
        for rest, test in left_out(name):
            model, found = sentence_model(rest + plain(whole(other, OTHER_SET))), by_clues(rest, test)
            found["whole method"] = calls(model, plain(test), ngrams).sentences
            found["with stars"] = calls(model, test, ngrams).sentences
            for variant, pairs in found.items():
                variants.setdefault(variant, []).extend(pairs)
        print(f"{name}:", {variant: macro_f1(pairs) for variant, pairs in variants.items()}, flush=True)


if __name__ == "__main__":
    main()
