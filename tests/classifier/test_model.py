import json
import re
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
import safetensors.numpy
from hypothesis import given, settings
from hypothesis import strategies as st

from pipeline.classifier import scoring, storage
from pipeline.classifier.features import FAMILIES, text_keys
from pipeline.classifier.model import BUNDLED, Model
from pipeline.classifier.tokens import SEVERAL, Alphabet
from pipeline.errors import ModelError
from pipeline.spans import Spans, frozen

seeded = settings(derandomize=True, deadline=None, max_examples=150)
PIECES = ["good ", "not ", "bad ", "the ", "film ", "<b", "&", "http://", ">", "\n", "\0", "😡", "最高", "é"]
texts = st.text() | st.lists(st.sampled_from(PIECES), max_size=40).map("".join)


def rows(model, texts):
    return list(zip(*(column.tolist() for column in model.score(Spans.of(texts))), strict=True))


@pytest.mark.parametrize(
    ("negative", "positive"),
    [
        ("Terrible service, I want a refund", "Wonderful service, thank you"),
        ("This was not helpful at all", "This was really helpful"),
        ("Leider sehr enttäuschend und langweilig", "Ein wunderbares Buch, sehr zu empfehlen"),
        ("Très déçu, aucun intérêt", "Un album magnifique, je le recommande"),
        ("Nuda a ztráta času", "Skvělý film, výborní herci"),
        ("つまらない。がっかりしました。", "素晴らしい作品です。最高。"),
        ("Monday 😡", "Monday 😍"),
    ],
)
def test_the_bundled_model_reads_its_languages(bundled, negative, positive):
    scores = bundled.score(Spans.of([negative, positive]))
    assert scores.negative[0] > 0.5 > scores.negative[1]


def test_unreadable_texts_are_unknown(bundled):
    unreadable = [None, "", " \n", "https://example.com", "ეს ძალიან კარგი წიგნი არის"]
    assert rows(bundled, unreadable) == [(0.5, 0.0, False)] * len(unreadable)


def test_an_empty_batch_has_the_right_types(bundled):
    scores = bundled.score(Spans.of([]))
    assert [(len(column), column.dtype) for column in scores] == [(0, np.float32), (0, np.float32), (0, np.bool_)]


@seeded
@given(st.lists(st.none() | texts, max_size=8))
def test_scores_are_confidences_that_ignore_the_batch(bundled, batch):
    together = rows(bundled, batch)
    assert together == [rows(bundled, [text])[0] for text in batch]
    assert all(0 <= negative <= 1 and 0 <= neutral <= 1 for negative, neutral, _ in together)


@seeded
@given(texts)
def test_the_kernel_follows_the_formula(bundled, text):
    arrays = bundled.arrays
    alphabet, table = Alphabet(arrays["characters"], arrays["entities"]), arrays["table"]
    keys = text_keys(frozen(text.encode()), alphabet, arrays["shifters"])
    keys = keys.reshape(FAMILIES, -1)[: arrays["families"][0]].ravel()
    slots = keys // (2**32 // len(table))
    entries = table[np.unique(slots[(table[slots] ^ keys) & scoring.CHECK == 0])]
    scale = (entries >> scoring.CHECK_BITS & scoring.MAX_SCALE).astype(float)
    polarity, neutral = ((entries >> shift).astype(np.int8) / scoring.MAX_WEIGHT for shift in (24, 16))
    measured = bundled.measure(Spans.of([text]))[0]
    assert measured[scoring.POLARITY] == pytest.approx(scale @ polarity / max(1, scale @ scale) ** 0.5)
    assert measured[scoring.NEUTRALITY] == pytest.approx(neutral.sum() / max(1, len(entries)) ** 0.5)


