import gzip
import io
import json
import re
import sys
from datetime import UTC, datetime

import polars as pl
import pytest

from pipeline.errors import InputError, SettingsError
from pipeline.files.labelled import read_examples
from pipeline.files.publishing import outgoing
from pipeline.files.reading import STANDARD_INPUT, open_source, progress, streams
from pipeline.intake.times import NO_TIME
from pipeline.settings import Settings
from tests.files.support import EVENING, Outcome, table, workbook

if sys.version_info >= (3, 14):
    from compression import zstd
else:
    from backports import zstd

ROWS = [
    {"ID": "007", "Body": 'Très bon café, "naïve"; à refaire', "Date": "2026-03-04 21:05"},
    {"ID": "1234567890123456789", "Body": "two\nlines", "Date": "2026-03-05 08:00"},
]


def parquet(rows):
    pl.DataFrame(rows).write_parquet(out := io.BytesIO())
    return out.getvalue()


def wide_zstd(data):
    packer = zstd.ZstdCompressor()
    packed = bytearray(packer.compress(data) + packer.flush())
    packed[5] = (31 - 10) << 3  # the frame's window descriptor: 2 GiB
    return bytes(packed)


FORMS = {
    "a.csv": table(ROWS).encode(),
    "semicolons.csv": table(ROWS, ";").encode("utf-8-sig"),
    "a.tsv": table(ROWS, "\t").encode(),
    "unicode.txt": table(ROWS, "\t").encode("utf-16"),
    "windows.csv": table(ROWS).encode("cp1252"),
    "title.csv": f"Comments\n\n{table(ROWS)}\n,,\n".encode(),
    "sep.csv": f"sep=;\n{table(ROWS, ';')}".encode(),
    "a.csv.gz": gzip.compress(table(ROWS).encode()),
    "a.json": json.dumps(ROWS, indent=2).encode(),
    "wide.json": json.dumps(ROWS).encode("utf-16"),
    "lines.json": "\n".join(map(json.dumps, ROWS)).encode(),
    "dump.zst": wide_zstd("\n".join(map(json.dumps, ROWS)).encode()),
    "a.parquet": parquet(ROWS),
    "a.xlsx": workbook(About=[["An export"]], Data=[[], ["Comments"], ROWS[0], *(row.values() for row in ROWS)]),
}


@pytest.mark.parametrize("piped", [False, True])
@pytest.mark.parametrize("name", FORMS)
def test_every_form_gives_the_users_own_rows(read, monkeypatch, name, piped):
    monkeypatch.setattr(sys, "stdin", io.TextIOWrapper(io.BytesIO(FORMS[name])))
    found = Outcome(STANDARD_INPUT) if piped else read(FORMS[name], name)
    assert [list(row.items()) for row in found.rows] == [list(row.items()) for row in ROWS]
    assert (found.ids, found.times[0], found.bad) == (["007", "1234567890123456789"], EVENING, {})
    assert found.notes[-1].endswith("text=Body, id=ID, timestamp=Date")


def test_plain_lines_and_the_usual_names_need_no_remark(read):
    found = read('Good, really\n\n"Bad\n[deleted]', "in.txt")
    assert (found.texts, found.numbers, found.notes) == (["Good, really", '"Bad', "[deleted]"], [1, 3, 4], [])
    assert read("id,text\n1,a").notes == []
    assert read("text\nGood; really\nBad; truly").texts == ["Good; really", "Bad; truly"]


def test_a_space_after_each_separator_is_not_part_of_the_cells(read):
    assert read('id, text, thread\n1, "a, b", t').rows == [{"id": "1", "text": "a, b", "thread": "t"}]


@pytest.mark.parametrize("text", ["№1", "😍😍😍", "¯\\_(ツ)_/¯", "é"])
def test_utf8_is_never_taken_for_a_code_page(read, text):
    assert read(f"text\n{text}\n").texts == [text]


