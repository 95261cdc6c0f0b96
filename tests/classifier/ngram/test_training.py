import random

import pytest

from pipeline.classifier.examples import LabelledText
from pipeline.classifier.ngram.training import train
from pipeline.columnar.spans import Spans
from pipeline.errors import InputError

PROBES = Spans.of(["my lamp is so awful and it", "my lamp is so superb and it", "my lamp is so boxed and it"])


def test_three_labels_give_two_heads(examples):
    trained = train(examples, "toy")
    scores = trained.model.score(PROBES)
    assert scores.negative[0] > 0.8 > 0.2 > scores.negative[1]
    assert (scores.neutral > 0.5).tolist() == [False, False, True]
    assert trained.held_out == 200
    assert trained.accuracy > 0.95


def test_too_few_neutrals_give_no_neutral_head(examples):
    polar = [example for example in examples if example.label != "neutral"]
    assert not train([*polar, LabelledText("boxed", "neutral")], "toy").model.score(PROBES).neutral.any()


def test_confidence_matches_the_noise_in_the_labels():
    rng = random.Random(1)
    texts = [(f"{word} {rng.getrandbits(32)}", share) for word, share in [("up", 0.2), ("down", 0.7)] * 1000]
    noisy = [LabelledText(text, "negative" if rng.random() < share else "positive") for text, share in texts]
    scores = train(noisy, "toy").model.score(Spans.of(["up 1", "down 2"]))
    assert scores.negative.tolist() == pytest.approx([0.2, 0.7], abs=0.06)


def test_hints_teach_words_that_no_example_has(examples):
    hints = [LabelledText("ghastly", "negative"), LabelledText("splendid", "positive")] * 5
    negative = train(examples, "toy", hints=hints).model.score(Spans.of(["ghastly", "splendid"])).negative
    assert negative[0] > 0.5 > negative[1]


def test_a_single_thread_can_be_learnt_from(examples):
    assert train([example._replace(thread="one") for example in examples], "toy").accuracy > 0.95


@pytest.mark.parametrize(
    "few",
    [
        [],
        [LabelledText("good", "positive")] * 50,
        [LabelledText("good", "positive"), LabelledText(" ", "negative")] * 50,
    ],
)
def test_too_few_examples_are_refused(few):
    with pytest.raises(InputError, match="at least 10 negative and 10 positive"):
        train(few, "toy")


def test_a_lexicon_word_learns_from_its_fellows(examples):
    lexicon = dict.fromkeys(["awful", "broken", "ghastly"], "negative")
    lexicon |= dict.fromkeys(["lovely", "solid", "splendid"], "positive")
    model = train(examples, "toy", lexicon=lexicon).model
    negative = model.score(Spans.of(["the lamp is ghastly", "the lamp is splendid"])).negative
    assert negative[0] > 0.5 > negative[1]


def test_balancing_undoes_the_share_of_labels():
    rng = random.Random(2)
    texts = [(f"{word} {rng.getrandbits(32)}", share) for word, share in [("up", 0.05), ("down", 0.35)] * 1000]
    skewed = [LabelledText(text, "negative" if rng.random() < share else "positive") for text, share in texts]
    plain, even = (train(skewed, "toy", balanced=way).model.score(Spans.of(["down 1"])) for way in (False, True))
    assert [plain.negative[0], even.negative[0]] == pytest.approx([0.35, 0.68], abs=0.06)
