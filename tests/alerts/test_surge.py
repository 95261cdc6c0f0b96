import numpy as np
import pytest

from ops import alerting
from ops.alerting import DAY, HOUR, MINUTE, alerts_of, traffic
from pipeline import Analyzer


def test_surges_are_caught_in_time_and_false_ones_are_rare():
    assert alerting.surges("smooth", 4, 30 * MINUTE, runs=10, seed=3)[0] == 1
    assert alerting.surges("smooth", 2, 6 * HOUR, runs=10, seed=3)[0] >= 0.9
    assert alerting.false_surges("uneven hours", runs=4, seed=3) < 1


def test_a_surge_gives_what_was_counted():
    times, negative = traffic(np.random.default_rng(0), 8, "smooth", 4, 7.5 * DAY)
    ((entry, alert),) = alerts_of(0, negative, times)
    window = (times > (alert.time_ms // (10 * MINUTE) + 1) * 10 * MINUTE - alert.surge.minutes * MINUTE)[: entry + 1]
    assert (alert.comments, alert.surge.negatives) == (window.sum(), negative[: entry + 1][window].sum())
    assert alert.surge.days == 7 and alert.surge.usual == pytest.approx(50 * alert.surge.minutes / 60, rel=0.25)
    assert alert.baseline == pytest.approx(0.7, abs=0.02)


def test_the_return_from_a_producers_outage_is_no_surge():
    times, negative = traffic(np.random.default_rng(0), 8, "smooth")
    kept = (times < 5.5 * DAY) | (times > 6.2 * DAY)
    assert alerts_of(0, negative[kept], times[kept]) == []


def week(thread_of, event):
    """Comments of a week. In the last hours, `event` says what each extra one is."""
    chance = np.random.default_rng(1)
    times = traffic(chance, 7, "smooth")[0]
    texts = chance.choice(["I love it", "Awful service"], len(times), p=[0.75, 0.25])
    usual = [
        {"text": str(x), "thread": thread_of(n), "timestamp": t}
        for n, (t, x) in enumerate(zip(times.tolist(), texts, strict=True))
    ]
    extra = [event(n) | {"timestamp": int(6.5 * DAY) + n * 15_000} for n in range(500)]
    return [
        c | {"timestamp": 1_700_006_400_000 + c["timestamp"]}
        for c in sorted(usual + extra, key=lambda c: c["timestamp"])
    ]


def alerts_for(comments, **settings):
    analyzer = Analyzer(model="fast", **settings)
    analyzer.analyze(comments)
    return analyzer.alerts


def test_complaints_that_are_spread_over_many_threads_are_a_surge_of_the_stream():
    texts = [
        "The storm cancelled my flight, awful",
        "Terrible, another cancelled flight",
        "Cancelled flight. Horrible.",
    ]
    comments = week(str, lambda n: {"text": texts[n % 3], "thread": f"new {n}", "link": f"https://example.com/{n}"})
    (alert,) = alerts_for(comments, field=["url=link"])
    assert (alert.kind, alert.context, alert.about[0]) == ("surge", "stream", "cancelled flight")
    assert any(example.url.startswith("https://example.com/") for example in alert.examples if example.url)


def test_a_thread_that_sours_as_it_surges_raises_one_alert():
    comments = week(lambda n: "ab"[n % 2], lambda n: {"text": "Horrible outage", "thread": "a"})
    assert [alert.context for alert in alerts_for(comments)] == ["thread:a"]
