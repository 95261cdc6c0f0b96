"""Kinds of comment that sentiment tools often get wrong. None of these texts is in the recipe."""

import pytest

from pipeline.spans import Spans

PLAIN = (
    "The box was sent on a Tuesday and came to the office in the afternoon. It holds a stand, a cord and a leaflet. "
    "I put it on the desk next to the window and read the first page. The leaflet lists the parts by number. "
    "There is a switch on the back and a dial on the side. My neighbour has the same model in grey. "
)
CASES = [
    ("New update ❤\ufe0f", "positive"),
    ("New update ❤", "positive"),
    ("New menu 👎🏽", "negative"),
    ("The camera isn't good", "negative"),
    ("The camera isn’t good", "negative"),
    ("I never really liked the way support talks to me", "negative"),
    ("I don't think the hotel was very clean", "negative"),
    ("The plan isn't a bad one", "neutral positive"),
    ("The soup wasn't terrible", "neutral positive"),
    ("Checkout is not working", "negative"),
    ("Notifications don't load anymore", "negative"),
    ("Zboží přišlo rozbité, hrozná zkušenost", "negative"),
    ("Die Kamera funktioniert nicht", "negative"),
    ("Le paiement ne marche pas", "negative"),
    ("&gt; Best patch ever\n\nIt broke everything", "negative"),
    ("Thanks for the quick fix!", "positive"),
    ("The conference is held in Vienna in October.", "neutral"),
    ("The kettle holds 1.7 litres.", "neutral"),
    ("Paris is the capital of France.", "neutral"),
    ("Version 3.2 was released on Monday.", "neutral"),
    ("[deleted]", "unknown"),
    ("https://example.com/great-news", "unknown"),
]


def label(model, text):
    negative, neutral, known = (column[0] for column in model.score(Spans.of([text])))
    return "unknown" if not known else "neutral" if neutral > 0.5 else "negative" if negative > 0.5 else "positive"


@pytest.mark.parametrize(("text", "right"), CASES)
def test_the_label_is_right(bundled, text, right):
    assert label(bundled, text) in right.split()


@pytest.mark.parametrize("plain", [PLAIN, "word ", "the item is on the table "])
def test_a_verdict_after_700_plain_words_is_not_lost(bundled, plain):
    words = (plain.split() * 700)[:700]
    assert label(bundled, " ".join([*words, "Worst purchase ever"])) in ("negative", "neutral")


@pytest.mark.parametrize("gap", [" ", "\n"])
@pytest.mark.parametrize("text", [text for text, right in CASES if right != "unknown" and "\n" not in text])
def test_thirty_copies_score_as_one(bundled, text, gap):
    one, thirty = zip(*bundled.score(Spans.of([text, gap.join([text] * 30)])), strict=True)
    assert one == thirty


def test_thousands_of_emoji_keep_their_label(bundled):
    assert [label(bundled, emoji * 2000) for emoji in ("😍", "😡", "👍🏽🎉")] == ["positive", "negative", "positive"]
