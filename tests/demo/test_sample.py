from pipeline.demo.runner import SAMPLE
from tests.support import json_lines, moodvane


def test_the_sample_has_turned_verdicts_and_one_calm_thread_that_sours(tmp_path):
    outcome = moodvane("score", SAMPLE, "--model", "general", "--alerts", tmp_path / "alerts.jsonl")
    assert outcome.returncode == 0
    assert sum(result["label"] != result["raw_label"] for result in json_lines(outcome.stdout)) >= 3
    [alert] = json_lines((tmp_path / "alerts.jsonl").read_text())
    assert alert["context"] == "thread:update-4.2"
    assert alert["baseline"] < 0.5 < alert["share"]
