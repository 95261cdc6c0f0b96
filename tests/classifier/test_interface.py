"""What holds for both bundled models, whatever the text."""

from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from pipeline.classifier.encoder.model import JoinedModel
from pipeline.classifier.encoder.vocabulary import MAX_TOKENS
from pipeline.columnar.spans import Spans

seeded = settings(
    derandomize=True, deadline=None, max_examples=80, suppress_health_check=[HealthCheck.function_scoped_fixture]
)
PIECES = [
    "good ",
    "not ",
    "bad ",
    "the ",
    "film ",
    "<b",
    "&",
    "http://",
    ">",
    "\n",
    "\0",
    "😡",
    "最高",
    "é",
    "zqx ",
    "\x85",
]
texts = st.text() | st.lists(st.sampled_from(PIECES), max_size=40).map("".join)


def rows(model, texts):
    return list(zip(*(column.tolist() for column in model.score(Spans.of(texts))), strict=True))


@pytest.mark.parametrize(
    ("negative", "positive"),
    [
        ("Terrible service, I want a refund", "Wonderful service, thank you"),
        ("This was not helpful at all", "This was really helpful"),
        ("Leider sehr enttäuschend und langweilig", "Ein wunderbares Buch, sehr zu empfehlen"),
        ("Très déçu, aucun intérêt", "Un album magnifique, je le recommande"),
        ("Nuda a ztráta času", "Skvělý film, výborní herci"),
        ("つまらない。がっかりしました。", "素晴らしい作品です。最高。"),
        ("Monday 😡", "Monday 😍"),
    ],
)
def test_the_bundled_model_reads_its_languages(bundled, negative, positive):
    scores = bundled.score(Spans.of([negative, positive]))
    assert scores.negative[0] > 0.5 > scores.negative[1]


def test_unreadable_texts_are_unknown(bundled):
    unreadable = [None, "", " \n", "https://example.com", "ეს ძალიან კარგი წიგნი არის"]
    assert rows(bundled, unreadable) == [(0.5, 0.0, False)] * len(unreadable)


def test_an_empty_batch_has_the_right_types(bundled):
    scores = bundled.score(Spans.of([]))
    assert [(len(column), column.dtype) for column in scores] == [(0, np.float32), (0, np.float32), (0, np.bool_)]


@seeded
@given(st.lists(st.none() | texts, max_size=8))
def test_scores_are_confidences_that_ignore_the_batch(bundled, batch):
    together = rows(bundled, batch)
    assert together == [rows(bundled, [text])[0] for text in batch]
    assert all(0 <= negative <= 1 and 0 <= neutral <= 1 for negative, neutral, _ in together)


@pytest.mark.parametrize("piece", ["a", "!?", "<a", "&#1", " >", "\n>", "@", "😀😡", "ß.", "\0", "a:/", "w"])
def test_the_longest_texts_are_scored(bundled, piece):
    text = piece * (512 * 1024 // len(piece.encode()))
    longest, after = rows(bundled, [text, "fine"])
    assert 0 <= longest[0] <= 1
    assert after == rows(bundled, ["fine"])[0]


def test_threads_get_the_same_scores(bundled, examples):
    batch = [example.text for example in examples][:60]
    with ThreadPoolExecutor(4) as pool:
        assert list(pool.map(lambda _: rows(bundled, batch), range(16))) == [rows(bundled, batch)] * 16


def test_the_encoders_threads_change_no_score(general, examples):
    batch = [example.text for example in examples][:60]
    assert rows(JoinedModel.load(threads=3), batch) == rows(general, batch)


def test_the_encoder_reads_both_ends_of_a_long_text_and_no_more(general):
    (tokens,) = general.encoder.vocabulary.tokens(["first " + "and so on " * 50_000 + "last"])
    (ends,) = general.encoder.vocabulary.tokens(["first last"])
    assert len(tokens) == MAX_TOKENS and tokens[:2] + tokens[-2:] == ends
