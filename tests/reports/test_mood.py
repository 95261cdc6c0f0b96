import html
import json
import random
import re

import numpy as np
import pytest
from click.testing import CliRunner

from pipeline.classifier.labels import NEGATIVE, POSITIVE
from pipeline.cli.main import moodvane
from pipeline.errors import InputError
from pipeline.intake.times import NO_TIME
from pipeline.reports.mood_timeline import Timeline
from tests.reports.browser import rendered
from tests.support import json_lines, write_lines

START, DAY = 1_700_006_400, 86_400  # 15 November 2023
GOOD, BAD = "I love the camera, it is great", "The battery is awful, I hate it"
COMPLAINTS = [
    "The delay is awful",
    "Terrible, delayed again",
    "I hate these delays",
    "Worst luggage handling &amp; more",
    "Awful, my luggage",
]
PRAISE = ["I love the crew", "Wonderful crew, thanks", "Great legroom", "Excellent, so much legroom"]


def run(*arguments):
    outcome = CliRunner().invoke(moodvane, list(map(str, arguments)), catch_exceptions=False)
    assert outcome.exit_code == 0, outcome.stderr


def fortnight(outage=True, seed=0):
    """A third are complaints. In the second week, one thread also complains of the wifi."""
    chance = random.Random(seed)
    rows = [
        (chance.choice(COMPLAINTS if chance.random() < 1 / 3 else PRAISE), f"t{n % 4}", n * 1200) for n in range(1008)
    ]
    rows += [("The wifi is horrible", "t0", 10 * DAY + n * 60) for n in range(120 * outage)]
    return [
        {"text": f"{text} {n}", "thread": thread, "timestamp": START + at} for n, (text, thread, at) in enumerate(rows)
    ]


def souring(thread="launch", bad=BAD, prefix="c"):
    return [
        {"id": f"{prefix}{n}", "thread": thread, "text": GOOD if n < 40 else bad, "timestamp": START + 60 * n}
        for n in range(100)
    ]


@pytest.fixture
def report(tmp_path):
    def report(comments, *flags, scoring=(), name="out.json"):
        run("score", write_lines(tmp_path / "in.jsonl", comments), "-o", tmp_path / "scored.jsonl", *scoring)
        run("report", tmp_path / "scored.jsonl", "-o", tmp_path / name, *flags)
        return (json.loads if name.endswith("json") else str)((tmp_path / name).read_text())

    return report


def text_of(page):
    return " ".join(html.unescape(re.sub(r"<[^>]*>", " ", page.partition("</style>")[2])).split())


def test_it_says_that_it_is_worse_and_what_drove_it(report):
    data = report(comments := fortnight(), "--since", "2023-11-22")
    week = [comment["text"].lower() for comment in comments if comment["timestamp"] >= START + 7 * DAY]
    themes = {theme["name"][:5]: theme for theme in data["themes"]}
    assert [*themes][:3] == ["wifi", "delay", "lugga"] and data["comments"] == len(week)
    for name in ("wifi", "delay", "lugga"):  # context turns a few of them
        assert themes[name]["comments"] == pytest.approx(sum(name in text for text in week), rel=0.05)
    assert themes["wifi"]["change"] == pytest.approx(120 / len(week), abs=1e-4) and themes["delay"]["change"] < 0
    assert all(len(theme["examples"]) == 3 for theme in data["themes"]) and "&amp;" not in str(data["themes"])
    assert {theme["name"] for theme in data["praise"]} == {"crew", "legroom"}
    assert re.search("period before: worse, by more than chance.*“wifi”.*the thread “t0”", data["answer"])
    assert [(c["context"], len(c["trend"])) for c in data["contexts"] if c["significant"]] == [("thread:t0", 12)]


def test_a_steady_stream_is_no_worse_than_chance(report):
    data = report(fortnight(outage=False))
    assert (
        data["comparison"]["halves"] and not data["comparison"]["significant"] and "chance could make" in data["answer"]
    )


