import unicodedata

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from pipeline.classifier.ngram.features import FAMILIES, shifter_table, text_keys
from pipeline.columnar.spans import read_only

seeded = settings(derandomize=True, deadline=None, max_examples=300)
PIECES = [*"<>&@:/.;#[] \n\0wax1'ß½…한がé❤😀\ufe0f", "&gt;", "&#", "&#x", "&hellip;", "http://", "www.", "<b", "@a"]
awkward = st.lists(st.sampled_from(PIECES), max_size=30).map("".join)


@pytest.fixture(scope="module")
def keys(fast):
    """A text's keys, a row a family."""
    alphabet = fast.arrays["characters"]
    shifters = shifter_table({"not": 2, ",": 0}, alphabet)

    def keys(text):
        data = text.encode() if isinstance(text, str) else text
        return text_keys(read_only(data), alphabet, shifters).reshape(FAMILIES, -1).tolist()

    return keys


@pytest.mark.parametrize(
    ("text", "plain"),
    [
        ("GROSSE Straße", "grosse strasse"),
        ("ΟΔΟΣ οδός", "οδοσ οδοσ"),
        ("Příliš žluťoučký", "prilis zlutoucky"),
        ("ｆｕｌｌ 𝐛𝐨𝐥𝐝 ﬁne ｶﾞ", "full bold fine ガ"),
        ("it isn’t, it isn't", "it isnt, it isnt"),
        ("👍🏽 ☀\ufe0f", "👍 ☀"),
        ("soft\u00adhyphen\u00a0and\0nul", "softhyphen and nul"),
        ("goooooood!!!!!! well…", "goood!!! well..."),
        ("日本語abcです", "日 本 語 abc で す"),
    ],
)
def test_a_text_reads_as_its_plain_form(keys, text, plain):
    assert keys(text) == keys(plain) != keys("")


@pytest.mark.parametrize(("one", "other"), [("か", "が"), ("good", "god"), ("a b", "b a"), ("ab", "a b"), ("😀", "😡")])
def test_different_texts_differ(keys, one, other):
    assert keys(one) != keys(other)


@pytest.mark.parametrize("text", ["", " \n\t\0", "\u200d"])
def test_a_text_without_words_has_no_keys(keys, text):
    assert keys(text) == [[]] * FAMILIES


def test_a_stem_joins_inflections_and_stretched_words(keys):
    assert keys("wonderful looooove")[2] == keys("wonders love")[2] != keys("wonky live")[2]


def test_a_stretched_word_keeps_a_double_letter(keys):
    assert keys("goooood")[0] == keys("good")[0]


def test_negation_ends_with_its_reach_or_its_clause(keys):
    a, b, c = keys("a b c")[0]
    assert [key in (a, b, c) for key in keys("not a b c")[0][1:]] == [False, False, True]
    assert [key in (a, b) for key in keys("not a, b")[0][1:]] == [False, False, True]


def test_a_shifter_is_one_token(fast):
    with pytest.raises(ValueError, match="one token"):
        shifter_table({"by no means": 3}, fast.arrays["characters"])


@seeded
@given(awkward | st.text() | st.binary())
def test_there_are_never_more_tokens_than_bytes(keys, text):
    """The kernels size their buffers by this."""
    assert len(keys(text)[0]) <= len(text.encode() if isinstance(text, str) else text)


@seeded
@given(awkward, awkward, awkward)
def test_bytes_around_a_text_are_not_read(keys, before, text, after):
    whole = np.frombuffer((before + text + after).encode(), np.uint8)
    start = len(before.encode())
    assert keys(whole[start : start + len(text.encode())]) == keys(text)


@seeded
@given(st.text(st.sampled_from("abcÁéěřůÜßøñçЙёάがパか한국어ế .")))
def test_unicode_form_and_case_do_not_matter(keys, text):
    assert keys(text) == keys(unicodedata.normalize("NFD", text)) == keys(text.upper())
