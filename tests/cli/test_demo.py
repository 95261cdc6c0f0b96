import json
import signal
import subprocess

import psutil

from pipeline.demo.runner import SAMPLE
from tests.support import MOODVANE, json_lines, made_up, moodvane, write_lines


def test_the_demo_shows_a_turned_verdict_takes_ones_own_comment_and_cleans_up(tmp_path, monkeypatch):
    monkeypatch.setenv("TMPDIR", str(tmp_path))
    pipe = subprocess.PIPE
    with subprocess.Popen([*MOODVANE, "demo", "--model", "general"], stdout=pipe, stderr=pipe, text=True) as demo:
        try:
            results = [json.loads(demo.stdout.readline()) for _ in SAMPLE.read_text().splitlines()]
            said = ""
            while "publish -" not in said:
                said += (line := demo.stderr.readline())
                assert line, said
            assert subprocess.run(line, shell=True, check=False).returncode == 0
            assert json.loads(demo.stdout.readline())["comment"]["text"] in line
            children = psutil.Process(demo.pid).children(recursive=True)
        finally:
            demo.send_signal(signal.SIGINT)
        assert demo.wait(30) == 0
    assert "made up" in said
    assert "Alert (souring): The thread “update-4.2” is turning sour" in said
    assert any(result["label"] != result["raw_label"] and result["context"].startswith("thread:") for result in results)
    assert len(children) >= 2
    assert not psutil.wait_procs(children, timeout=5)[1]
    assert not list(tmp_path.iterdir())


def test_the_demo_gives_one_result_for_each_comment_of_a_file(tmp_path):
    comments = made_up(2000)
    outcome = moodvane("demo", write_lines(tmp_path / "in.jsonl", comments), "--exit")
    assert outcome.returncode == 0
    assert sorted(result["id"] for result in json_lines(outcome.stdout)) == sorted(c["id"] for c in comments)
