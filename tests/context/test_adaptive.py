import numpy as np
import pytest

from pipeline.classifier.labels import NEGATIVE, ONE
from pipeline.job.partition_state import PartitionState
from pipeline.settings import Settings
from tests.context.support import correct, event


def stream(moods, size=20_000, base=0.5):
    """Calibrated scores of a classifier that is right four times in five, for threads with these negative shares."""
    chance = np.random.default_rng(1)
    threads = chance.integers(len(moods), size=size)
    truth = chance.random(size) < np.asarray(moods)[threads]
    evidence = 1.7 * (chance.normal(size=size) + 0.85 * (2 * truth - 1))
    return threads, truth, 1 / (1 + np.exp(-evidence) * (1 - base) / base)


def gain(threads, truth, scores, kind="thread"):
    verdicts = correct(
        PartitionState(Settings()), [event(f"{kind}:{t}", p) for t, p in zip(threads, scores, strict=True)]
    )
    return 100 * (np.mean((verdicts["label"] == NEGATIVE) == truth) - np.mean((scores > 0.5) == truth))


@pytest.mark.parametrize("kind", ["thread", "keyword"])
def test_it_gains_where_contexts_have_moods(kind):
    assert gain(*stream([0.1, 0.9] * 200), kind) > 8


@pytest.mark.parametrize(("share", "base"), [(0.5, 0.5), (0.1, 0.1), (0.9, 0.9)])
def test_it_costs_next_to_nothing_where_they_have_none(share, base):
    assert gain(*stream([share] * 400, base=base)) > -0.2


def test_the_mood_of_the_whole_stream_is_not_fed_back():
    threads, _, scores = stream([0.1] * 400)
    events = [event(f"thread:{t}", p) for t, p in zip(threads, scores, strict=True)]
    moved = correct(PartitionState(Settings()), events)["negative"] / ONE - scores
    assert abs(moved[5000:].mean()) < 0.005


def test_trust_is_lost_when_threads_stop_meaning_anything():
    contexts = PartitionState(Settings())
    moved = []
    for name, moods in (("a", [0.1, 0.9] * 200), ("b", [0.5] * 400)):
        threads, _, scores = stream(moods)
        verdicts = correct(contexts, [event(f"thread:{name}{t}", p) for t, p in zip(threads, scores, strict=True)])
        moved.append(np.abs(verdicts["negative"] / ONE - scores)[-2000:].mean())
    assert moved[0] > 0.1 > 0.01 > moved[1]


def test_a_keywords_hours_add_up_to_what_one_row_would_hold():
    scores = [0.9, 0.8, 0.2, 0.95, 0.7, 0.6, 0.85, 0.45] * 10
    spread, together = (
        correct(PartitionState(Settings()), [event("keyword:k", p, i * step) for i, p in enumerate(scores)])
        for step in (0.25, 0)
    )
    assert spread["negative"].tolist() == pytest.approx(together["negative"].tolist(), abs=1)


def test_a_first_comment_keeps_its_score_and_a_sour_thread_turns_a_doubtful_one():
    verdicts = correct(PartitionState(Settings()), [event("thread:t", p) for p in (0.9, 0.95, 0.9, 0.97, 0.4)])
    assert verdicts["negative"][0] == 9000
    assert verdicts["label"][-1] == NEGATIVE