def test_score_every_kind_of_file_and_the_topic_give_the_same_report(tmp_path, site):
    rows = [
        {"Comment": f"-{c['text']}", "label": "x", "thread": c["thread"], "timestamp": c["timestamp"]}
        for c in fortnight()
    ]
    source, made = write_lines(tmp_path / "in.jsonl", rows), []
    for name in ("s.csv", "s.parquet", "s.jsonl"):
        flags = "--keyword", "wifi", "--keyword", "crew", "--alerts", tmp_path / "alerts.jsonl"
        run("score", source, "-o", tmp_path / name, "--report", tmp_path / "a.json", *flags)
        run("report", tmp_path / name, "-o", tmp_path / "b.json")
        made += [json.loads((tmp_path / own).read_text()) for own in ("a.json", "b.json")]
    site.create("sentiment")
    site.send(json_lines((tmp_path / "s.jsonl").read_text()), "sentiment")
    run("report", *site.flags, "-o", tmp_path / "b.json")
    assert all(other == json.loads((tmp_path / "b.json").read_text()) for other in made)
    assert made[0]["alerts"] == json_lines((tmp_path / "alerts.jsonl").read_text()) != []
    assert "keyword:wifi" in [context["context"] for context in made[0]["contexts"]]


def test_the_page_of_a_thread_that_sours(report):
    text = text_of(report([*souring(), {"text": ""}], name="out.html"))
    assert "Of 101 comments, 59% were negative" in text and "1 blank or unreadable" in text
    assert "raised 1 alert" in text and "Not drawn: 1 comment without a time" in text
    assert re.search(
        rf"thread launch 15 Nov 2023, 00:\d\d UTC: it is turning sour : 100% of its last \d+ .*{BAD}", text
    )
    assert "thread launch 100 60%" in text and "battery 60 comments" in text and "camera 40 comments" in text


def test_aspects_are_added_where_some_are_named(report):
    text = text_of(report(souring(), "--aspect", "battery", name="out.html"))
    assert "Most blamed Blamed Praised battery 60 0" in text


def test_text_elsewhere_or_not_carried(report):
    nested, field = (
        [{"thread": "t", "body": {"said": comment["text"]}} for comment in souring()],
        ("--field", "text=body.said"),
    )
    assert report(nested, *field, scoring=field)["themes"][0]["name"] == "battery"
    text = text_of(report(nested, scoring=(*field, "--carry", "none"), name="out.html"))
    assert "carry no text" in text and "comment number" in text and "awful" not in text


def test_empty_tiny_and_wrong_input(report, tmp_path):
    assert (
        "no comments" in report([], name="out.html")
        and "no comments" in report(souring(), "--since", "2030-01-01")["answer"]
    )
    assert "Of 1 comment, 100% were negative" in report([{"text": BAD, "timestamp": START}], name="out.html")
    assert "No comment took a side" in report([{"text": None}], name="out.html")
    for flags, message in [([tmp_path / "in.jsonl"], "holds no results"), (["--since", "soon"], "such as 7d")]:
        with pytest.raises(InputError, match=message):
            run("report", *flags, "-o", tmp_path / "never.json")
    assert not (tmp_path / "never.json").exists()


@pytest.mark.parametrize("count", [5, 30_000])
def test_wrong_clocks_and_disorder(count):
    right = (START + 60 * np.arange(count)) * 1000
    times = np.random.default_rng(0).permutation(np.append(right, [0, 4_102_444_800_000, NO_TIME]))
    timeline = Timeline(times, np.full(len(times), NEGATIVE), np.full(len(times), POSITIVE))
    series = timeline.series()
    assert (series.timed, series.stray, series.untimed, timeline.usual_span()) == (True, 2, 1, (right[0], right[-1]))
    assert series.counts.sum(axis=0).tolist() == [count, count, count, 0] and 4 < len(series.starts) <= 90


def test_markup_stays_text_and_both_pages_fit_a_phone(report, tmp_path):
    markup = "</bdi></title><script>document.write(1)</script><img src=x>\u202e"
    comments = souring(markup + "w" * 900, f"{BAD} {markup} awful hate worst " + "w" * 5000, "<img src=x>")
    report([comment | {"label": "positive"} for comment in [*comments, *fortnight()]], name="out.html")
    run("evaluate", tmp_path / "in.jsonl", "--report", tmp_path / "evaluation.html")
    (dom, width), (other, other_width) = rendered([tmp_path / "out.html", tmp_path / "evaluation.html"], 390)
    assert not re.search(r"<(script|img|link|a)\b|\u202e|w{300}", dom + other) and width == other_width == 390
    for place in ("<small>thread</small> <bdi>", f"<blockquote><bdi>{BAD} "):
        assert place + html.escape(markup[:-1]) in dom
    assert "<bdi>&lt;img src=x&gt;4" in dom and 'class="rule"' in dom
