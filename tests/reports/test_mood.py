import html
import os
import re
import subprocess
import sys

import numpy as np
import pytest

from pipeline.classifier.labels import NEGATIVE, POSITIVE
from pipeline.classifier.ngram.model import NgramModel
from pipeline.files.scoring import score_as_it_comes, score_in_time_order
from pipeline.intake.fields import Fields
from pipeline.intake.times import NO_TIME
from pipeline.job.stages import Scorer
from pipeline.reports.mood import MoodReport
from pipeline.reports.mood_contexts import ContextRanking
from pipeline.reports.mood_sample import ReservoirSample, SampledComment
from pipeline.reports.mood_timeline import Timeline
from pipeline.reports.mood_words import WordCounts
from pipeline.settings import Settings
from tests.ops.tools import need
from tests.support import batch_of

START = 1_700_000_000
GOOD, BAD = "I love the camera, it is great", "The battery is awful, I hate it"


@pytest.fixture
def no_aspects(monkeypatch):
    monkeypatch.setitem(sys.modules, "pipeline.aspects.extractor", None)


def souring(thread="launch", bad=BAD, prefix="c"):
    return [
        {"id": f"{prefix}{n}", "thread": thread, "text": GOOD if n < 40 else bad, "timestamp": START + 60 * n}
        for n in range(100)
    ]


def scored(comments, settings, score=score_in_time_order):
    batches = [batch_of(*comments[at : at + 30]) for at in range(0, len(comments), 30)]
    return score(batches, Scorer(settings), settings, lambda *_: None)


def page_of(comments, title="Mood", score=score_in_time_order, **given):
    report = MoodReport(settings := Settings(model="fast", **given), NgramModel.load())
    for corrected in scored(comments, settings, score):
        report.add(corrected)
    return report.page(title)


def text_of(page):
    return " ".join(html.unescape(re.sub(r"<[^>]*>", " ", page.partition("</style>")[2])).split())


@pytest.mark.parametrize("score", [score_in_time_order, score_as_it_comes])
def test_a_thread_that_sours(no_aspects, score):
    text = text_of(page_of([*souring(), {"text": ""}], score=score))
    assert "Of 101 comments from 14 Nov 2023 to 14 Nov 2023" in text and "1 blank or unreadable" in text
    assert "raised 1 alert" in text and "Not drawn: 1 comment without a time" in text
    assert re.search(
        rf"thread launch 14 Nov 2023, 2\d:\d\d UTC: it is turning sour : 100% of its last \d+ .*{BAD}", text
    )
    assert "thread launch 100 60%" in text and "awful 60" in text and "love 40" in text
    assert "pip install" in text


def test_aspects():
    pytest.importorskip("en_core_web_sm")
    text = text_of(page_of(souring()))
    assert "Most blamed Blamed Praised battery 60 0" in text and "Most praised Blamed Praised camera 0 40" in text


def test_text_elsewhere_or_not_carried(no_aspects):
    nested = [{"thread": "t", "body": {"said": comment["text"]}} for comment in souring()]
    assert "love 40" in text_of(page_of(nested, field=("text=body.said",)))
    text = text_of(page_of(nested, field=("text=body.said",), carry="none"))
    assert "awful 60" in text and "only the openings" in text and "comment number" in text


@pytest.mark.parametrize("context", ["thread", "keyword"])
def test_a_comment_in_two_contexts_counts_once(no_aspects, context):
    text = text_of(page_of(souring(bad="The camera is awful"), keyword=("camera",), context=context))
    assert "Of 100 comments" in text and "keyword camera 100 60%" in text
    assert text.count("awful 60 in a sample of 100 comments") == 2


def test_empty_and_tiny(no_aspects):
    assert "no comments to score" in page_of([])
    assert "Of 1 comment , 100% were negative" in text_of(page_of([{"text": BAD, "timestamp": START}]))
    assert "No comment took a side" in page_of([{"text": None}])


@pytest.mark.parametrize("count", [5, 30_000])
def test_wrong_clocks_and_disorder(count):
    times = np.append((START + 60 * np.arange(count)) * 1000, [0, 4_102_444_800_000, NO_TIME])
    timeline = Timeline()
    for part in np.array_split(np.random.default_rng(0).permutation(times), 3):
        timeline.add(part, np.full(len(part), NEGATIVE), np.full(len(part), POSITIVE))
    series = timeline.series()
    assert (series.timed, series.stray, series.untimed) == (True, 2, 1)
    assert series.counts.sum(axis=0).tolist() == [count, count, count, 0] and 4 < len(series.starts) <= 90


def test_memory_is_bounded():
    comments = [{"text": BAD, "thread": "big" if n % 2 else f"t{n}"} for n in range(300)]
    standings, sample = ContextRanking(capacity=20), ReservoirSample(25, Fields((), ()))
    for batch, *_ in scored(comments, Settings(model="fast")):
        standings.add(batch)
        sample.add(batch, np.arange(len(batch.events)))
    assert standings.most_negative() == [("thread:big", 150, 150)] and not standings.exact
    assert sample.items == [SampledComment(BAD, NEGATIVE, True)] * 25


def test_words_are_distinctive_and_weighed():
    sample = [
        SampledComment("the tuesday was awful, sad 😡", NEGATIVE, True),
        SampledComment("sad but great", POSITIVE, True),
    ] * 5
    usage, model = WordCounts(sample), NgramModel.load()
    assert dict(usage.driving(NEGATIVE, model, 10)) == {"awful": 5, "😡": 5}
    assert usage.driving(POSITIVE, model, 10) == [("great", 5)]
    soured = WordCounts([SampledComment("why would this have to be as sad if awful", NEGATIVE, True)])
    assert soured.driving(NEGATIVE, model, 10, usage) == [("awful", 1)]


def test_a_line_breaks_where_nobody_wrote(no_aspects):
    later = [comment | {"timestamp": comment["timestamp"] + 23_000} for comment in souring()]
    assert page_of([*souring(), *later]).count("<polyline") == 4


def test_markup_stays_text_in_chromium(no_aspects, tmp_path):
    markup = "</bdi></title><script>document.write(1)</script><img src=x>\u202e"
    comments = souring(markup + "w" * 900, f"{BAD} {markup} awful hate worst " + "w" * 5000, "<img src=x>")
    (path := tmp_path / "report.html").write_text(page_of(comments, markup), "utf-8")
    flags = "--headless --disable-gpu --disable-quic --no-first-run --disable-background-networking"
    flags += " --disable-component-update --disable-sync --dump-dom"
    flags += " --no-sandbox" if hasattr(os, "geteuid") and os.geteuid() == 0 else ""
    command = [need("chromium"), *flags.split(), f"--user-data-dir={tmp_path / 'profile'}", path.as_uri()]
    dom = subprocess.run(command, capture_output=True, encoding="utf-8", timeout=120, check=True).stdout
    assert not re.search(r"<(script|img|link|a)\b|\u202e|w{200}", dom)
    for place in ("<h1>", "<small>thread</small> <bdi>", f"<blockquote><bdi>{BAD} "):
        assert place + html.escape(markup[:-1]) in dom
    assert "<bdi>&lt;img src=x&gt;4" in dom and dom.count("<polyline") == 2
