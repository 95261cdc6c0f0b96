import json
import unicodedata
from concurrent.futures import ThreadPoolExecutor

import jsonschema
import pytest
from hypothesis import given
from hypothesis import strategies as st
from kafka.partitioner.default import murmur2

from ops import schemas
from pipeline import Analyzer, InputError, MoodvaneError
from pipeline.columnar.byte_ops import partition_of
from pipeline.columnar.spans import read_only
from tests.support import json_lines, made_up, moodvane, seeded, write_lines

ANALYZER = Analyzer(model="fast")


def test_the_schemas_are_current():
    on_disk = {path.name: path.read_text() for path in schemas.FOLDER.iterdir()}
    assert on_disk == schemas.schemas(), "run `python -m ops.schemas`"


def validator(name):
    return jsonschema.Draft202012Validator(json.loads((schemas.FOLDER / f"{name}.json").read_text()))


def test_real_output_validates(tmp_path):
    comments = [*made_up(200), {"text": None}]
    results = json_lines(moodvane("score", write_lines(tmp_path / "in.jsonl", comments), "--keyword", "zoom").stdout)
    assert len(results) == len(comments)
    for comment, result in zip(comments, results, strict=True):
        validator("comment").validate(comment)
        validator("result").validate(result)
    assert not validator("result").is_valid(results[0] | {"label": "sour"})


@seeded
@given(st.text(), st.text(min_size=1), st.text(min_size=1), st.integers(-(10**10), 10**10))
def test_any_text_comes_back_as_it_went_in(text, id, thread, seconds):
    comment = {"text": text, "id": id, "thread": thread, "timestamp": seconds, "more": [text]}
    (result,) = ANALYZER.analyze([comment])
    assert (result.id, result.context, result.time_ms, result.comment) == (
        id,
        f"thread:{name}" if (name := unicodedata.normalize("NFC", thread).strip()) else None,
        seconds * 1000,
        comment,
    )
    for label, negative in ((result.label, result.negative), (result.raw_label, result.raw_negative)):
        assert label in ("unknown", "neutral" if result.neutral > 0.5 else "negative" if negative > 0.5 else "positive")


def test_a_bad_comment_raises_and_leaves_the_contexts_alone():
    analyzer, good = Analyzer(model="fast"), {"text": "I love it", "thread": "t"}
    with pytest.raises(InputError, match=r"index 1.*missing"):
        analyzer.analyze([good, {"body": "x"}])
    assert [result.context_size for _ in range(2) for result in analyzer.analyze([good])] == [0, 1]
    assert analyzer.analyze([]) == []


@pytest.mark.parametrize(
    ("settings", "words"), [({"trend": 0}, "--trend"), ({"rules": "x"}, "rules"), ({"z": "nan"}, "--z")]
)
def test_a_bad_setting_is_named(settings, words):
    with pytest.raises(MoodvaneError, match=words):
        Analyzer(**settings)


@seeded
@given(st.binary(min_size=1), st.integers(1, 100))
def test_keys_go_where_kafkas_own_producer_puts_them(key, count):
    assert partition_of(read_only(key), 0, len(key), count) == (murmur2(key) & 0x7FFFFFFF) % count


def test_threads_that_share_an_analyzer_count_each_comment_once():
    analyzer, comments = Analyzer(model="fast"), [{"text": "I love it", "thread": "t"}] * 3000
    with ThreadPoolExecutor(4) as pool:
        results = [result for part in pool.map(analyzer.analyze, [comments] * 8) for result in part]
    assert sorted(result.context_size for result in results) == list(range(24_000))
    assert len({result.id for result in results}) == 24_000
