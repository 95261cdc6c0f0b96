import gzip
import json

from pipeline.reports.console import fit
from tests.support import json_lines, made_up, moodvane, refusal, write_lines


def test_a_gzipped_file_and_standard_input_give_the_plain_files_results(tmp_path):
    plain = write_lines(tmp_path / "in.jsonl", made_up(15_000))
    (tmp_path / "in.gz").write_bytes(gzip.compress(b"\xef\xbb\xbf" + plain.read_bytes().replace(b"\n", b"\r\n\r\n")))
    expected = moodvane("score", plain).stdout
    assert len(json_lines(expected)) == 15_000
    assert moodvane("score", tmp_path / "in.gz").stdout == expected
    assert moodvane("score", "-", stdin=plain.read_text().rstrip()).stdout == expected


def test_a_file_is_taken_in_time_order_and_written_in_row_order(tmp_path):
    comments = [{"text": "I love it", "thread": "t", "timestamp": time} for time in (30, 10, 20)]
    results = json_lines(moodvane("score", write_lines(tmp_path / "in.jsonl", comments)).stdout)
    assert [(r["id"], r["context_size"]) for r in results] == [("in.jsonl:1", 2), ("in.jsonl:2", 0), ("in.jsonl:3", 1)]


def test_bad_rows_are_named_and_the_rest_are_scored(tmp_path):
    (tmp_path / "in.jsonl").write_text(
        f'{{"text": "a"}}\n\n{{oops\n{json.dumps({"text": "a" * 3_000_000})}\n{{"text": "b"}}'
    )
    outcome = moodvane("score", tmp_path / "in.jsonl")
    assert outcome.returncode == 1
    assert [result["id"] for result in json_lines(outcome.stdout)] == ["in.jsonl:1", "in.jsonl:5"]
    assert "row 3: the record is not valid JSON" in outcome.stderr
    assert "row 4: the record is too large" in outcome.stderr


def test_a_cut_off_file_leaves_no_output_and_the_input_is_never_overwritten(tmp_path):
    file = write_lines(tmp_path / "in.jsonl", made_up(500))
    (tmp_path / "in.gz").write_bytes(gzip.compress(file.read_bytes())[:-50])
    assert "cut off" in refusal(moodvane("score", tmp_path / "in.gz", "-o", tmp_path / "out.jsonl"))
    assert "is the input" in refusal(moodvane("score", file, "-o", file))
    assert sorted(path.name for path in tmp_path.iterdir()) == ["in.gz", "in.jsonl"]


def test_a_flag_beats_a_variable_which_beats_the_settings_file(tmp_path):
    (tmp_path / "moodvane.toml").write_text('keyword = ["a"]\nthread-days = 3')

    def keywords(*flags, **env):
        return json.loads(moodvane("score", "-", *flags, stdin='{"text": "a b c d"}', env=env, cwd=tmp_path).stdout)[
            "keywords"
        ]

    assert keywords() == ["a"]
    assert keywords(MOODVANE_KEYWORD="b;c") == ["b", "c"]
    assert keywords("--keyword", "d", MOODVANE_KEYWORD="b") == ["d"]
    (tmp_path / "moodvane.toml").write_text('keywords = ["a"]')
    assert "no setting 'keywords'" in refusal(moodvane("score", "-", stdin="", cwd=tmp_path))


def test_a_table_cell_holds_escape_codes_as_text():
    assert fit("\x1b[2J日本語です", 12) == "\\x1b[2J日本…"
