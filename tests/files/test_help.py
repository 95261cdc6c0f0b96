"""Files that are no known export: guesses that give way, hints, odd values, and small files that unpack to much."""

import csv
import decimal
import io
import json
import os
import resource
import signal
import subprocess
import uuid

import pyarrow as pa
import pyarrow.parquet
import pytest
import xlsxwriter

from pipeline.errors import InputError
from pipeline.files.labelled import read_examples
from pipeline.files.tables import WRITERS
from pipeline.intake.times import NO_TIME
from tests.files.support import EVENING, workbook
from tests.support import MOODVANE, eventually, made_up, moodvane, refusal, write_lines


def test_a_guessed_column_costs_no_rows(read):
    found = read("text,date,at\na,2 days ago,2026-03-04 21:05\nb,yesterday,soon")
    assert (found.times, found.bad) == ([EVENING, NO_TIME], {})
    assert "'date' of in.csv is not used as the timestamp" in found.notes[0] and "row 3: 'soon'" in found.notes[-1]
    rows = [{"text": "a", "conversation": "t", "comment_id": {"n": 1}}] * 2 + [
        {"text": "b", "conversation": "x" * 2000}
    ]
    found = read(json.dumps([*rows, {"text": "c", "conversation": []}]), "a.json")
    assert (found.threads, found.ids[0], found.bad) == (["t", "t", None, None], "a.json:1", {})
    assert list(read("text,when\na,soon", field=("timestamp=when",)).bad) == [2]


def test_an_array_is_never_the_text(read):
    assert read('{"comments": [{"a": 1}], "post": "Good"}', "a.json").texts == ["Good"]
    with pytest.raises(InputError, match=r"--records comments\[\]"):
        read('{"comments": [{"text": "a"}]}', "a.json")


def test_a_line_names_the_likely_column(read, tmp_path):
    (note,) = read("text,likes,tweet_created\na,1772658300,2026-03-04 21:05:00 -0800").notes
    assert note.endswith("add --field timestamp=tweet_created")
    assert read("text,likes\na,1772658300").notes == []
    for header, value, flag in (("grade", 5, "stars=grade"), ("mood", "negative", "label=mood")):
        (tmp_path / "a.csv").write_text(f"text,n,{header}\na,77,{value}")
        with pytest.raises(InputError, match=f"add --field {flag}$"):
            list(read_examples(tmp_path / "a.csv"))
    assert all(
        "is empty" in read(content, name).notes[-1]
        for name, content in (("a.csv", ""), ("b.csv", "text\n"), ("a.json", "[]"))
    )


@pytest.mark.parametrize("settings", [{"no_header": True}, {"field": ("text=2",)}, {"field": ("text=column 2",)}])
def test_a_table_without_a_header(read, settings):
    rows = [["a1", "So good, really"], ["a2", "Bad"]]
    for found in (read('a1;"So good, really"\na2;Bad', **settings), read(workbook(A=rows), "a.xlsx", **settings)):
        assert (found.texts, found.numbers) == (["So good, really", "Bad"], [1, 2])


def test_a_path_reaches_a_key_with_dots(read):
    document = {"after": {"shop.Value": {"body": {"string": "Good"}}}}
    assert read(json.dumps(document), "a.jsonl", field=("text=after.shop.Value.body.string",)).texts == ["Good"]
    assert read(json.dumps(document), "a.json", records="after.shop.Value.body", field=("text=string",)).texts == [
        "Good"
    ]


def test_spaces_and_the_form_of_accents_do_not_split_a_thread(read):
    assert read("text,thread\na,café\nb, cafe\u0301\u00a0\nc,  ").threads == ["café", "café", ""]


def test_a_bad_setting_names_its_place_and_the_valid_values(tmp_path):
    for line, said in (
        ("rule = 'best'", "use adaptive, none or paper"),
        ("partitions = 0", "from 1 to 1,024"),
        ("source = 'y'", "slack"),
    ):
        (tmp_path / "moodvane.toml").write_text(line)
        message = refusal(moodvane("score", "-", cwd=tmp_path, stdin=""))
        assert "moodvane.toml: " in message and said in message
    assert "MOODVANE_RULE: " in refusal(moodvane("score", "-", stdin="", env={"MOODVANE_RULE": "best"}))


def test_an_odd_value_is_written_as_its_json(tmp_path):
    odd = ["1e999", "9" * 5000, "[-1e999]"]
    deep = ["[" * depth + "]" * depth for depth in range(900, 1010)]
    (file := tmp_path / "a.jsonl").write_text("".join(f'{{"text": "zoom", "x": {value}}}\n' for value in odd + deep))
    for name in ("out.csv", "out.parquet"):
        assert "Traceback" not in moodvane("score", file, "-o", tmp_path / name, "--keyword", "zoom").stderr
    assert [row["x"] for row in csv.DictReader(io.StringIO((tmp_path / "out.csv").read_text("utf-8-sig")))][:3] == odd
    table = pyarrow.parquet.read_table(tmp_path / "out.parquet").to_pydict()
    assert (table["x"][:3], table["keywords"][0]) == (odd, ["zoom"])


