import math

import pytest
from hypothesis import given
from hypothesis import strategies as st

from pipeline.classifier.labels import NEGATIVE, NEUTRAL, ONE, POSITIVE
from pipeline.context.events import NO_SCORE
from pipeline.job.partition_state import PartitionState
from pipeline.settings import Settings
from tests.context.support import correct, event
from tests.support import seeded

N, P = 0.9, 0.1


def corrected(earlier, c, context="thread:a", **settings):
    contexts = PartitionState(Settings(rule="paper", **settings))
    return correct(contexts, [event(context, score) for score in [*earlier, c]])[-1]


@pytest.mark.parametrize("context", ["thread:a", "keyword:a"])
@pytest.mark.parametrize(
    ("earlier", "c", "settings", "expected"),
    [
        ([], 0.48, {}, 0.48),  # n = 0
        ([N, N, N, P], 0.48, {}, 0.5823),  # 0.48 + e^-0.2 * 0.5 * 0.25; n is within the trend length
        ([P] * 8, 0.52, {}, 0.3153),  # 0.52 - e^-0.2 * 0.5 * 0.5; s_n = 0 has no trend
        ([P] * 5 + [N] * 5, 0.5, {}, 1.0),  # E1 = 0, E2 = 1
        ([P] * 15 + [N] * 5, 0.45, {}, 0.5574),  # 0.45 + e^-1.25 * (-0.125 + 0.5 * min(1, 3))
        ([N] * 2 + [P] * 8, 0.5, {}, 0.0),  # 0.5 - 0.15 - 0.5, clamped
        ([N] * 9, 0.3, {}, 0.3),  # e^-20: a confident score stays
        ([N] * 9, 0.3, {"z": 10}, 0.4676),  # 0.3 + e^-0.4 * 0.25
        ([N, P, P, N, N], 0.5, {"w1": 1, "w2": 0.3, "trend": 2}, 0.8),  # 0.5 + 0.1 + 0.3 * (1 / 0.6 - 1)
    ],
)
def test_values_worked_out_from_the_equations(context, earlier, c, settings, expected):
    assert corrected(earlier, c, context, **settings)["negative"] / ONE == pytest.approx(expected, abs=1e-9)


def test_one_half_is_not_negative():
    assert corrected([], 0.5)["label"] == POSITIVE
    assert corrected([0.5], 0.1)["share"] == 0
    assert corrected([], 0.5001)["label"] == NEGATIVE


def test_neutral_comments_stay_neutral_and_enter_no_share():
    events = [event("thread:a", N), event("thread:a", N, neutral=True), event("thread:a", P), event("thread:a", P)]
    verdicts = correct(PartitionState(Settings(rule="paper")), events)
    assert verdicts["size"].tolist() == [0, 1, 1, 2]
    assert verdicts["share"].tolist() == [NO_SCORE, ONE, ONE, ONE / 2]
    assert verdicts["label"][1] == NEUTRAL


@seeded
@given(st.lists(st.integers(3500, 6500), max_size=90), st.integers(1, 64))
def test_a_stream_follows_the_equations_on_raw_verdicts(scores, trend):
    verdicts = correct(
        PartitionState(Settings(rule="paper", trend=trend)), [event("thread:a", s / ONE) for s in scores]
    )
    for n, (score, verdict) in enumerate(zip(scores, verdicts, strict=True)):
        c, before = score / ONE, [s > 5000 for s in scores[:n]]
        s_n = sum(before) / n if n else 0.5
        e2 = min(1, sum(before[-trend:]) / trend / s_n - 1) if n > trend and s_n else 0
        expected = c + math.exp(-500 * (c - 0.5) ** 2) * (0.5 * (s_n - 0.5) + 0.5 * e2)
        assert verdict["negative"] / ONE == pytest.approx(min(1, max(0, expected)), abs=6e-5)
