import json
from pathlib import Path

import psutil

from pipeline.messages import Aspects
from pipeline.settings import Settings
from pipeline.streaming.aspect_stage import AspectStage
from pipeline.streaming.samples import sample_chunk
from tests.support import eventually, json_lines, moodvane

MENTIONS = "moodvane_aspect_mentions_total"


def reviews(numbers):
    return [{"id": f"r{number}", "text": "The charge is terrible. The screen is superb."} for number in numbers]


def test_aspects_are_written_exactly_once_across_a_crash(site):
    site.create("aspects", partitions=2, max_message_bytes=20_000)
    site.create("comments")
    site.send([*reviews(range(10)), b"not JSON", {"id": "long", "text": "The screen is superb. " * 300}])
    with site.running("--partitions", 1, "--carry", "none", "--aspects", "--aspect", "battery=charge") as run:
        eventually(lambda: run.metric(MENTIONS, 1, aspect="battery", label="negative") == 10)
        assert run.metric(MENTIONS, 1) == 10  # the screen has no name
        main, slow = sorted(psutil.Process(run.process.pid).children(), key=psutil.Process.nice)
        assert slow.nice() > main.nice()
        if (maps := Path(f"/proc/{main.pid}/maps")).exists():
            assert "/spacy/" not in maps.read_text()

        site.send(reviews(range(10, 1000)))
        eventually(lambda: run.metric(MENTIONS, 1) > 10)
        slow.kill()
        assert len(site.results(1001)) == 1001
        messages = site.read("aspects", 1001)
        results = [json.loads(message.value()) for message in messages]
        assert sorted(result["id"] for result in results) == sorted(["long", *(f"r{n}" for n in range(1000))])
        assert [message.key().decode() for message in messages] == [result["id"] for result in results]
        assert [result["id"] for result in results if result["cut"]] == ["long"]
        assert len(site.dead_letters(1)) == 1 and main.is_running()

        def caught_up():
            report = json.loads(moodvane("status", *site.flags).stdout)
            return {stage["stage"]: stage["lag"] for stage in report["stages"]}["aspects"] == 0 and report

        assert {worker["group"] for worker in eventually(caught_up)["workers"]} == {site.prefix, site.topic("aspects")}
        assert json_lines(moodvane("tail", "aspects", *site.flags, "--from-start", "--count", 1).stdout)[0] in results


def test_without_spacy_the_run_ends_with_one_line(site, tmp_path):
    (tmp_path / "spacy.py").write_text("raise ModuleNotFoundError(name='spacy')")
    assert "spacy" in site.refused("--aspects", env={"PYTHONPATH": str(tmp_path)}).lower()


def test_a_comment_that_makes_the_method_raise_is_singled_out():
    analysed = []

    class Fragile:
        names = ()

        def analyze(self, reviews):
            assert "poison" not in [review.text for review in reviews]
            analysed.extend(review.text for review in reviews)
            return [Aspects(1, review.id, "neutral", [], []) for review in reviews]

    chunk = sample_chunk(*(json.dumps({"text": text}).encode() for text in ("a", "poison", "b")))
    AspectStage(Settings(), Fragile()).process(chunk)
    assert [text for text in analysed if len(text) == 1] == ["a", "b"]
    assert [write.topic for write in chunk.outbox.writes] == ["aspects", "dead-letters", "aspects"]
