import pytest

from pipeline import Analyzer
from pipeline.streaming.backlog import BacklogWatch
from tests.support import eventually, made_up


def advice_over(seconds, lag, rate, slow=True):
    watch = BacklogWatch("general-3f9a", slow)
    return [line for now in range(0, seconds, 5) if (line := watch.advice(now, lag(now), rate * now))]


def test_a_worker_that_loses_ground_says_what_to_do_every_ten_minutes():
    first, _ = advice_over(700, lambda now: 1 + 100 * now, rate=300)
    assert "3,001 comments behind, scores 300 a second, and more keep coming" in first
    assert "--workers" in first and first.endswith("--model fast")


def test_an_outage_is_not_taken_for_a_slow_worker():
    watch = BacklogWatch("fast", slow=False)
    assert not any(watch.advice(now, 10 + 500 * now, 500 * min(now, 5)) for now in range(0, 120, 5))


def test_a_long_backlog_is_told_with_the_time_left():
    (line,) = advice_over(60, lambda now: 10**9 - 200_000 * now, rate=200_000, slow=False)
    assert "about 83 minutes" in line and "--model" not in line


@pytest.mark.parametrize(
    ("lag", "rate"),
    [(lambda now: 50, 300), (lambda now: max(0, 60_000 - 300 * now), 300), (lambda now: 1 + now, 0)],
    ids=["keeps up", "catches up", "stalled"],
)
def test_other_workers_say_nothing(lag, rate):
    assert not advice_over(400, lag, rate)


def test_results_flow_and_probes_answer_while_the_default_model_works_off_a_backlog(site):
    comments = made_up(30_000)
    site.create("comments")
    site.send(comments)
    with site.running("--partitions", 1, env={"MOODVANE_MODEL": ""}) as run:
        eventually(lambda: run.metric("moodvane_comments_total") >= 300)
        eventually(lambda: run.metric("moodvane_lag_comments", stage="classifier") > 10_000)
        assert run.get("/healthz")[0] == 200
    results, expected = site.results(300)[:300], Analyzer(partitions=1).analyze(comments[:300])
    assert [(r["model"], r["raw_negative"], r["label"]) for r in results] == [
        (r.model, r.raw_negative, r.label) for r in expected
    ]
    assert results[0]["model"].startswith("general-")