@pytest.mark.parametrize("piece", ["a", "!?", "<a", "&#1", " >", "\n>", "@", "😀😡", "ß.", "\0", "a:/", "w"])
def test_the_longest_texts_are_scored(bundled, piece):
    text = piece * (512 * 1024 // len(piece.encode()))
    longest, after = rows(bundled, [text, "fine"])
    assert 0 <= longest[0] <= 1
    assert after == rows(bundled, ["fine"])[0]


def test_threads_get_the_same_scores(bundled, examples):
    batch = [example.text for example in examples] * 10
    with ThreadPoolExecutor(4) as pool:
        assert list(pool.map(lambda _: rows(bundled, batch), range(16))) == [rows(bundled, batch)] * 16


def test_serving_imports_no_training_code():
    code = "import sys, pipeline.classifier.model as m; m.Model.load(); print(*sys.modules)"
    modules = subprocess.run([sys.executable, "-c", code], capture_output=True, text=True, check=True).stdout.split()
    assert not {"sklearn", "scipy.sparse", "pipeline.classifier.alphabet"} & set(modules)


def test_saving_gives_the_same_bytes_and_leaves_nothing_else(bundled, tmp_path):
    bundled.save(tmp_path / "copy")
    assert [path.read_bytes() for path in tmp_path.iterdir()] == [BUNDLED.read_bytes()]
    assert re.fullmatch("general-[0-9a-f]{4}", Model.load(tmp_path / "copy").name)


def test_a_failed_save_leaves_nothing(bundled, tmp_path):
    (tmp_path / "folder").mkdir()
    with pytest.raises(ModelError, match="cannot write"):
        bundled.save(tmp_path / "folder")
    assert [path.name for path in tmp_path.iterdir()] == ["folder"]


@pytest.mark.parametrize("title", ["", 'my "shop"\n', "é" * 9, "x" * 200])
def test_a_name_is_always_plain(bundled, title):
    assert re.fullmatch("[A-Za-z0-9._-]{6,64}", Model(title, bundled.arrays).name)


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (lambda good: b"", "cut off"),
        (lambda good: good[:-1], "cut off"),
        (lambda good: b"\x80\x04 a pickle, perhaps", "not a Moodvane model"),
        (lambda good: good[:-999] + bytes([good[-999] ^ 1]) + good[-998:], "checksum"),
        (lambda good: good.replace(b"general", b"genera1", 1), "checksum"),
        (lambda good: safetensors.numpy.save({"w": np.ones(3)}), "not a Moodvane model"),
        (lambda good: safetensors.numpy.save({}, {"moodvane": json.dumps({"format": 99})}), "upgrade"),
    ],
)
def test_a_bad_file_is_refused_in_one_line(tmp_path, content, message):
    (tmp_path / "bad").write_bytes(content(BUNDLED.read_bytes()))
    with pytest.raises(ModelError, match=f"^[^\n]*{message}[^\n]*$"):
        Model.load(tmp_path / "bad")


def test_a_missing_file_or_a_folder_is_refused(tmp_path):
    with pytest.raises(ModelError, match="no such file"):
        Model.load(tmp_path / "missing")
    with pytest.raises(ModelError, match="not a file"):
        Model.load(tmp_path)


@pytest.mark.parametrize(
    ("key", "spoil"),
    [
        ("table", lambda array: array[:-1]),
        ("table", lambda array: array.astype(np.float32)),
        ("characters", lambda array: array[:1000]),
        ("characters", lambda array: array | 0xFFFFFF00 | SEVERAL),
        ("entities", lambda array: -array),
        ("shifters", lambda array: array[:0]),
        ("families", lambda array: array + 9),
        ("heads", lambda array: array * np.nan),
        ("heads", lambda array: np.tile(array, (2, 1))),
        ("min_coverage", lambda array: array - 1),
    ],
)
def test_unsafe_arrays_are_refused_despite_a_right_checksum(bundled, tmp_path, key, spoil):
    storage.write(tmp_path / "bad", "bad", {**bundled.arrays, key: spoil(bundled.arrays[key])})
    with pytest.raises(ModelError, match="not valid"):
        Model.load(tmp_path / "bad")