def test_no_parquet_column_spoils_the_file(read):
    name, india, nanos = uuid.UUID(int=1), pa.timestamp("us", "+05:30"), pa.timestamp("ns", "+05:30")
    columns = {
        "text": pa.array([b"Good", b"\xff"]),
        "id": pa.array([name.bytes] * 2, pa.uuid()),
        "date": pa.array([EVENING * 1000] * 2, india),
        "nested": pa.array([{"at": [1], "raw": b"\xff"}] * 2, pa.struct({"at": pa.list_(nanos), "raw": pa.binary()})),
        "wide": pa.array([decimal.Decimal("9" * 70)] * 2, pa.decimal256(76, 0)),
        "far": pa.array([2**31 - 1, 0], pa.date32()),
        "clock": pa.array([1, 2], pa.time64("ns")),
        "span": pa.array([2**62, 1], pa.duration("s")),
        "by_time": pa.array([[(1, 0.5)], [(2, float("nan"))]], pa.map_(nanos, pa.float64())),
        "by_flag": pa.array([[(True, 1)], []], pa.map_(pa.bool_(), pa.int8())),
    }
    pyarrow.parquet.write_table(pa.table(columns), file := io.BytesIO(), store_schema=False)
    found = read(file.getvalue(), "a.parquet")
    assert (found.texts[0], found.ids, found.times, found.bad) == ("Good", [str(name)] * 2, [EVENING] * 2, {})
    assert found.rows[0]["wide"] == "9" * 70 and found.rows[0]["nested"]["raw"] == "/w=="


@pytest.mark.parametrize("stray", [True, False])
def test_a_small_workbook_that_unpacks_to_gigabytes_is_refused(read, stray):
    with xlsxwriter.Workbook(file := io.BytesIO()) as book:
        sheet = book.add_worksheet()
        sheet.write_column(0, 0, ["text", *["a" * 32_000] * (1 if stray else 30_000)])
        sheet.write("XFD5000" if stray else "B1", "x")
    with pytest.raises(InputError, match=r"past the limits .* save the sheet as CSV"):
        read(file.getvalue(), "a.xlsx")


def test_rare_fields_share_a_column(tmp_path):
    file = write_lines(tmp_path / "a.jsonl", [{"text": "a", f"key{n}": n} for n in range(3000)])
    WRITERS[".csv"]([memoryview(moodvane("score", file).stdout.encode())], out := io.BytesIO())
    rows = list(csv.DictReader(io.StringIO(out.getvalue().decode("utf-8-sig"))))
    assert len(rows[0]) < 220 and (rows[0]["key0"], rows[-1]["other_fields"]) == ("0", '{"key2999":2999}')


def test_sigterm_leaves_no_draft(tmp_path):
    with subprocess.Popen([*MOODVANE, "score", "-", "-o", tmp_path / "out.csv"], stdin=subprocess.PIPE) as score:
        eventually(lambda: list(tmp_path.iterdir()))
        score.terminate()
        assert score.wait() == 128 + signal.SIGTERM and not list(tmp_path.iterdir())


@pytest.mark.parametrize(
    ("closed", "status", "said"), [(0, 0, "stdin is empty"), (1, 1, "standard output: "), (2, 0, "")]
)
def test_a_closed_stream_gives_no_traceback(closed, status, said):
    run = {"input": "Good\n", "capture_output": True, "text": True, "preexec_fn": lambda: os.close(closed)}
    outcome = subprocess.run([*MOODVANE, "score", "-"], **run)
    assert outcome.returncode == status and said in outcome.stderr and "Traceback" not in outcome.stderr


def test_a_full_disk_names_the_file(tmp_path):
    file = write_lines(tmp_path / "a.jsonl", made_up(500))
    for name in ("out.csv", "out.parquet", "out.jsonl"):
        (tmp_path / name).symlink_to("/dev/full")
        assert refusal(moodvane("score", file, "-o", tmp_path / name)).endswith(f"{name}: No space left on device")
    with open("/dev/full", "w") as full:  # noqa: PTH123
        outcome = subprocess.run([*MOODVANE, "score", file], stdout=full, stderr=subprocess.PIPE, text=True)
    assert refusal(outcome).endswith("standard output: No space left on device")
    small = {"preexec_fn": lambda: resource.setrlimit(resource.RLIMIT_FSIZE, (9000, 9000))}
    assert "TMPDIR" in subprocess.run([*MOODVANE, "score", file], capture_output=True, text=True, **small).stderr
