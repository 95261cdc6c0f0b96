"""The manual's page on changing a running pipeline, command by command."""

import json
import shlex

from ops.manual import DOCS
from tests.support import Site, eventually, json_lines, made_up, moodvane
from tests.test_manual import commands


def test_the_pages_commands(site, tmp_path):
    again = Site(site.kafka, f"{site.prefix}-again")
    renamed = {"again": again.prefix, "moodvane.comments": site.topic("comments"), "2026-12-01": "2020-01-01"}
    lines = [[renamed.get(word, word) for word in words] for _, words in commands(DOCS / "changes.md")]
    change, status, topics, rescore, its_status, report, tail = (
        words[: words.index("--metrics-port")] if words[0] == "run" else words for words in lines
    )

    def call(words):
        outcome = moodvane(words[0], *site.flags, *words[1:], cwd=tmp_path)
        assert outcome.returncode == 0, (shlex.join(words), outcome.stderr)
        return outcome.stdout

    with site.running("--start", "earliest") as old:
        site.send(made_up(100))
        site.read("sentiment", 100)
        assert json.loads(call(status))["workers_agree"] and "ignored" not in old.log
        with site.running(*change[1:], "--start", "earliest") as new:
            seen = json.loads(call(status))
            assert "--start earliest is ignored" in new.log
            assert not seen["workers_agree"] and len({worker["name"] for worker in seen["workers"]}) == 2
            (changed,) = (worker for worker in seen["workers"] if worker["settings"])
            assert changed["settings"] == {"keyword": ["battery=akku", "zoom"]} and changed["model"].startswith("fast-")
            labels = {"settings": changed["fingerprint"], "version": changed["version"], "group": site.prefix}
            assert [run.metric("moodvane_build_info", **labels) for run in (old, new)] == [0, 1]
            site.send(made_up(200)[100:])
            site.read("sentiment", 200)
        assert site.topic("replays") in call(topics)
        with again.running(*rescore[1:]):
            eventually(lambda: json.loads(call(its_status))["lag"] == 0)
            call(report)
            rescored = json_lines(call(tail))
    assert (tmp_path / "again.html").stat().st_size
    assert (
        sorted(r["id"] for r in rescored)
        == sorted(r["id"] for r in site.results(200))
        == sorted(f"c{n}" for n in range(200))
    )
