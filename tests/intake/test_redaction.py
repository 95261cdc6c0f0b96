import json

import pytest
from hypothesis import given
from hypothesis import strategies as st

from pipeline import Analyzer
from pipeline.intake.redaction import masked, masked_json
from tests.support import seeded


@pytest.mark.parametrize(
    ("kind", "secret"),
    [
        *(("email", each) for each in ("a.b+c@mail.example.org", "zoë@exämple.de", "o'x%40example.com")),
        *(("card", each) for each in ("4111111111111111", "4111 1111 1111 1111", "3782-822463-10005")),
        *(("phone", each) for each in ("+1 (415) 555-0199", "(415) 555-0199", "415.555.0199", "4155550199")),
        *(("phone", each) for each in ("+442079460958", "020 7946 0958", "06 12 34 56 78", "030/12345678", "555-0199")),
        *(
            ("phone", each)
            for each in ("+33 6 12 34 56 78", "06.12.34.56.78", "1-800-555-0199", "０９０－１２３４－５６７８")
        ),
    ],
)
@pytest.mark.parametrize("around", ["Reach me: {}.", "{}", "请联系{}谢谢", "(use {}), twice"])
def test_it_masks(kind, secret, around):
    assert masked(around.format(secret)) == around.format(f"[{kind}]")


@pytest.mark.parametrize(
    "text",
    [
        *("since 2027-01-04 12:30:45", "2027-01-04T12:30:45.123456789Z", "on 04.01.2027", "order #1234567890"),
        *("v10.15.7.1234x", "192.168.100.200", "$1234567.89", "3.14159265358", "1 000 000 000 views", "2019-2020-2021"),
        *("@ann said 5/5", "status/1234567890123456789", "1 2 3 4 5 6 7 8 9 10", "4111111111111112"),
    ],
)
def test_it_leaves(text):
    assert masked(text) == text


def test_numbers_side_by_side_are_each_masked():
    assert masked("4111 1111 1111 1111 12/29") == "[card] 12/29"
    assert masked("415-555-0199 415-555-0100") == "[phone] [phone]"


def test_a_document_is_masked_at_any_depth_and_otherwise_kept():
    kept = b'"x": 1e999, "user_id": "4155550199", "timestamp": 1700000000, "createdAt": "1700000000"'
    document = b'{%s, "to": [{"a\\u0040example.com": "+1 415 555 0199"}], "phone": 41555501, "card": 4111111111111111}'
    assert (
        masked_json(document % kept)
        == b'{%s, "to": [{"[email]": "[phone]"}], "phone": "[phone]", "card": "[card]"}' % kept
    )


@seeded
@given(st.text('0145 -+().@a"\\é'), st.booleans())
def test_masking_a_document_masks_its_strings(text, escaped):
    assert json.loads(masked_json(json.dumps({"a": text}, ensure_ascii=escaped).encode())) == {"a": masked(text)}


def test_redaction_changes_no_score_and_keeps_threads_apart():
    comments = [{"text": "Awful. Write to me@example.com", "thread": f"{name}@example.com"} for name in "aab"]
    plain, safe = (Analyzer(model="fast", redact=redact).analyze(comments) for redact in (False, True))
    assert [(r.negative, r.context_size) for r in safe] == [(r.negative, r.context_size) for r in plain]
    assert safe[0].comment == {"text": "Awful. Write to [email]", "thread": "[email]"}
    assert "example.com" not in repr(safe)
