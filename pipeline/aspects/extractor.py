"""The aspect method from end to end: reviews -> sentences, aspects and an overall label."""

import itertools
import zlib
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path
from typing import Any

from pipeline.aspects.english import is_english
from pipeline.aspects.model import BUNDLED, AspectModel
from pipeline.aspects.parsing import Sentence, load_parser, parse
from pipeline.aspects.passages import Passage, passages
from pipeline.aspects.phases import CLASSES
from pipeline.aspects.review import Review
from pipeline.aspects.terms import NamedAspects, plain_form
from pipeline.classifier.labels import NEGATIVE, POSITIVE
from pipeline.messages import Aspects, Mention, SentenceVerdict
from pipeline.settings import Settings

_STEP = 500  # sentences judged at once
_MIXED = 0.25  # a review is mixed if its weaker side is at least this share of its stronger


def opinion(values: Iterable[float]) -> Any:
    """The overall label for some scores, where praise is positive and blame negative."""
    praise = blame = 0.0
    for value in values:
        praise, blame = praise + max(value, 0), blame + max(-value, 0)
    if not praise and not blame:
        return "neutral"
    return (
        "mixed" if min(praise, blame) >= _MIXED * max(praise, blame) else "positive" if praise > blame else "negative"
    )


class AspectExtractor:
    def __init__(self, settings: Settings) -> None:
        self._named, self._category = NamedAspects(settings.aspect), settings.category
        self.names = self._named.names
        path = Path(settings.aspect_model) if settings.aspect_model else BUNDLED
        self._model = AspectModel.load(path)
        self.model_name = f"aspects-{zlib.crc32(path.read_bytes()):08x}"
        self._scorers = self._model.scorers()
        load_parser()

    def analyze(self, reviews: Sequence[Review]) -> list[Aspects]:
        results = [Aspects(1, review.id, "unknown", [], []) for review in reviews]
        readable = {
            n: r._replace(category=r.category or self._category)
            for n, r in enumerate(reviews)
            if is_english(r.text or "")
        }
        numbers = list(readable)
        sums: dict[int, dict[str, float]] = defaultdict(lambda: defaultdict(float))
        verdicts: dict[int, list[float]] = defaultdict(list)
        for step in _steps(parse(review.text or "" for review in readable.values())):
            owners = [numbers[place] for place, _ in step]
            made = passages(
                [(readable[owner], sentence) for owner, (_, sentence) in zip(owners, step, strict=True)], self._scorers
            )
            for owner, (verdict, value, mentions) in zip(owners, self._judge(made), strict=True):
                results[owner].sentences.append(verdict)
                results[owner].aspects += mentions
                verdicts[owner].append(value)
                for mention in mentions:
                    sums[owner][mention.aspect] += mention.score * (mention.label != "neutral")
        for owner, values in verdicts.items():  # sentences without an aspect count only if the review has none
            results[owner].label = opinion(sums[owner].values() or values)
        return results

    def _judge(self, made: list[Passage]) -> Iterator[tuple[SentenceVerdict, float, list[Mention]]]:
        named = [self._terms(passage, found) for passage, found in zip(made, self._model.find_terms(made), strict=True)]
        of_sentences, of_terms = self._model.judge(made, [list(own) for own in named], self._scorers.ngrams)
        remaining = iter(of_terms.tolist())
        for passage, own, chances in zip(made, named, of_sentences.tolist(), strict=True):
            sentence, text, mentions = passage.sentence, passage.review.text or "", []
            for term, name in own.items():
                start, end = sentence.starts[term.start], sentence.ends[term.stop - 1]
                said = text[start:end]
                mentions.append(Mention(said, name or plain_form(said), start, end, *_verdict(next(remaining))))
            label, score = _verdict(chances)
            mixed = {"positive", "negative"} <= {mention.label for mention in mentions}
            verdict = SentenceVerdict(sentence.starts[0], sentence.ends[-1], "mixed" if mixed else label)
            yield verdict, score * (label != "neutral"), mentions

    def _terms(self, passage: Passage, found: list[range]) -> dict[range, str | None]:
        """A passage's terms in order, with the user's name for each. A named term replaces a found one that it overlaps."""
        named = dict(self._named.find(passage.sentence))
        taken = {at for term in named for at in term}
        terms = [*named, *(term for term in found if taken.isdisjoint(term))]
        return {term: named.get(term) for term in sorted(terms, key=lambda term: term.start)}


def _verdict(chances: list[float]) -> tuple[Any, float]:
    return CLASSES[chances.index(max(chances))], round(chances[POSITIVE] - chances[NEGATIVE], 4)


def _steps(sentences: Iterable[tuple[int, Sentence]]) -> Iterator[list[tuple[int, Sentence]]]:
    """Group sentences into batches of whole reviews. A long review is always split at the same places, whatever its batch."""
    step: list[tuple[int, Sentence]] = []
    for _, own in itertools.groupby(sentences, lambda pair: pair[0]):
        while part := list(itertools.islice(own, _STEP)):
            if step and len(step) + len(part) > _STEP:
                yield step
                step = []
            step += part
    if step:
        yield step
