import json

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from pipeline.aspects.clues import find_clues
from pipeline.aspects.extractor import AspectExtractor
from pipeline.aspects.features import sentence_features
from pipeline.aspects.lexicon import polarity_of, prior
from pipeline.aspects.model import BUNDLED, AspectModel
from pipeline.aspects.parsing import MAX_PIECE, parse
from pipeline.aspects.passages import Scorers, passages
from pipeline.aspects.review import Review
from pipeline.aspects.shifters import SHIFTERS
from pipeline.classifier.ngram.model import NgramModel
from pipeline.errors import ModelError
from pipeline.settings import Settings
from tests.support import moodvane, seeded, write_lines


@pytest.fixture(scope="module")
def analyze():
    method = AspectExtractor(Settings(aspect=("power=battery life,charge", "wifi=wi-fi")))
    return lambda *texts: method.analyze([Review(str(number), text) for number, text in enumerate(texts)])


def clues(text):
    ((_, sentence),) = parse([text])
    return {sentence.lower[clue.at]: clue for clue in find_clues(sentence)}


def features(text):
    ((_, sentence),) = parse([text])
    return sentence_features(passages([(Review("1", text, 4, "Cameras"), sentence)], Scorers.load("fast"))[0], [])


def test_prior_polarity():
    assert [polarity_of(*scores) for scores in ((0.5, 0.125), (0.125, 0.5), (0.25, 0.125))] == [
        "positive",
        "negative",
        "neutral",
    ]
    assert [prior(word, "ADJ").polarity for word in ("funny", "slow", "fast")] == ["both", "negative", "positive"]
    assert [SHIFTERS[word][0] for word in ("very", "barely", "not", "nothing")] == [2, 0.5, -1, -1.5]


def test_negation_in_full_weak_and_in_the_subject():
    full, weak = clues("It is not great.")["great"], clues("It is not very great.")["great"]
    assert (full.negation, weak.negation) == ("full", "weak")
    assert full.value < weak.value < 0
    assert clues("Nobody says it is good.")["good"].negation == "subject"
    assert clues("It is very good.")["good"].value == 2


def test_but_voids_what_came_before_and_not_only_but_also_does_not():
    assert [clue.voided for clue in clues("It is beautiful but slow.").values()] == [True, False]
    added = clues("It is not only beautiful but also fast.")
    assert added["beautiful"].value == added["fast"].value == 1


def test_numbers_with_units_emoticons_stars_and_category_are_features():
    assert {"number with unit", "emoticon=positive", "stars=4", "category=cameras"} <= set(features("It has 23MP :)"))
    assert "number with unit" not in features("I bought 23 of them")


@pytest.mark.parametrize(
    ("text", "label", "aspects"),
    [
        ("The zoom is superb but the menu is confusing", "mixed", {"zoom": "positive", "menu": "negative"}),
        ("Great food, terrible service.", "mixed", {"food": "positive", "service": "negative"}),
        ("Nobody says the screen is good.", "negative", {"screen": "negative"}),
        ("The screen isn’t very great.", "negative", {"screen": "negative"}),
        ("The lenses are not only sharp but also beautiful.", "positive", {"lens": "positive"}),
        ("The Battery Life is awful. The Wi-Fi is unreliable.", "negative", {"power": "negative", "wifi": "negative"}),
        ("I hate it.", "negative", {}),
        ("I hate it. The zoom is excellent.", "positive", {"zoom": "positive"}),
    ],
)
def test_each_aspect_goes_by_its_own_clause_and_the_sums_give_the_opinion(analyze, text, label, aspects):
    (result,) = analyze(text)
    assert (result.label, {mention.aspect: mention.label for mention in result.aspects}) == (label, aspects)


@pytest.mark.parametrize(
    "text", [None, " ", "Das Display ist super", "La comida es muy buena", "この電池は弱い", "Très bon écran", "😍"]
)
def test_other_text_is_unknown(analyze, text):
    (result,) = analyze(text)
    assert (result.label, result.sentences, result.aspects) == ("unknown", [], [])


def test_offsets_of_a_repeated_word_and_after_emoji(analyze):
    text = "😍👨‍👩‍👧 The screen is great.<br />Now the screen is awful."
    (result,) = analyze(text)
    assert [(m.start, m.label) for m in result.aspects] == [
        (text.index("screen"), "positive"),
        (text.rindex("screen"), "negative"),
    ]
    assert text[result.sentences[-1].start : result.sentences[-1].end] == "Now the screen is awful."


def test_a_400_kb_text_without_a_full_stop(analyze):
    text = "the performance is wonderful and the documentation is disappointing " * 6000
    (result,) = analyze(text)
    assert len(result.aspects) > 10_000
    assert all(text[mention.start : mention.end] == mention.term for mention in result.aspects)
    assert max(sentence.end - sentence.start for sentence in result.sentences) <= MAX_PIECE


pieces = [
    "The ",
    "charge ",
    "screen",
    " is ",
    "great",
    "not ",
    " but ",
    ". ",
    "\n",
    "😍",
    "\0",
    "’s ",
    "<br>",
    "  ",
    "(",
    "-",
]


@settings(seeded, max_examples=60)
@given(st.lists(st.lists(st.sampled_from(pieces), max_size=25).map("".join), min_size=1, max_size=3))
def test_offsets_are_exact_and_neighbours_change_no_label(analyze, texts):
    for text, result in zip(texts, analyze(*texts), strict=True):
        bounds = [bound for sentence in result.sentences for bound in (sentence.start, sentence.end)]
        assert bounds == sorted(bounds)
        assert all(text[mention.start : mention.end] == mention.term for mention in result.aspects)
        assert analyze(text)[0].label == result.label


def test_the_two_kinds_of_model_are_told_apart():
    with pytest.raises(ModelError, match="kind 'aspect'"):
        NgramModel.load(BUNDLED)
    assert AspectModel.load().by_opinion


def test_an_aspect_model_is_trained_and_evaluated(tmp_path):
    words = {
        "positive": ["great", "superb", "lovely"],
        "negative": ["awful", "poor", "terrible"],
        "neutral": ["here", "grey"],
    }
    rows = [
        {
            "text": f"The {noun} {verb} {word}.",
            "label": label,
            "aspects": [{"start": 4, "end": 4 + len(noun), "polarity": label}],
        }
        for noun in ("soup", "room", "bed", "pool", "view", "bread", "lobby", "wine", "bar")
        for verb in ("is", "was", "seems")
        for label, own in words.items()
        for word in own
    ]
    file, model = write_lines(tmp_path / "in.jsonl", rows), tmp_path / "hotel.safetensors"
    assert moodvane("train", file, "--aspects", "-o", model).returncode == 0
    measures = json.loads(moodvane("evaluate", file, "--aspects", "--aspect-model", model).stdout)
    assert measures["sentences"] == measures["terms"] == len(rows)
    assert min(measures["sentence_macro_f1"], measures["given_term_accuracy"], measures["term_f1"]) > 0.9
