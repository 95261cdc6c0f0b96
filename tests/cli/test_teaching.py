"""`review`, and `train --from`."""

import csv
import random
import re

import numpy as np
import pytest
from click.testing import CliRunner

from pipeline import Analyzer
from pipeline.classifier.examples import LabelledText
from pipeline.classifier.loading import load_model
from pipeline.classifier.teaching.lesson import teach
from pipeline.cli.main import moodvane
from pipeline.columnar.spans import Spans
from pipeline.errors import InputError, ModelError
from tests.support import write_lines

WORDS = {"negative": "glorbed", "positive": "snerped", "neutral": "listed"}
THINGS = ["hero", "weapon", "map", "team", "dragon", "shield", "quest", "skin", "level", "horse"]
JARGON = [
    {"text": f"the {a} and the {b} got {WORDS[k]}", "label": k} for a in THINGS for b in THINGS[:4] for k in WORDS
]


def run(*arguments):
    return CliRunner().invoke(moodvane, list(map(str, arguments)), catch_exceptions=False)


def labels(model, texts):
    return [result.raw_label for result in Analyzer(model=model).analyze(texts)]


@pytest.mark.parametrize("base", ["fast", "general"])
def test_it_learns_all_three_classes_and_keeps_what_it_knew(tmp_path, base):
    output = tmp_path / "ours"
    said = run("train", write_lines(tmp_path / "few.jsonl", JARGON), "--from", base, "-o", output).stderr
    texts = [*(f"my sword got {word}" for word in WORDS.values()), "Terrible service", "Great, thanks", ""]
    assert labels(output, texts) == [*WORDS, "negative", "positive", "unknown"]
    assert [len(re.findall(rf"{name} recall +[\d.]+% +[\d.]+%", said)) for name in WORDS] == [2, 2, 2]
    assert "general check" in said and load_model(base).name in said and output.stat().st_size < 100_000
    model = load_model(str(output))
    assert [model.score(Spans.of([text])).negative[0] for text in texts] == model.score(
        Spans.of(texts)
    ).negative.tolist()


def test_a_model_of_ones_own_is_found_beside_the_new_one_and_must_not_change(tmp_path):
    (folder := tmp_path / "models").mkdir()
    rows, first, second = write_lines(tmp_path / "few.jsonl", JARGON), folder / "first", folder / "second"
    run("train", rows, "-o", first)
    run("train", rows, "--from", first, "-o", second)
    content = second.read_bytes()
    run("train", rows, "--from", first, "-o", second)
    assert second.read_bytes() == content
    with pytest.raises(InputError, match="needs that file as its base"):
        run("train", rows, "--from", second, "-o", first)
    moved = folder.rename(tmp_path / "moved")
    assert labels(moved / "second", [JARGON[0]["text"]]) == ["negative"]
    run("train", rows, "--from", "fast", "-o", moved / "first")
    with pytest.raises(ModelError, match=r"was taught on first-.*train it again"):
        load_model(str(moved / "second"))
    (moved / "first").unlink()
    with pytest.raises(ModelError, match=r"needs its base.*no such file"):
        load_model(str(moved / "second"))


def test_a_file_of_mistakes_mends_them_and_spoils_nothing_else(tmp_path):
    chance, sides = random.Random(0), {"negative": ["awful", "terrible"], "positive": ["great", "lovely"]}
    rows = [
        {"text": f"the {chance.choice(THINGS)} {n} is {chance.choice(sides[side])}", "label": side}
        for n in range(300)
        for side in sides
    ]
    mistakes = [row | {"label": "positive" if row["label"] == "negative" else "negative"} for row in rows[:150]]
    said = run(
        "train", write_lines(tmp_path / "wrong.jsonl", mistakes), "--from", "fast", "-o", tmp_path / "ours"
    ).stderr
    found = labels(tmp_path / "ours", [row["text"] for row in rows])
    assert found[:150] == [row["label"] for row in mistakes] and "cannot show a gain" in said
    assert np.mean([label == row["label"] for label, row in zip(found[150:], rows[150:], strict=True)]) > 0.98


def test_labels_that_are_noise_give_no_model_that_is_worse():
    chance = random.Random(0)
    lesson = teach(load_model("fast"), [LabelledText(row["text"], chance.choice([*WORDS])) for row in JARGON], "noise")
    held, check = lesson.held_out, lesson.check
    assert held.macro_f1(held.after) >= held.macro_f1(held.before)
    assert check.recalls(check.after).mean() >= check.recalls(check.before).mean() - 0.15


def test_a_review_sheet_is_read_back_and_measured_on_its_random_rows(tmp_path):
    clear = [{"text": f"I love the {thing}, it is wonderful {n}"} for thing in THINGS for n in range(40)]
    comments, sheet = (
        [*({"text": row["text"]} for row in JARGON * 2), *clear, {"text": "=1+1 awful"}],
        tmp_path / "todo.csv",
    )
    run("review", source := write_lines(tmp_path / "in.jsonl", comments), "-n", 180, "-o", sheet)
    rows = list(csv.DictReader(sheet.read_text("utf-8-sig").splitlines()))
    assert len({row["text"] for row in rows}) == 180 and {row["label"] for row in rows} == {""}
    jargon = {
        picked: np.mean([" got " in r["text"] for r in rows if r["picked"] == picked])
        for picked in ("random", "doubtful")
    }
    assert jargon["random"] < 0.5 < jargon["doubtful"] and not any(row["text"].startswith("=") for row in rows)
    with pytest.raises(InputError, match="no row has a label"):
        run("train", sheet, "--from", "fast", "-o", tmp_path / "ours")
    truth = {row["text"]: row["label"][:3].upper() for row in JARGON}
    with sheet.open("w", newline="") as file:
        (writer := csv.DictWriter(file, rows[0], delimiter=";")).writeheader()
        writer.writerows(row | {"label": truth.get(row["text"], "pos")} for row in rows)
    assert "60 held-out rows, picked at random" in run("train", sheet, "--from", "fast", "-o", tmp_path / "ours").stderr
    with pytest.raises(InputError, match="has labels in it already"):
        run("review", source, "-o", sheet)


@pytest.mark.parametrize(
    ("written", "flags", "refusal"),
    [
        ([-1, 1.0, "0"], [], None),
        (["NEG", " pos", "Neu"], [], None),
        (["bad", "good", 0], ["--label-map", "bad=neg,Good=positive", "--label-map", "0=neutral"], None),
        ([0, 2, 1], [], "--label-map 0=negative,1=neutral,2=positive"),
        ([0, 1, None], [], "--label-map 0=negative,1=positive"),
    ],
)
def test_labels_as_people_write_them(tmp_path, written, flags, refusal):
    names = dict(zip(WORDS, written, strict=True))
    rows = write_lines(tmp_path / "rows.jsonl", [row | {"label": names[row["label"]]} for row in JARGON])
    for command in (["train", rows, "-o", tmp_path / "ours"], ["evaluate", rows]):
        if refusal:
            with pytest.raises(InputError, match=refusal):
                run(*command)
        else:
            assert run(*command, *flags).exit_code == 0
    assert refusal or labels(tmp_path / "ours", [row["text"] for row in JARGON[:3]]) == [*WORDS]
