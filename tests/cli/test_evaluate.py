import json

from tests.support import moodvane, refusal, write_lines


def test_labels_stars_bad_rows_and_the_page(tmp_path):
    marks = [{"label": "Positive"}, {"stars": 1}, {"label": "glad"}, {"stars": 3}]
    file = write_lines(tmp_path / "in.jsonl", [{"text": "I love it", "thread": "<b>x", **mark} for mark in marks])
    outcome = moodvane("evaluate", file, "--report", tmp_path / "out.html")
    assert outcome.returncode == 1 and "row 3: the label 'glad'" in outcome.stderr
    result = json.loads(outcome.stdout)
    assert (result["comments"], result["rules"]["raw"]["confusion"]) == (3, [[1, 0], [1, 0]])
    page = (tmp_path / "out.html").read_text()
    assert page.count("<svg") == 4 and "&lt;b&gt;x" in page and "<b>x" not in page


def test_no_labels(tmp_path):
    assert "no row is labelled" in refusal(moodvane("evaluate", write_lines(tmp_path / "in.jsonl", [{"text": "hi"}])))
