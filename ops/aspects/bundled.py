"""The recipe of the bundled aspect model: `python -m ops.aspects.bundled`. It uses no SemEval set."""

import random

from ops.aspects import sets
from pipeline.aspects.labelled import Lesson, MarkedSentence, MarkedTerm, lessons
from pipeline.aspects.model import BUNDLED, AspectModel
from pipeline.aspects.phases import CLASSES, NEGATIVE, POSITIVE
from pipeline.aspects.terms import find_terms
from pipeline.aspects.training import THRESHOLD, train, train_tagger
from pipeline.cli.terminal import say

JOINED = 1200


def joined(marked: list[Lesson]) -> list[Lesson]:
    """Pairs of short sentences of opposite polarity, made one. They teach that each term goes by its own clause."""
    chance = random.Random(0)
    short = [lesson for lesson in marked if len(lesson.polarities) == 1 and len(lesson.passage.sentence.words) <= 12]
    sides = [[lesson for lesson in short if lesson.polarities == [side]] for side in (POSITIVE, NEGATIVE)]
    rows = []
    for _ in range(JOINED):
        text, terms = "", []
        for lesson, joint in zip(
            map(chance.choice, chance.sample(sides, 2)),
            (chance.choice([" but ", ", but ", ", and ", ", "]), "."),
            strict=True,
        ):
            sentence, (term,) = lesson.passage.sentence, lesson.terms
            shift = len(text) - sentence.starts[0]
            terms.append(
                MarkedTerm(
                    sentence.starts[term[0]] + shift, sentence.ends[term[-1]] + shift, CLASSES[lesson.polarities[0]]
                )
            )
            text += sentence.text.rstrip(" .!") + joint
        rows.append(MarkedSentence(text, None, terms))
    return lessons(rows, sets.scorers())


def build() -> AspectModel:
    marked = sets.whole("ding") + [lesson._replace(label=-1) for lesson in sets.whole("hu-liu")]
    tagger = train_tagger([lesson for lesson in marked if lesson.terms])
    # The sets that mark terms mark no neutral ones. Those come from the terms found in sentences of one clause.
    rated = sets.whole("rated-amazon") + sets.whole("tackstrom")
    found = find_terms([lesson.passage for lesson in rated], tagger, THRESHOLD, True)
    rated = [
        lesson._replace(terms=terms, polarities=[lesson.label] * len(terms))
        if len(lesson.passage.clauses) == 1
        else lesson
        for lesson, terms in zip(rated, found, strict=True)
    ]
    return train(marked + rated + joined(marked), sets.scorers(), tagger=tagger, by_opinion=True, progress=say)


if __name__ == "__main__":
    build().save(BUNDLED)
