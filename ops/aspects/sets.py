"""The sentence sets as lessons, and an n-gram model that has seen none of them."""

import functools
import tomllib

import msgspec
import platformdirs

from ops import bundled_model, corpora
from pipeline.aspects.labelled import Lesson, MarkedSentence, lessons
from pipeline.classifier.model import Model


@functools.cache
def unseen_ngrams() -> Model:
    """The bundled n-gram model has learnt three of the sets, so its scores on them would flatter it."""
    path = (
        platformdirs.user_cache_path("moodvane", ensure_exists=True)
        / f"{Model.load().name}-without-sentences.safetensors"
    )
    if not path.exists():
        seen = bundled_model.SENTENCES + bundled_model.POLAR_SENTENCES
        sets = {name: examples for name, examples in bundled_model.corpora(corpora.FOLDER).items() if name not in seen}
        languages = tomllib.loads(bundled_model.PHRASES.read_text("utf-8"))
        bundled_model.build(sets, languages, bundled_model.opinion_words(corpora.FOLDER.parent / "lexicons")).save(path)
    return Model.load(path)


@functools.cache
def by_domain(name: str) -> dict[str, list[Lesson]]:
    """Only `hu-liu`, `ding` and SemEval-2014 mark terms, and their `neutral` sentences are merely unmarked."""
    rows, with_terms = corpora.rows(f"sentences/{name}"), name in ("hu-liu", "ding") or name.startswith("semeval14")
    domains: dict[str, list[MarkedSentence]] = {}
    for row in rows:
        label = None if name in ("hu-liu", "ding") and row["label"] == "neutral" else row["label"]
        category = row["domain"] if name == "tackstrom" else None
        changed = {"label": label, "aspects": row["aspects"] if with_terms else None, "category": category}
        domains.setdefault(row["domain"], []).append(msgspec.convert(row | changed, MarkedSentence))
    return {domain: lessons(own, unseen_ngrams()) for domain, own in domains.items()}


def whole(name: str, weight: float = 1.0) -> list[Lesson]:
    return [lesson._replace(weight=weight) for own in by_domain(name).values() for lesson in own]
