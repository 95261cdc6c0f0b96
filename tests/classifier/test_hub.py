"""Real models of the Hugging Face hub. The first run downloads a gigabyte."""

import json
import shutil
from pathlib import Path

import pytest
import transformers

from pipeline import Analyzer, MoodvaneError
from pipeline.classifier.hub import sides_of
from pipeline.classifier.loading import load_model
from pipeline.columnar.spans import Spans
from tests.support import json_lines, moodvane

STARS = "nlptown/bert-base-multilingual-uncased-sentiment"
TWO_CLASSES = "distilbert/distilbert-base-uncased-finetuned-sst-2-english"
pytestmark = pytest.mark.timeout(600)


@pytest.fixture(scope="module")
def saved(tmp_path_factory):
    """A tiny model with random weights, in a folder."""
    folder = tmp_path_factory.mktemp("saved") / "my model"
    config = transformers.AutoConfig.from_pretrained(TWO_CLASSES, dim=12, hidden_dim=12, n_layers=1)
    transformers.AutoModelForSequenceClassification.from_config(config).save_pretrained(folder)
    transformers.AutoTokenizer.from_pretrained(TWO_CLASSES).save_pretrained(folder)
    return folder


def changed(saved, tmp_path, **config):
    folder = Path(shutil.copytree(saved, tmp_path / "changed"))
    (folder / "config.json").write_text(json.dumps(json.loads((folder / "config.json").read_text()) | config))
    return folder


def test_stars_become_three_labels():
    texts = ["Produit horrible, à fuir", "It is okay, nothing special", "Absolut fantastisch!", " ", "great " * 50_000]
    results = Analyzer(model=f"hf:{STARS}").analyze(texts)
    assert [result.label for result in results] == ["negative", "neutral", "positive", "unknown", "positive"]
    assert results[0].model.startswith("hf-bert-base-multilingual-uncased-sentiment-")
    assert Analyzer(model=f"hf:{STARS}").explain("The zoom is horrible").words[0].word == "horrible"


def test_two_classes_give_the_scores_of_transformers_own_pipeline_on_clean_text():
    lines = '{"text": "It was fine, I suppose"}\n{"text": "The <b>worst</b> &amp; dullest film https://example.com"}\n'
    outcome = moodvane("score", "-", "--model", f"hf:{TWO_CLASSES}", stdin=lines)
    assert (outcome.returncode, outcome.stderr) == (0, "")
    theirs = transformers.pipeline("text-classification", TWO_CLASSES, top_k=None, device="cpu")
    for result, text in zip(
        json_lines(outcome.stdout), ["It was fine, I suppose", "The worst & dullest film"], strict=True
    ):
        negative = next(each["score"] for each in theirs([text])[0] if each["label"] == "NEGATIVE")
        assert (result["negative"], result["neutral"]) == (pytest.approx(negative, abs=1e-4), 0)


def test_a_folder_is_a_model_whose_scores_ignore_the_batch(saved):
    model, texts = load_model(f"hf:{saved}"), ["one", "a longer text than that", "two"]
    assert model.name.startswith("hf-my-model-")
    assert model.score(Spans.of(texts)).negative.tolist() == [model.score(Spans.of([t])).negative[0] for t in texts]


@pytest.mark.parametrize(
    ("labels", "sides"),
    [
        (["POSITIVE", "NEGATIVE"], [2, 0]),
        (["NEG", "NEU", "POS"], [0, 1, 2]),
        (["Very Negative", "Negative", "Neutral", "Positive", "very_positive"], [0, 0, 1, 2, 2]),
        (["1 star", "2 stars", "3 stars", "4 stars", "5 stars"], [0, 0, 1, 2, 2]),
    ],
)
def test_labels_are_mapped(labels, sides):
    assert sides_of(dict(enumerate(labels))) == sides


@pytest.mark.parametrize(
    ("config", "cause"),
    [
        ({"id2label": {0: "LABEL_0", 1: "LABEL_1"}}, "do not say what they mean"),
        ({"id2label": {0: "joy", 1: "anger"}}, r"\(joy, anger\) are neither"),
        ({"id2label": {0: "neutral", 1: "positive"}}, "are neither"),
        ({"id2label": {0: "1 star", 1: "4 stars"}}, "are neither"),
        ({"problem_type": "regression"}, "gives a number"),
        ({"n_layers": 2}, "no trained text classifier"),
    ],
)
def test_other_models_are_refused_with_the_cause(saved, tmp_path, config, cause):
    with pytest.raises(MoodvaneError, match=f"^cannot use the model hf:.*{cause}"):
        load_model(f"hf:{changed(saved, tmp_path, **config)}")


def test_a_models_own_code_never_runs(saved, tmp_path):
    folder = changed(saved, tmp_path, model_type="own", auto_map={"AutoConfig": "own.Config"})
    (folder / "own.py").write_text(f"open({str(tmp_path / 'ran')!r}, 'w')")
    with pytest.raises(MoodvaneError, match="code of its own"):
        load_model(f"hf:{folder}")
    assert not (tmp_path / "ran").exists()


def test_a_missing_folder_is_refused(tmp_path):
    with pytest.raises(MoodvaneError, match="no such folder"):
        load_model(f"hf:{tmp_path}/missing")
