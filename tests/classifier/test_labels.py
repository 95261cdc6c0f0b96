"""Kinds of comment that sentiment tools often get wrong. None of these texts is in the recipe."""

import json
import random
from pathlib import Path

import pytest

from ops.models import data, variation
from pipeline.columnar.spans import Spans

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
REPORTED = [json.loads(line) for line in Path(__file__).with_name("reported.jsonl").read_text("utf-8").splitlines()]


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


@pytest.mark.parametrize("text", [text for text, right in CASES if right != "unknown" and "\n" not in text])
def test_thirty_copies_score_as_one(fast, text):
    one, thirty = zip(*fast.score(Spans.of([text, " ".join([text] * 30)])), strict=True)
    assert one == thirty


def test_thousands_of_emoji_keep_their_label(bundled):
    assert [label(bundled, emoji * 2000) for emoji in ("😍", "😡", "👍🏽🎉")] == ["positive", "negative", "positive"]


@pytest.mark.parametrize("row", REPORTED, ids=lambda row: f"{row['kind']}: {row['text'][:30]}")
def test_reported_texts(bundled, row):
    assert label(bundled, row["text"]) == row["label"]


def test_general_gets_each_kind_of_set_aside_comment_mostly_right(general):
    right = {}
    for row in data.written(behavioural=True):
        right.setdefault(row.kind, []).append(label(general, row.text) == row.label)
    shares = {kind: sum(hits) / len(hits) for kind, hits in right.items()}
    assert len(shares) == 12 and min(shares.values()) > 0.5, shares
    assert sum(map(sum, right.values())) > 0.8 * sum(map(len, right.values()))


@pytest.mark.parametrize(("name", "most"), [("general", 0.02), ("fast", 0.1)])
def test_a_name_place_or_identity_word_seldom_changes_a_label(request, name, most):
    model, rng, changed = request.getfixturevalue(name), random.Random(0), []
    for language, template in variation.templates(tested=True):
        labels = [label(model, variation.filled(language, template, rng).text) for _ in range(12)]
        changed += [each != max(sorted({*labels}), key=labels.count) for each in labels]
    assert sum(changed) / len(changed) < most


@pytest.mark.parametrize(
    "text",
    [
        "Huduma yenu ni mbaya sana, sijapata mzigo wangu mpaka leo",
        "Napakabagal ng serbisyo ninyo, hindi na ako bibili ulit dito",
        "Mae'r gwasanaeth yn ofnadwy ac nid wyf am ddod yn ôl",
        "இந்த செயலி மிகவும் மோசமாக உள்ளது",
        "এই অ্যাপটি খুব খারাপ, কাজ করে না!",
    ],
)
def test_a_language_outside_the_list_is_unknown(bundled, text):
    assert label(bundled, text) == "unknown"


@pytest.mark.parametrize(
    ("text", "right"),
    [
        ("Pakken kom aldri, og kundeservice svarer ikke", "negative"),
        ("Aplicația este minunată, o recomand tuturor", "positive"),
        ("Η εφαρμογή είναι απαίσια", "negative"),
    ],
)
def test_general_reads_languages_that_it_was_not_trained_on(general, text, right):
    assert label(general, text) == right
