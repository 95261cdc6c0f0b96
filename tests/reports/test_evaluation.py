import random

import numpy as np
import pytest
from sklearn import metrics

from pipeline.files.scoring import score_in_time_order
from pipeline.reports.evaluation import evaluate
from pipeline.reports.measures import lone_dissent
from pipeline.reports.replay import gather, replay, shuffled, threads_of
from pipeline.settings import Settings
from tests.support import batch_of, made_up


def test_measures_agree_with_scikit_learn():
    chance = random.Random(0)
    rows = [row | {"label": chance.choice(["positive", "Negative", "NEUTRAL"])} for row in made_up(400)]
    stream = gather([batch_of(*rows)], Settings(), lambda *_: None)
    verdicts, polar = replay(stream, Settings(rule="paper")), stream.truth < 2
    truth, called = stream.truth[polar], verdicts["negative"][polar] > 5000
    found = evaluate(stream, Settings()).rules["paper"].measures
    scores, bins = verdicts["negative"][polar] / 10_000, np.minimum(verdicts["negative"][polar] // 1000, 9)
    error = sum((bins == b).mean() * abs(scores[bins == b].mean() - truth[bins == b].mean()) for b in set(bins))
    assert found["calibration_error"].value == pytest.approx(error)
    for name, value in {
        "accuracy": metrics.accuracy_score(truth, called),
        "balanced_accuracy": metrics.balanced_accuracy_score(truth, called),
        "macro_f1": metrics.f1_score(truth, called, average="macro"),
        "negative_recall": metrics.recall_score(truth, called),
        "three_class_recall": metrics.recall_score(stream.truth, verdicts["label"], labels=[0, 1, 2], average="macro"),
    }.items():
        assert found[name].low < found[name].value == pytest.approx(value)


def test_lone_dissent_needs_over_two_thirds_positive():
    found = lone_dissent(np.array([0, 0, 1, 0, 0, 0, 1]), np.array([0, 0, 0, 1, 1, 1, 1]))
    assert np.flatnonzero(found).tolist() == [6]


def test_the_replay_is_what_score_gives_in_time_order():
    batch, settings = batch_of(*(row | {"stars": 5} for row in reversed(made_up(300)))), Settings(keyword=("battery",))
    ((scored, verdicts, _),) = score_in_time_order([batch], settings, lambda *_: None)
    replayed = replay(gather([batch], settings, lambda *_: None), settings)
    assert replayed.tolist() == verdicts[scored.events["whole"] == 1][::-1].tolist()


def test_shuffling_moves_only_the_threads():
    stream = gather([batch_of(*(row | {"stars": 1} for row in made_up(300)))], Settings(), lambda *_: None)
    control = shuffled(stream)
    assert (control.events["negative"] == stream.events["negative"]).all()
    assert (threads_of(control.comments) != threads_of(stream.comments)).mean() > 0.5
    assert sorted(threads_of(control.comments)) == sorted(threads_of(stream.comments))
