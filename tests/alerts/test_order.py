"""One outbreak is one alert, in whatever order and with whatever clocks its comments arrive."""

import numpy as np
import pytest

from ops.alerting import DAY, HOUR, MINUTE, alerts_of, traffic
from pipeline.context.events import KEYWORD, THREAD

START = 20_000 * DAY


def outbreak(chance, minutes_apart=1.0):
    """600 comments at 20% negative, 120 at 80%, and 600 at 20% again."""
    negative = chance.random(1320) < np.repeat([0.2, 0.8, 0.2], [600, 120, 600])
    return START + (np.arange(1320) * minutes_apart * MINUTE).astype(np.int64), negative


def backlog(chance, size):
    """The order of a backlog on four partitions, which are read one after the other."""
    return np.argsort(chance.integers(4, size=size), kind="stable")


DISORDERS = {
    "none": lambda chance, times: (np.arange(len(times)), times),
    "a backlog": lambda chance, times: (backlog(chance, len(times)), times),
    "shuffled nearby": lambda chance, times: (np.argsort(times + chance.normal(0, 10 * MINUTE, len(times))), times),
    "shuffled whole": lambda chance, times: (chance.permutation(len(times)), times),
    "either side of the hour": lambda chance, times: (
        np.arange(len(times)),
        START + chance.choice([-2000, 2000], len(times)),
    ),
    "three clocks": lambda chance, times: (
        np.arange(len(times)),
        times + chance.choice([-HOUR, 0, 2 * HOUR], len(times)),
    ),
}


@pytest.mark.parametrize("kind", [THREAD, KEYWORD])
@pytest.mark.parametrize("disorder", DISORDERS)
def test_one_outbreak_is_one_alert(disorder, kind):
    counts = []
    for seed in range(20):
        times, negative = outbreak(chance := np.random.default_rng(seed))
        order, stamps = DISORDERS[disorder](chance, times)
        counts.append(len(alerts_of(0, negative[order], stamps[order], kind=kind)))
    assert counts.count(1) >= 17 and counts.count(0) <= 1, counts  # the rest are the detectors' own false alerts


@pytest.mark.parametrize("surging", [False, True])
def test_a_backlog_is_no_surge_and_hides_none(surging):
    chance = np.random.default_rng(0)
    times, negative = traffic(chance, 8, "smooth", 4, 7.75 * DAY if surging else np.inf)
    live = np.flatnonzero(times < 7 * DAY)
    order = np.concatenate([live, len(live) + backlog(chance, len(times) - len(live))])
    assert [alert.kind for _, alert in alerts_of(0, negative[order], times[order])] == ["surge"] * surging
