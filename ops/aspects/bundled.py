"""The recipe of the bundled aspect model: `python -m ops.aspects.bundled`. It uses no SemEval set."""

import random

from ops.aspects import sets
from pipeline.aspects.examples import LabelledSentence, LabelledTerm, TrainingExample, training_examples
from pipeline.aspects.model import BUNDLED, AspectModel
from pipeline.aspects.phases import CLASSES
from pipeline.aspects.terms import find_terms
from pipeline.aspects.training import THRESHOLD, train, train_tagger
from pipeline.classifier.labels import NEGATIVE, POSITIVE
from pipeline.system.terminal import say

JOINED = 1200


def joined(marked: list[TrainingExample]) -> list[TrainingExample]:
    """Pairs of short sentences of opposite polarity, made one. They teach that each term goes by its own clause."""
    chance = random.Random(0)
    short = [
        example for example in marked if len(example.polarities) == 1 and len(example.passage.sentence.words) <= 12
    ]
    sides = [[example for example in short if example.polarities == [side]] for side in (POSITIVE, NEGATIVE)]
    rows = []
    for _ in range(JOINED):
        text, terms = "", []
        for example, joint in zip(
            map(chance.choice, chance.sample(sides, 2)),
            (chance.choice([" but ", ", but ", ", and ", ", "]), "."),
            strict=True,
        ):
            sentence, (term,) = example.passage.sentence, example.terms
            shift = len(text) - sentence.starts[0]
            terms.append(
                LabelledTerm(
                    sentence.starts[term[0]] + shift, sentence.ends[term[-1]] + shift, CLASSES[example.polarities[0]]
                )
            )
            text += sentence.text.rstrip(" .!") + joint
        rows.append(LabelledSentence(text, None, terms))
    return training_examples(rows, sets.scorers())


def build() -> AspectModel:
    marked = sets.whole("ding") + [example._replace(label=-1) for example in sets.whole("hu-liu")]
    tagger = train_tagger([example for example in marked if example.terms])
    # The sets that mark terms mark no neutral ones. Those come from the terms found in sentences of one clause.
    rated = sets.whole("rated-amazon") + sets.whole("tackstrom")
    found = find_terms([example.passage for example in rated], tagger, THRESHOLD, True)
    rated = [
        example._replace(terms=terms, polarities=[example.label] * len(terms))
        if len(example.passage.clauses) == 1
        else example
        for example, terms in zip(rated, found, strict=True)
    ]
    return train(marked + rated + joined(marked), sets.scorers(), tagger=tagger, by_opinion=True, progress=say)


if __name__ == "__main__":
    build().save(BUNDLED)
