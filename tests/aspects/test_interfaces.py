import json

import msgspec
import pytest

from pipeline import AspectAnalyzer, Aspects, InputError
from pipeline.aspects.reading import ReviewReader
from pipeline.aspects.review import Review
from pipeline.aspects.summary import MentionCounts, Summary
from pipeline.messages import Mention, SentenceVerdict
from pipeline.reports.console import Display
from pipeline.settings import Settings
from pipeline.streaming.truncate import encode_within
from tests.support import batch_of, json_lines, moodvane, write_lines


def message(*mentions):
    found = [Mention(name, name, 10 * at, 10 * at + 4, label, 0) for at, (name, label) in enumerate(mentions)]
    return Aspects(1, "a", "mixed", [SentenceVerdict(m.start, m.end + 5, m.label) for m in found], found)


def test_rows_are_read_as_the_main_job_reads_them():
    reader = ReviewReader(Settings(field=("text=body",), where=("by!=bot",), carry="none"))
    reviews, dropped = reader.read(
        batch_of(
            {"body": "a", "id": 7, "stars": 4, "category": "phones"},
            b"not JSON",
            {"body": "b", "by": "bot"},
            {"body": None, "stars": 80, "rating": "2.5", "category": [1]},
            b'{"body": "c\\ud83d", "stars": true, "rating": 1e999}',
        )
    )
    assert reviews == [Review("7", "a", 4, "phones"), Review("here:3", None, 2.5), Review("here:4", "c\ufffd")]
    assert {row: why and why.reason for row, why in dropped.items()} == {1: "NotJson", 2: None}


def test_a_full_summary_keeps_named_and_frequent_aspects():
    summary = Summary(["menu"], capacity=10)
    summary.add([message(("menu", "negative"), *[("zoom", "positive")] * 3, ("zoom", "negative"))])
    assert summary.exact
    summary.add(message((f"rare {number}", "positive")) for number in range(100))
    assert summary.praised(1) == [MentionCounts("zoom", 3, 1)] and summary.blamed() == [MentionCounts("menu", 0, 1)]
    assert not summary.exact and len(summary.praised(100)) <= 10 and summary.labels == {"mixed": 101}


def test_a_message_is_cut_by_bytes():
    whole = message(*[("café", "positive")] * 50)
    size = len(msgspec.json.encode(whole))
    assert not json.loads(encode_within(whole, size))["cut"]
    for limit in (100, 1000, size - 1):
        data = encode_within(whole, limit)
        cut = msgspec.json.decode(data, type=Aspects)
        assert limit - 100 < len(data) <= limit
        assert cut.cut and cut.label == "mixed" and cut.aspects == whole.aspects[: len(cut.aspects)]


def test_a_terminal_gets_a_table_of_harmless_text(capsys, monkeypatch):
    monkeypatch.setattr("sys.stdout.isatty", lambda: True)
    Display("aspects").lines(msgspec.json.encode(message(("zoom", "positive"), ("\x1b[2J", "negative"))))
    assert "+zoom  -\\x1b[2J" in capsys.readouterr().out


def test_the_command_writes_results_a_summary_and_bad_rows(tmp_path):
    rows = [{"text": "The zoom is superb."}, {"body": "no text"}, {"id": "b", "text": "The charge is terrible."}]
    file, out = write_lines(tmp_path / "in.jsonl", rows), tmp_path / "out.jsonl"
    outcome = moodvane("aspects", file, "-o", out, "--aspect", "battery=charge", "--aspect", "zoom")
    results = json_lines(out.read_text())
    assert [(result["id"], result["label"]) for result in results] == [("in.jsonl:1", "positive"), ("b", "negative")]
    praised, blamed = outcome.stderr.split("Most praised")[1].split("Most blamed")
    assert "zoom" in praised and "battery" in blamed
    assert outcome.returncode == 1 and "row 2: the text is missing" in outcome.stderr


def test_the_api_takes_strings_and_dicts():
    analyzer = AspectAnalyzer(aspect=["zoom"], field=["text=body"], where=["by!=bot"])
    results = analyzer.analyze(
        [{"body": "x", "by": "bot"}, {"body": None, "by": "me", "id": "d"}, "\ud83d The zoom is superb."]
    )
    assert [(result.id, result.label) for result in results] == [("d", "unknown"), ("3", "positive")]
    assert [(mention.term, mention.start) for mention in results[1].aspects] == [("zoom", 6)]
    assert analyzer.analyze([]) == []
    for bad, cause in ((["fine", {"by": "me"}], "index 1"), ([object()], "index 0")):
        with pytest.raises(InputError, match=cause):
            analyzer.analyze(bad)
