"""The job from end to end, on real Kafka."""

import json
import shutil
import socket
import time

import msgspec
import pytest

from pipeline import Analyzer
from pipeline.columnar.kernel_cache import _lasting_folder
from pipeline.kafka.local.broker import free_port
from tests.support import eventually, json_lines, made_up, moodvane, refusal, write_lines

KEYWORDS = ["battery=akku", "zoom"]
FLAGS = [part for keyword in KEYWORDS for part in ("--keyword", keyword)]


def by_id(results):
    return sorted(results, key=lambda result: int(result["id"][1:]))


def test_topic_file_and_analyzer_agree_at_any_batch_size_and_across_a_restart(site, tmp_path):
    comments = made_up(9000)
    expected = json_lines(moodvane("score", write_lines(tmp_path / "in.jsonl", comments), *FLAGS).stdout)
    assert len(expected) == 9000
    assert any(result["label"] != result["raw_label"] for result in expected)
    for size in (1, 7, 1000, 9000):
        analyzer = Analyzer(model="fast", keyword=KEYWORDS)
        results = [result for i in range(0, 9000, size) for result in analyzer.analyze(comments[i : i + size])]
        assert msgspec.to_builtins(results) == expected

    site.create("comments", 1)
    site.send(comments[:4000])
    with site.running(*FLAGS):
        site.read("sentiment", 4000)
        producer = site.producer()
        for comment in comments[4000:4050]:
            producer.produce(site.topic("comments"), json.dumps(comment))
            producer.flush()
            time.sleep(0.02)
    site.send(comments[4050:6000])
    with site.running(*FLAGS):
        site.send(comments[6000:], **{"batch.num.messages": 13})
        messages = site.read("sentiment", 9000)
    assert by_id(json.loads(message.value()) for message in messages) == expected
    for message in messages:
        result = json.loads(message.value())
        assert message.key().decode() == (result["context"] or result["id"])
        assert abs(message.timestamp()[1] / 1000 - time.time()) < 600


def test_bad_records_become_dead_letters_and_the_stream_goes_on(site):
    bad = {
        "NotJson": b'{"text": ',
        "NotUtf8": b'{"text": "\xff"}',
        "MissingText": b'{"id": 1}',
        "BadTimestamp": b'{"text": "a", "timestamp": "soon"}',
        "TooLarge": b'{"text": "%s"}' % (b"a" * 600_000),
    }
    with site.running() as run:
        site.send([{"text": "good"}, *bad.values(), None, b'{\n"text": "also good"\n}'], key=b"key")
        assert sorted(result["id"] for result in site.results(2)) == [f"{site.topic('comments')}:0:{n}" for n in (0, 7)]
        letters = site.dead_letters(5)
        assert {letter["exception"]: letter["value"] for letter in letters} == bad
        assert [(letter["key"], letter["topic"], letter["partition"], letter["offset"]) for letter in letters] == [
            (b"key", site.topic("comments"), "0", str(offset)) for offset in range(1, 6)
        ]
        eventually(lambda: run.metric("moodvane_comments_total") == 2)
        assert run.metric("moodvane_dead_letters_total", reason="NotUtf8") == run.metric("moodvane_skips_total") == 1
        assert run.get("/healthz") == (200, "ok\n")
    shown = json_lines(moodvane("tail", "dead-letters", *site.flags, "--from-start", "--count", 2).stdout)
    assert [(letter["reason"], letter["value"]) for letter in shown] == [
        ("NotJson", '{"text": '),
        ("NotUtf8", '{"text": "\\xff"}'),
    ]


def test_publish_sends_a_newest_first_export_in_time_order_under_the_usual_names(site, tmp_path):
    comments = made_up(3000, seed=1)
    export = [{"id": c["id"], "body": c["text"], "at": c["timestamp"], "post": c.get("thread")} for c in comments[::-1]]
    file, fields = (
        write_lines(tmp_path / "in.jsonl", export),
        ["--field=text=body", "--field=timestamp=at", "--field=thread=post"],
    )
    assert "3,000 comments" in moodvane("publish", file, *site.flags, *fields).stderr
    with site.running("--rule", "paper", "--carry", "none"):
        shown = json_lines(moodvane("tail", *site.flags, "--from-start", "--count", 3000).stdout)
    assert (
        by_id(shown) == json_lines(moodvane("score", file, *fields, "--rule", "paper", "--carry", "none").stdout)[::-1]
    )


def test_rows_expire_while_the_stream_is_idle(site):
    with site.running("--thread-days", 2 / 86_400) as run:
        site.send([{"text": "I love it", "thread": "t"}])
        messages = site.read("contexts-changelog", 6)  # of the thread, the stream and the stream's history
        assert sorted(message.value() is None for message in messages) == [False] * 3 + [True] * 3
        assert run.metric("moodvane_table_rows") == 0


def test_a_worker_that_compiled_is_replaced_once_so_that_the_compilers_memory_is_freed(site, tmp_path):
    def starts(env):
        (log := tmp_path / "starts").write_text("")
        with site.running(env={"PYTHONPATH": str(tmp_path), **env}) as run:
            assert run.metric("moodvane_restarts_total") == 0 and "WARNING" not in run.log
        return log.read_text().count("pipeline.streaming.worker")

    (tmp_path / "sitecustomize.py").write_text(
        f"import sys; print(sys.orig_argv, file=open({str(tmp_path / 'starts')!r}, 'a'), flush=True)"
    )
    starts({})  # fills the usual cache
    kernels = shutil.copytree(_lasting_folder() / "unchecked", tmp_path / "kernels/unchecked")
    for file in list(kernels.rglob("table._reindex*")):
        file.unlink()
    assert [starts({"NUMBA_CACHE_DIR": str(kernels.parent)}) for _ in range(2)] == [2, 1]


@pytest.mark.parametrize("command", [["run", "--metrics-port", free_port()], ["tail"], ["publish", "-"]])
def test_an_unreachable_broker_is_one_line(command):
    address = f"127.0.0.1:{free_port()}"
    assert f"cannot reach Kafka at {address}" in refusal(moodvane(*command, "--brokers", address, stdin=""))


def test_a_taken_port_a_damaged_model_and_a_missing_file_are_one_line_each(site, tmp_path):
    with socket.create_server(("127.0.0.1", 0)) as taken:
        port = taken.getsockname()[1]
        assert f"port {port}" in site.refused("--metrics-port", port)
    (tmp_path / "model").write_bytes(b"not a model")
    assert str(tmp_path / "model") in site.refused("--model", tmp_path / "model")
    for command in (["publish", *site.flags], ["score"], ["demo"]):
        assert "absent.jsonl: No such file" in refusal(moodvane(*command, tmp_path / "absent.jsonl"))
