import random

import numpy as np
import pytest
from sklearn import metrics

from pipeline import Analyzer
from pipeline.files.scoring import score_in_time_order
from pipeline.job.stages import Scorer
from pipeline.reports.evaluation import evaluate
from pipeline.reports.metrics import lone_dissent
from pipeline.reports.replay import replay, score_labelled, shuffled, threads_of
from pipeline.settings import Settings
from tests.support import batch_of, made_up

FAST = Settings(model="fast")
CLASSES = ["negative", "neutral", "positive"]


def test_measures_agree_with_scikit_learn():
    chance = random.Random(0)
    rows = [row | {"label": chance.choice(["positive", "Negative", "NEUTRAL"])} for row in made_up(400)]
    stream = score_labelled(lambda _: [batch_of(*rows)], FAST, lambda *_: None)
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
    batch, settings = (
        batch_of(*(row | {"stars": 5} for row in reversed(made_up(300)))),
        Settings(model="fast", keyword=("battery",)),
    )
    ((scored, verdicts, _),) = score_in_time_order([batch], Scorer(settings), settings, lambda *_: None)
    replayed = replay(score_labelled(lambda _: [batch], settings, lambda *_: None), settings)
    assert replayed.tolist() == verdicts[scored.events["is_primary"] == 1][::-1].tolist()


def test_shuffling_moves_only_the_threads():
    stream = score_labelled(lambda _: [batch_of(*(row | {"stars": 1} for row in made_up(300)))], FAST, lambda *_: None)
    control = shuffled(stream)
    assert (control.events["negative"] == stream.events["negative"]).all()
    assert (threads_of(control.comments) != threads_of(stream.comments)).mean() > 0.5
    assert sorted(threads_of(control.comments)) == sorted(threads_of(stream.comments))


@pytest.mark.parametrize("rule", ["adaptive", "none"])
def test_the_headline_is_for_the_label_that_score_delivers(rule):
    chance, settings = random.Random(0), Settings(model="fast", rule=rule, keyword=("battery",))
    rows = [row | {"label": chance.choice(CLASSES)} for row in made_up(600)] + [{"text": "", "label": "neutral"}]
    delivered = {r.id: r.label for r in Analyzer(model="fast", rule=rule, keyword=["battery"]).analyze(rows[:-1])}
    truth, called = [row["label"] for row in rows], [*delivered.values(), "unknown"]
    shuffled_rows = [*chance.sample(rows[:-1], 600), rows[-1]]
    batches = [batch_of(*shuffled_rows[start : start + 100]) for start in range(0, len(rows), 100)]
    head = evaluate(score_labelled(lambda _: batches, settings, lambda *_: None), settings).headline

    assert head.accuracy == pytest.approx(metrics.accuracy_score(truth, called))
    assert head.macro_f1 == pytest.approx(metrics.f1_score(truth, called, labels=CLASSES, average="macro"))
    assert list(head.recall.values()) == pytest.approx(
        metrics.recall_score(truth, called, labels=CLASSES, average=None)
    )
    assert head.confusion["neutral"]["unknown"] == called.count("unknown") and head.verdict.startswith("Poor")
    by_id = {row["id"]: row for row in rows[:-1]}
    named = [miss for miss in head.worst_misses if miss.text]
    assert len(named) >= 9
    for miss in named:
        assert (miss.text, miss.expected) == (by_id[miss.id]["text"], by_id[miss.id]["label"])
        assert miss.label == delivered[miss.id] != miss.expected and miss.confidence < 0.05


def test_a_neutral_call_on_an_opinion_is_a_miss():
    rows = [{"text": "I love it", "label": "positive"}, {"text": "The shop opens on Monday at 9", "label": "negative"}]
    head = evaluate(score_labelled(lambda _: [batch_of(*rows)], FAST, lambda *_: None), FAST).headline
    assert (head.accuracy, head.recall) == (0.5, {"negative": 0, "positive": 1})
    assert [(miss.expected, miss.label) for miss in head.worst_misses] == [("negative", "neutral")]
