"""The alerts that go by the share of negative comments: `souring` and `born_sour`."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from ops import alerting
from pipeline.job.partition_state import PartitionState
from pipeline.settings import Settings
from tests.context.support import alerts, event, restored
from tests.support import seeded

N, P = 0.9, 0.1
CALM = [P, P, N, P, P] * 20


def raised(scores, context="thread:t", hours_apart=0, **settings):
    events = [event(context, p, 1 + i * hours_apart) for i, p in enumerate(scores)]
    return alerts(PartitionState(Settings(**settings)), events)


def test_jumps_are_caught_soon_and_false_alerts_are_rare():
    caught, _, false = alerting.souring(threads=1000, seed=7)
    assert caught >= 0.92 and false <= 0.7


@pytest.mark.parametrize("context", ["thread:t", "keyword:k"])
def test_an_alert_gives_what_was_measured(context):
    ((entry, alert),) = raised([*CALM, *[N] * 30], context, hours_apart=0.4)
    assert (alert.kind, alert.share, alert.comments) == ("souring", 1, entry - 99) and entry < 110
    assert (alert.baseline, alert.baseline_of, alert.baseline_comments) == (0.2, "context", 100)
    assert alert.time_ms == event(context, N, 1 + entry * 0.4)[2]
    assert [int(example.id) for example in alert.examples] == [entry - 2, entry - 1, entry]


def test_a_thread_is_born_sour_only_beside_other_new_ones_that_were_seen():
    sour = [event("thread:sour", N)] * 50
    assert alerts(PartitionState(Settings()), sour) == []
    others = [event(f"thread:{name}", p) for name in range(30) for p in CALM[:10]]
    ((_, alert),) = alerts(PartitionState(Settings()), others + sour)
    assert (alert.kind, alert.baseline_of) == ("born_sour", "new_contexts") and 285 < alert.baseline_comments <= 300
    assert (alert.baseline, alert.share) == (pytest.approx(0.2, abs=0.001), 1)


def test_no_cold_start_on_a_steady_stream_is_born_sour():
    assert alerting.cold_starts(runs=3, seed=5)[1] == 0


@pytest.mark.parametrize("shape", [(1, 20_000), (500, 40)])
def test_a_stream_that_is_always_sour_pages_nobody(shape):
    assert (alerting.alerts_at(np.random.default_rng(0).random(shape) < 0.8) == "").all()


def test_the_cool_down_lasts_for_comments_and_for_time():
    twice = [*CALM, *[N] * 12, *CALM * 3, *[N] * 20]
    assert len(raised(twice, hours_apart=0.01)) == 2
    assert len(raised(twice, hours_apart=0.001)) == 1
    assert len(raised(twice, hours_apart=0.001, alert_cooldown=0)) == 2


@pytest.mark.parametrize("wrong_hour", [0, 900_000])
@pytest.mark.parametrize("where", [105, 200, 420])
def test_one_wrong_time_does_not_end_a_cool_down(where, wrong_hour):
    events = [event("thread:t", p, 400_000 + i / 1000) for i, p in enumerate([*CALM, *[N] * 12, *CALM * 3, *[N] * 20])]
    events[where] = event("thread:t", N, wrong_hour)
    assert len(alerts(PartitionState(Settings()), events)) == 1


def test_a_keyword_that_is_mentioned_every_25_hours_alerts():
    assert [alert.kind for _, alert in raised([*CALM, *[N] * 15], "keyword:k", hours_apart=25)] == ["souring"]


def test_examples_leave_with_their_row():
    state = PartitionState(Settings())
    alerts(state, [event("thread:t", p) for p in [*CALM, *[N] * 6]])
    (key,) = state.notes.flush()[0].items()
    state.expire(100 * 86_400)
    assert [column.items() for column in state.notes.flush()] == [[key], [None]]


@seeded
@given(
    st.lists(st.tuples(st.sampled_from(["thread:a", "keyword:b"]), st.sampled_from([N, N, N, P])), min_size=30),
    st.integers(1, 9),
)
def test_batches_and_restores_change_no_alert(comments, size):
    comments = [(context, P) for context in ("thread:a", "keyword:b")] * 10 + comments
    events, settings = (
        [event(context, p, i / 3) for i, (context, p) in enumerate(comments)],
        Settings(alert_threshold=4),
    )
    expected = [(entry, alert.share, len(alert.examples)) for entry, alert in alerts(PartitionState(settings), events)]
    state, changelog, found = PartitionState(settings), [], []
    for start in range(0, len(events), size):
        found += [(start + i, a.share, len(a.examples)) for i, a in alerts(state, events[start : start + size])]
        state = restored(state, changelog, settings)
    assert found == expected