def test_typed_formats_keep_their_types(read):
    when = datetime(2026, 3, 4, 21, 5)
    sheet = read(workbook(A=[[], ["id", "text", "date"], [12, 10, when]]), "a.xlsx")
    assert (sheet.rows, sheet.numbers) == ([{"id": 12, "text": "10", "date": "2026-03-04T21:05:00"}], [3])
    for moment in (when, when.replace(tzinfo=UTC)):
        found = read(parquet([{"id": 2**62 + 1, "text": b"a", "date": moment, "tags": ["x"]}]), "a.parquet")
        assert (found.ids, found.texts, found.times, found.rows[0]["tags"]) == (
            [str(2**62 + 1)],
            ["a"],
            [EVENING],
            ["x"],
        )


@pytest.mark.parametrize(
    ("name", "content", "settings", "message"),
    [
        ("a.csv", "body,Review Text\na,b", {}, "add --field text=body or --field 'text=Review Text'"),
        ("a.csv", "text,text\na,b", {}, "could be in any of"),
        ("a.csv", "Reviews\nn,words\n1,a\n2,b", {}, "the columns are 'n', 'words'; add --field text=COLUMN"),
        ("a.csv", "text,n\na,b", {"field": ("thread=topic",)}, "no column 'topic'"),
        ("a.csv", "text,date\na,3/4/2026 9:05 PM", {}, "row 2: .* --time-format day-first"),
        ("a.csv", "text\na", {"time_format": "dmy"}, "--time-format cannot be"),
        ("a.csv", "text\na", {"encoding": "klingon"}, "--encoding cannot be"),
        ("a.json", '{"data": {"items": [{"text": "a"}]}}', {}, r"add --records data.items\[\]"),
        ("a.json", '{"items": [{"text": "a"}]}', {"records": "rows"}, r"try --records items\[\]"),
        ("a.json", '[\n{"text": "a"},\n{"text" 1}]', {}, "line 3: not valid JSON"),
        ("a.zst", FORMS["dump.zst"][:-9], {}, "cut off"),
        ("a.parquet", FORMS["a.parquet"][:-9], {}, "cut off"),
        ("a.xlsx", FORMS["a.xlsx"][:-99], {}, "damaged"),
        ("a.xlsx", workbook(A=[["text"], ["a"]], B=[["text"], ["b"]]), {}, "'A', 'B': choose one with --records"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_a_refusal_names_the_cure(read, name, content, settings, message):
    with pytest.raises((InputError, SettingsError), match=message):
        read(content, name, **settings)


def test_a_file_that_must_be_loaded_whole_has_a_limit(read, monkeypatch):
    monkeypatch.setattr(streams, "MAX_WHOLE_BYTES", 100)
    with pytest.raises(InputError, match="make JSON Lines of it"):
        read(FORMS["a.json"], "a.json")


@pytest.mark.parametrize("before", [0, 30_000])
@pytest.mark.parametrize(
    ("row", "message"),
    [
        (b'x,"never closed', "quote is not closed"),
        (b"x,a,b", "3 cells"),
        (b"x", "1 cell,"),
        (b"x,caf\xe9", "not UTF-8"),
        (b"x," + b"a" * 600_000, "too large"),
    ],
    ids=["quote", "long", "short", "bytes", "large"],
)
def test_a_bad_row_costs_no_other(read, before, row, message):
    good = b'01,"a comment with ""quotes"", a comma\nand a second line, to fill the blocks"\r\n'
    found = read(b"id,text\n" + good * before + b"\n" + row + b"\n2,plain\n" + good * 9, encoding="utf-8")
    assert list(found.bad) == [before + 3] and message in found.bad[before + 3]
    assert found.numbers == [*range(2, before + 2), *range(before + 4, before + 14)]


def test_large_blocks_are_read_like_small_ones(read):
    rows = [
        {"id": f"{n:07}", "text": f'№{n}, "a"\r\n\\ {"b" * (n % 90)}', "note": ["", "NULL"][n % 2]}
        for n in range(40_000)
    ]
    found = read(table(rows[:30_000]) + "\n,,\n" + table(rows[30_000:]))
    assert (found.rows, found.bad, found.numbers[-1]) == (rows, {}, 40_004)


def test_a_quote_that_is_open_to_the_end_swallows_nothing(read):
    found = read('id,text\n1,"open\n' + f"2,{'a' * 999}\n" * 6000)
    assert (list(found.bad), len(found.texts)) == ([2], 6000)


@pytest.mark.parametrize(
    ("stamp", "form", "time"),
    [
        ("3/4/2026 9:05 PM", "month-first", EVENING),
        ("4/3/26 21:05", "day-first", EVENING),
        ("04.03.2026 21:05:00", None, EVENING),
        ("2026/03/04 21:05", None, EVENING),
        ("March 4, 2026 at 9:05 PM", None, EVENING),
        ("Wed Mar 04 21:05:00 +0000 2026", None, EVENING),
        ("Wed Mar 04 2026 22:05:00 GMT+0100 (Central European Time)", None, EVENING),
        ("2026-03-04 13:05 PST", None, EVENING),
        ("20260304", None, 1_772_582_400_000),
        ("202603042105", None, EVENING),
        ("20260304210500", None, EVENING),
        ("46085.878472", None, EVENING),
        ("46085", "epoch", 46_085_000),
        ("1772658300.0", None, EVENING),
        ("21h05 04|03|2026", "%Hh%M %d|%m|%Y", EVENING),
        ("", None, NO_TIME),
        *((stamp, None, None) for stamp in ["March 4", "2 days ago", "2026-13-04", "2026-03-04 9:05 IST", "1.77E+09"]),
    ],
)
def test_times(read, stamp, form, time):
    found = read(table([{"text": "a", "timestamp": stamp}]), time_format=form)
    assert (found.times, list(found.bad)) == (([], [2]) if time is None else ([time], []))


def test_a_far_row_settles_the_order_and_one_against_it_is_bad(read):
    found = read("text,timestamp\n" + f"{'a' * 999},3/4/2026 9:05 PM\n" * 2500 + "b,3/25/2026\nc,25/3/2026")
    assert (set(found.times[:-1]), list(found.bad)) == ({EVENING}, [2503])


def test_publishing_sends_a_time_that_a_pipeline_can_read(tmp_path):
    (tmp_path / "a.csv").write_text("Body,timestamp\nhi,04.03.2026 21:05")
    source = open_source(tmp_path / "a.csv", Settings())
    ((_, values, _),) = outgoing(source.batches(), source.settings, 1000, lambda *_: None)
    assert json.loads(values.item(0)) == {"Body": "hi", "text": "hi", "timestamp": "2026-03-04T21:05:00.000Z"}


def test_labels_and_stars_are_found_by_their_usual_names(tmp_path):
    (tmp_path / "a.csv").write_text("Review Text,Sentiment,Star Rating,Date\na,Positive,,3/4/2026\nb,,1,\nc,,,")
    assert [(e.text, e.label) for e in read_examples(tmp_path / "a.csv")] == [("a", "positive"), ("b", "negative")]


def test_slow_work_gets_small_batches_and_is_told_the_time_left(tmp_path, monkeypatch):
    monkeypatch.setattr(progress, "_SECONDS_BETWEEN_LINES", -1)
    (tmp_path / "in.json").write_text(json.dumps([{"text": "a"}] * 10))
    notes = []
    batches = list(open_source(tmp_path / "in.json", Settings(), notes.append).batches(max_rows=4))
    assert [batch.positions.tolist() for batch in batches] == [[1, 2, 3, 4], [5, 6, 7, 8], [9, 10]]
    assert [re.sub(r"\d+ s left", "N s left", note) for note in notes] == [
        "Read 40% of in.json: 4 rows, about N s left",
        "Read 80% of in.json: 8 rows, about N s left",
    ]
