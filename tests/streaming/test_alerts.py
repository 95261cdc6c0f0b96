"""Alerts, their webhook and the metrics, on real Kafka."""

import http.server
import json
import threading
import time

import msgspec
import pytest

from pipeline import Analyzer
from tests.job.test_results import validator
from tests.support import eventually, json_lines, moodvane, write_lines


def sour(thread, **more):
    """Ten content comments, and then twelve complaints."""
    texts = ["I love the battery, lovely akku"] * 10 + [
        f"Awful battery akku, I hate it <!channel> {i}" for i in range(12)
    ]
    return [{"id": f"{thread}-{i}", "text": text, "thread": thread, **more} for i, text in enumerate(texts)]


def calm(count):
    return [{"text": "I love it", "thread": f"calm-{i}"} for i in range(count)]


@pytest.fixture
def hook():
    """A webhook that gives the queued answers, and then 200."""

    class Handler(http.server.BaseHTTPRequestHandler):
        def do_POST(self):
            body = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
            status = server.answers.pop(0) if server.answers else 200
            server.heard.append((status, body, time.monotonic()))
            self.send_response(status)
            self.send_header("Retry-After", "2" if status == 429 else "")
            self.send_header("Location", "/elsewhere")
            self.end_headers()

        def log_message(self, *_):
            pass

    with http.server.ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        server.answers, server.heard, server.url = [], [], f"http://127.0.0.1:{server.server_port}/hook/made-up-secret"
        threading.Thread(target=server.serve_forever, daemon=True).start()
        yield server
        server.shutdown()


def test_topic_file_and_analyzer_raise_the_same_alerts_across_a_restart(site, tmp_path):
    comments = [c | {"timestamp": 1_700_000_000 + i} for i, c in enumerate([*calm(400), *sour("a"), *sour("b")])]
    flags = ["--keyword", "battery", "--keyword", 'odd ", name=akku']
    moodvane("score", write_lines(tmp_path / "in.jsonl", comments[::-1]), *flags, "--alerts", tmp_path / "alerts.jsonl")
    expected = json_lines((tmp_path / "alerts.jsonl").read_text())
    assert {alert["context"] for alert in expected} == {
        "thread:a",
        "thread:b",
        "keyword:battery",
        'keyword:odd ", name',
    }
    for alert in expected:
        validator("alert").validate(alert)
        assert len(alert["examples"]) == 3
    analyzer = Analyzer(model="fast", keyword=flags[1::2])
    analyzer.analyze(comments)
    assert msgspec.to_builtins(analyzer.alerts) == expected

    cut = [comment.get("id") for comment in comments].index(expected[0]["examples"][-1]["id"])
    site.create("comments", 1)
    site.send(comments[:cut])
    with site.running(*flags):
        site.results(cut)
    with site.running(*flags) as run:
        site.send([*comments[cut:], {"text": None}])
        assert sorted(site.results(4, "alerts"), key=str) == sorted(expected, key=str)
        eventually(lambda: run.metric("moodvane_comments_total") == 445 - cut)
        for keyword in ("battery", 'odd ", name'):
            assert run.metric("moodvane_keyword_comments_total", keyword=keyword, raw_label="negative") == 434 - cut
        assert run.metric("moodvane_latency_seconds_count") == 445 - cut
        assert 0 < run.metric("moodvane_unknown_ratio") < 0.1
        assert run.metric("moodvane_alerts_total", kind="thread") == 2
        assert run.metric("moodvane_context_in_alert_ratio") == 0  # these comments are years old
        assert run.metric("moodvane_build_info", model=site.results(1)[0]["model"]) == 1
        eventually(lambda: run.metric("moodvane_lag_comments") == run.metric("moodvane_lag_seconds") == 0)


def test_the_webhook_retries_honours_429_skips_a_backfill_and_holds_nothing_up(site, hook):
    hook.answers += [500] * 1000
    with site.running("--partitions", 1, "--alert-webhook", hook.url) as run:
        site.send([*calm(900), *sour("last year", timestamp=time.time() - 365 * 86_400), *sour("now")])
        eventually(lambda: len(hook.heard) >= 2)
        site.send(
            [*calm(2000), *(comment for i in range(25) for comment in [*calm(100), *sour(f"old {i}", timestamp=0)])]
        )
        assert len(site.results(5994)) == 5994
        site.send([comment for i in range(25) for comment in sour(f"new {i}")])
        eventually(lambda: run.metric("moodvane_alerts_total") == 52)
        assert run.get("/metrics")[1].count("\nmoodvane_context_in_alert_ratio{") == 20
        assert run.metric("moodvane_lag_comments", stage="webhook") > 0
        assert "the webhook answered 500" in run.log
        assert "secret" not in run.log
    hook.answers[:], hook.heard[:] = [302, 429, 200, 400], []
    with site.running("--alert-webhook", hook.url):
        site.send(sour("refused"))
        assert site.dead_letters(1)[0]["exception"] == "WebhookRefused"
    assert [(status, "“now”" in body["text"]) for status, body, _ in hook.heard[:4]] == [
        (302, True),
        (429, True),
        (200, True),
        (400, False),
    ]
    assert hook.heard[2][2] - hook.heard[1][2] >= 2
    assert "--alert-webhook must be" in (line := site.refused("--alert-webhook", "file:///made-up-secret"))
    assert "secret" not in line
