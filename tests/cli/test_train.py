import gzip
import json

import pytest
from click.testing import CliRunner

from pipeline.classifier.ngram.model import NgramModel
from pipeline.cli.train import command
from pipeline.columnar.spans import Spans
from pipeline.errors import InputError
from pipeline.files.labelled import read_examples


def lines(rows):
    return "".join(json.dumps(row) + "\n" for row in rows).encode()


def run(*arguments):
    return CliRunner().invoke(command, list(map(str, arguments)), catch_exceptions=False)


def test_labels_and_gzipped_stars_give_the_same_model_every_time(tmp_path):
    labels, stars, output = tmp_path / "a.jsonl", tmp_path / "b.jsonl.gz", tmp_path / "my shop.safetensors"
    labels.write_bytes(lines({"text": f"order {n} was dire", "label": "negative"} for n in range(30)))
    stars.write_bytes(gzip.compress(lines({"text": f"order {n} was grand", "stars": 5} for n in range(30))))
    result = run(labels, stars, "-o", output)
    first, model = output.read_bytes(), NgramModel.load(output)
    assert (result.exit_code, result.stdout) == (0, "")
    assert model.name.startswith("my-shop-")
    assert model.name in result.stderr
    assert (model.score(Spans.of(["it was dire", "it was grand"])).negative > 0.5).tolist() == [True, False]
    run(labels, stars, "-o", output)
    assert output.read_bytes() == first


def test_lukewarm_and_unlabelled_rows_are_left_out(tmp_path):
    rows = [{"stars": 3}, {"label": "neutral", "stars": 3}, {"label": None}, {"label": "mixed"}]
    rows += [{"label": "Neutral"}, {"stars": "2"}, {"label": "positive", "stars": 9}]
    (tmp_path / "a").write_bytes(b"\xef\xbb\xbf" + lines({"text": "x", **row} for row in rows) + b"\n")
    assert [example.label for example in read_examples(tmp_path / "a")] == ["neutral", "negative", "positive"]


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (b'{"label": "positive"}', "the text is missing"),
        (gzip.compress(b'{"text": "a", "stars": 1}\n')[:-9], "cut off"),
        (b"", "at least 10"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_bad_input_names_its_cause_and_writes_nothing(tmp_path, content, message):
    (tmp_path / "rows").write_bytes(content)
    with pytest.raises(InputError, match=message):
        run(tmp_path / "rows", "-o", tmp_path / "model")
    assert not (tmp_path / "model").exists()


def test_bad_rows_are_named_and_the_rest_are_learnt_from(tmp_path):
    rows = [f"order {n} was {word},,{stars}" for n in range(30) for word, stars in (("dire", 1), ("grand", 5))]
    (tmp_path / "a.csv").write_text("\n".join(["Words,Sentiment,Rating", "a,great,", "b,,9", "c", *rows]))
    result = run(tmp_path / "a.csv", "--field", "text=Words", "-o", tmp_path / "model")
    assert result.exit_code == 1 and (tmp_path / "model").exists()
    for message in ("row 2: the label 'great'", "row 3: `stars` must be", "row 4: the row has 1 cell", "30 negative"):
        assert message in result.stderr


@pytest.mark.parametrize(
    ("source", "output", "message"),
    [
        ("missing", "model", "No such file"),
        ("rows", "missing/model", "folder is missing"),
        ("rows", ".", "not a regular file"),
        ("rows", "rows", "one of the files"),
    ],
)
def test_bad_paths_are_refused(tmp_path, source, output, message):
    (tmp_path / "rows").touch()
    with pytest.raises(InputError, match=message):
        run(tmp_path / source, "-o", tmp_path / output)
