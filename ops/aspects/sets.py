"""The sentence sets as lessons. No bundled sentiment model has learnt from them, so its scores do not flatter it."""

import functools

import msgspec

from ops import corpora
from pipeline.aspects.examples import LabelledSentence, TrainingExample, training_examples
from pipeline.aspects.passages import Scorers

scorers = functools.cache(Scorers.load)


@functools.cache
def by_domain(name: str) -> dict[str, list[TrainingExample]]:
    """Only `hu-liu`, `ding` and SemEval-2014 mark terms, and their `neutral` sentences are merely unmarked."""
    rows, with_terms = corpora.rows(f"sentences/{name}"), name in ("hu-liu", "ding") or name.startswith("semeval14")
    domains: dict[str, list[LabelledSentence]] = {}
    for row in rows:
        label = None if name in ("hu-liu", "ding") and row["label"] == "neutral" else row["label"]
        category = row["domain"] if name == "tackstrom" else None
        changed = {"label": label, "aspects": row["aspects"] if with_terms else None, "category": category}
        domains.setdefault(row["domain"], []).append(msgspec.convert(row | changed, LabelledSentence))
    return {domain: training_examples(own, scorers()) for domain, own in domains.items()}


def whole(name: str, weight: float = 1.0) -> list[TrainingExample]:
    return [example._replace(weight=weight) for own in by_domain(name).values() for example in own]
