import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from ops.alerting import alerts_at, simulate
from pipeline.columnar.spans import Spans
from pipeline.context.table import SERIAL
from pipeline.job.partition_state import PartitionState
from pipeline.settings import Settings
from tests.context.support import alerts, event
from tests.support import seeded

N, P = 0.9, 0.1
CALM = [P, P, N, P, P] * 20


def raised(scores, context="thread:t", hours_apart=0, **settings):
    return alerts(
        PartitionState(Settings(**settings)), [event(context, p, 1 + i * hours_apart) for i, p in enumerate(scores)]
    )


def test_jumps_are_caught_soon_and_false_alerts_are_rare():
    caught, _, false = simulate(Settings().alert_threshold, threads=2000, seed=7)
    assert caught >= 0.9
    assert false <= 1


@pytest.mark.parametrize("context", ["thread:t", "keyword:k"])
def test_the_comment_that_completes_the_evidence_raises_it(context):
    ((entry, alert),) = raised([*CALM, *[N] * 30], context, hours_apart=0.4)
    assert (entry, alert.comments, alert.share) == (107, 8, 1)  # 8 log(7 / 2.2) is the first to pass 8.5
    assert alert.baseline == pytest.approx(0.2, abs=0.01)
    assert alert.time_ms == event(context, N, 1 + 107 * 0.4)[2]
    assert [example.id for example in alert.examples] == ["105", "106", "107"]


def test_a_thread_that_is_born_sour_alerts():
    assert [entry for entry, _ in raised([N] * 50)] == [7]


def test_the_cool_down_lasts_for_comments_and_for_time():
    twice = [*[N] * 8, *CALM * 3, *[N] * 20]
    assert len(raised(twice, hours_apart=0.01)) == 2
    assert len(raised(twice, hours_apart=0.001)) == 1
    assert len(raised(twice, hours_apart=0.001, alert_cooldown=0)) == 2


@pytest.mark.parametrize("shape", [(1, 20_000), (500, 40)])
def test_a_stream_that_is_always_sour_does_not_page_for_ever(shape):
    found = alerts_at(np.random.default_rng(0).random(shape) < 0.8, Settings().alert_threshold).ravel()
    assert 1 <= found.sum() <= 3
    assert not found[1000:].any()


def test_examples_leave_with_their_row():
    contexts = PartitionState(Settings())
    alerts(contexts, [event("thread:t", N)] * 7)
    (key,), _ = contexts.table.notes.flush()
    contexts.expire(100 * 86_400)
    assert contexts.table.notes.flush() == ([key], [None])


@seeded
@given(
    st.lists(st.tuples(st.sampled_from(["thread:a", "keyword:b"]), st.sampled_from([N, N, N, P])), min_size=30),
    st.integers(1, 9),
)
def test_batches_and_restores_change_no_alert(comments, size):
    events = [event(context, p, i / 3) for i, (context, p) in enumerate(comments)]
    settings = Settings(alert_threshold=4)
    expected = [(entry, alert.share, len(alert.examples)) for entry, alert in alerts(PartitionState(settings), events)]
    changelog, serial, streams, found = [], 0, 0, []
    for start in range(0, len(events), size):
        contexts = PartitionState(settings)
        for keys, values in changelog:
            contexts.table.load(keys, values)
        contexts.table.loaded(serial)
        contexts.streams[:] = streams
        found += [
            (start + i, alert.share, len(alert.examples)) for i, alert in alerts(contexts, events[start : start + size])
        ]
        changelog += [contexts.table.flush(), tuple(map(Spans.of, contexts.table.notes.flush()))]
        serial, streams = contexts.table.counters[SERIAL], contexts.streams
    assert found == expected
