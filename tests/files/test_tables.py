import csv
import subprocess

import pyarrow.parquet
import pytest

from tests.support import MOODVANE, json_lines, made_up, moodvane, refusal, write_lines

ROWS = [
    {"id": "007", "text": '=HYPERLINK("x") is\n"awful"', "Label": "mine", "n": 1, "big": 2**62, "huge": 2**70},
    {"id": "-5", "text": "@you naïve zoom", "n": 1.5, "big": 1, "user": {"name": "u1"}, "=late": True},
]


@pytest.fixture
def file(tmp_path):
    return write_lines(tmp_path / "in.jsonl", ROWS)


def test_csv_keeps_the_users_columns_and_runs_no_formula(file, tmp_path):
    assert moodvane("score", file, "-o", tmp_path / "out.CSV", "--keyword", "zoom").returncode == 0
    with (tmp_path / "out.CSV").open(encoding="utf-8-sig", newline="") as text:
        first, second = csv.DictReader(text)
    assert list(first)[:10] == ["id", "text", "Label", "n", "big", "huge", "user", "'=late", "moodvane_id", "time_ms"]
    assert (first["id"], first["text"], first["Label"], first["huge"]) == (
        "007",
        "'" + ROWS[0]["text"],
        "mine",
        str(2**70),
    )
    assert (second["id"], second["text"], second["user"], second["keywords"]) == (
        "-5",
        "'@you naïve zoom",
        '{"name":"u1"}',
        "zoom",
    )
    assert first["moodvane_label"] == json_lines(moodvane("score", file).stdout)[0]["label"]


def test_parquet_keeps_values_whole(file, tmp_path):
    assert moodvane("score", file, "-o", tmp_path / "out.parquet").returncode == 0
    table = pyarrow.parquet.read_table(tmp_path / "out.parquet").to_pydict()
    assert table["text"] == [row["text"] for row in ROWS]
    assert (table["n"], table["big"], table["huge"], table["=late"]) == (
        [1, 1.5],
        [2**62, 1],
        [str(2**70), None],
        [None, True],
    )
    assert table["negative"] == [result["negative"] for result in json_lines(moodvane("score", file).stdout)]


def test_outputs_that_cannot_be_written_are_refused(file, tmp_path):
    assert ".jsonl, .csv or .parquet" in refusal(moodvane("score", file, "-o", tmp_path / "out.xlsx"))
    assert "its own name" in refusal(
        moodvane("score", file, "-o", tmp_path / "a.jsonl", "--alerts", tmp_path / "a.jsonl")
    )
    assert "is the input" in refusal(moodvane("score", file, "--report", file))
    assert [path.name for path in tmp_path.iterdir()] == ["in.jsonl"]


def test_a_closed_pipe_ends_it_quietly(tmp_path):
    command = [*MOODVANE, "score", write_lines(tmp_path / "many.jsonl", made_up(20_000))]
    with subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.PIPE) as score:
        assert score.stdout.readline().startswith(b'{"v":1')
        score.stdout.close()
        assert b"pipe" not in score.stderr.read().lower()
