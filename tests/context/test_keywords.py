import re

import pytest
from hypothesis import given
from hypothesis import strategies as st

from pipeline import Analyzer
from pipeline.columnar.spans import Spans
from pipeline.context.keywords import Keywords
from pipeline.errors import SettingsError
from tests.support import seeded


def found(definitions, text):
    keywords = Keywords(definitions)
    return [keywords.names[number] for number in keywords.find(Spans.of([text]))[0] if number >= 0]


@pytest.mark.parametrize(
    ("definition", "text", "expected"),
    [
        ("battery=akku,batterie", "Der AKKU, leider", True),
        ("battery", "so bad #Battery!", True),
        ("battery", "the battery's weak", True),
        ("battery", "batterylife batteries", False),
        ("battery life", "Battery\n life is poor", True),
        ("battery life", "#BatteryLife", True),
        ("battery life", "battery. Life goes on", False),
        ("straße", "STRASSE", True),
        ("café", "cafe\u0301", True),
        ("caf", "café", False),
        ("c++", "I like C++.", True),
        ("c++", "I like C", False),
        ("電池", "この電池は弱い", True),
        ("iphone", "このiPhoneは", True),
        ("battery", None, False),
    ],
)
def test_whole_words_in_any_case(definition, text, expected):
    assert bool(found([definition], text)) == expected


@seeded
@given(st.lists(st.text("ab", min_size=1, max_size=3), unique=True, min_size=1, max_size=12), st.text("abAB ,#é"))
def test_it_agrees_with_a_regular_expression(words, text):
    assert found(words, text) == [word for word in words if re.search(rf"\b{word}\b", text, re.IGNORECASE)][:8]


def test_keywords_may_share_a_term():
    assert found(["a=x", "b=x y", "c=x"], "x y") == ["a", "b", "c"]


def test_limits():
    assert found([f"k{i}" for i in range(10_000)], " ".join(f"k{i}" for i in range(9999, 9980, -1)))[::7] == [
        "k9981",
        "k9988",
    ]
    with pytest.raises(SettingsError, match="10,000"):
        Keywords([f"k{i}" for i in range(10_001)])
    with pytest.raises(SettingsError, match="name"):
        Keywords(["=x"])


@pytest.mark.parametrize(("context", "first"), [("thread", "thread:t"), ("keyword", "keyword:zoom")])
def test_a_comment_counts_toward_all_its_contexts_and_is_corrected_by_one(context, first):
    comments = [
        {"text": "The battery and the zoom are awful", "thread": "t"},
        {"text": "Terrible battery, I hate it"},
        {"text": "I love the zoom"},
        {"text": "I love it", "thread": "t"},
        {"text": "I love it"},
    ]
    results = Analyzer(model="fast", keyword=["zoom", "battery"], context=context).analyze(comments)
    assert results[0].keywords == ["zoom", "battery"]
    assert [(r.context, r.context_size, r.context_share) for r in results] == [
        (first, 0, None),
        ("keyword:battery", 1, 1),
        ("keyword:zoom", 1, 1),
        ("thread:t", 1, 1),
        (None, 0, None),
    ]
