import json

import pytest
from hypothesis import given
from hypothesis import strategies as st

from pipeline.errors import SettingsError
from pipeline.intake.comments import Intake
from pipeline.settings import Settings
from tests.support import batch_of, seeded


def read(*values, **settings):
    return Intake(Settings(**settings)).read(batch_of(*values))


@pytest.mark.parametrize(
    ("value", "reason", "words"),
    [
        (b'{"text": "cut', "NotJson", "not valid JSON"),
        (b"", "NotJson", "not valid JSON"),
        (b'{"text": "a"} {"text": "b"}', "NotJson", "trailing"),
        (b'{"text": "a", "x": ' + b"[" * 100_000, "NotJson", "nested"),
        (b'{"text": "caf\xe9"}', "NotUtf8", "0xe9"),
        (b'{"text": "a", "author": "caf\xe9"}', "NotUtf8", "0xe9"),
        (b'["a"]', "NotAnObject", "array"),
        ({"body": "a"}, "MissingText", "--field"),
        ({"text": 5}, "BadField", "text"),
        ({"text": "a", "thread": {"id": 1}}, "BadField", "thread"),
        ({"text": "a", "id": True}, "BadField", "id"),
        ({"text": "a", "timestamp": "noon"}, "BadTimestamp", "noon"),
        ({"text": "a" * 600_000}, "TooLarge", "524,288"),
        ({"text": "a", "id": "é" * 513}, "TooLarge", "id"),
        ({"text": "a", "thread": "x" * 1025}, "TooLarge", "thread"),
        (b"\x00\x00\x00\x00\x07\x0ahello\x02", "NotJson", "Avro"),
        (b"\x00\x00\x00\x00\x07\x00\x0a\x05hello", "NotJson", "Protobuf"),
        (b"\x0a\x05hello\x10\x01", "NotJson", "Protobuf"),
        ('{"text": "a"}'.encode("utf-16"), "NotJson", "UTF-16"),
    ],
    ids=range(19),
)
def test_a_bad_record_is_rejected_with_its_cause_and_its_neighbours_are_not(value, reason, words):
    comments, dropped = read({"text": "before"}, value, {"text": "after"})
    assert comments.texts.strings() == ["before", "after"]
    assert comments.ids.items() == [b"here:0", b"here:2"]
    assert list(dropped) == [1]
    assert dropped[1].reason == reason
    assert words in dropped[1].message


def test_records_as_producers_write_them():
    comments, dropped = read(
        {"text": None, "id": 2**64 + 1, "thread": 7, "timestamp": 1.5},
        {"text": "a\0b", "id": 3.0, "thread": None, "timestamp": None},
        rb'{"text": "half \ud83d, whole \ud83d\ude00, not \\ud83d", "id": "007", "by": "\udc00"}',
        b'\x00\x00\x00\x00\x01{"text": "framed"}',
        None,
    )
    assert dropped == {4: None}
    assert comments.texts.strings() == [None, "a\0b", "half \ufffd, whole 😀, not \\ud83d", "framed"]
    assert comments.ids.items() == [b"18446744073709551617", b"3", b"007", b"here:3"]
    assert comments.threads.items() == [b"7", None, None, None]
    assert comments.times[0] == 1500
    assert json.loads(comments.carried.item(2))["by"] == "\ufffd"
    assert comments.carried.item(3) == b'{"text": "framed"}'


def test_fields_are_found_by_path_by_choice_and_by_joining():
    comments, dropped = read(
        {"title": "A", "body": {"message": "B"}, "tags": ["x"]},
        {"title": "A", "body": "plain"},
        {"title": None, "body.message": "flat"},
        {"fallback": "C"},
        {"other": 1},
        field=("text=title+body.message|fallback", "thread=tags.0"),
    )
    assert comments.texts.strings() == ["A\nB", "A", "flat", "C"]
    assert comments.threads.item(0) == b"x"
    assert dropped[4].reason == "MissingText"


def test_what_is_filtered_out_is_skipped_even_without_a_text():
    values = [{"text": "a", "by": "me", "n": 1}, {"by": "bot", "n": 1}, {"text": "c", "n": 2}, {"text": "d", "n": 3}]
    comments, dropped = read(*values, where=("by!=bot", "n=1|2"))
    assert comments.texts.strings() == ["a", "c"]
    assert dropped == {1: None, 3: None}


@pytest.mark.parametrize(
    ("carry", "expected"), [("none", b"{}"), ("n,user.name,absent", b'{"n":1.50,"user":{"name":"x"}}')]
)
def test_carry_narrows_and_keeps_values_byte_for_byte(carry, expected):
    comments, _ = read(b'{"text": "a", "n": 1.50, "user": {"name": "x", "mail": "y"}}', carry=carry)
    assert comments.carried.items() == [expected]


@pytest.mark.parametrize(
    "settings", [{"field": ("body=text",)}, {"field": ("text=",)}, {"where": ("bot",)}, {"carry": "a,"}]
)
def test_a_malformed_setting_is_refused(settings):
    with pytest.raises(SettingsError, match=f"--{next(iter(settings))}"):
        read(**settings)


json_values = st.recursive(st.none() | st.booleans() | st.integers() | st.floats() | st.text(), st.lists, max_leaves=3)
records = st.dictionaries(st.sampled_from(["text", "id", "thread", "timestamp", "x"]), json_values)


@seeded
@given(st.lists(records | st.binary() | st.none(), max_size=8))
def test_each_record_has_one_fate_whatever_its_neighbours(values):
    comments, dropped = read(*values)
    assert sorted([*comments.rows.tolist(), *dropped]) == list(range(len(values)))
    assert dropped == {row: alone[0] for row, value in enumerate(values) if (alone := read(value)[1])}
