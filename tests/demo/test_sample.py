from pipeline.demo.runner import SAMPLE
from tests.support import json_lines, moodvane


def test_the_sample_has_turned_verdicts_and_an_alert_of_each_kind(tmp_path):
    outcome = moodvane("score", SAMPLE, "--model", "general", "--alerts", tmp_path / "alerts.jsonl")
    assert outcome.returncode == 0
    assert sum(result["label"] != result["raw_label"] for result in json_lines(outcome.stdout)) >= 2
    alerts = json_lines((tmp_path / "alerts.jsonl").read_text())
    assert [(alert["kind"], alert["context"]) for alert in alerts] == [
        ("souring", "thread:update-4.2"),
        ("born_sour", "thread:tablet"),
        ("surge", "stream"),
    ]
    assert all(alert["baseline"] < 0.5 < alert["share"] for alert in alerts) and "cloud sync" in alerts[2]["about"]
