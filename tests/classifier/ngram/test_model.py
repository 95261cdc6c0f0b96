import json
import re
import subprocess
import sys

import numpy as np
import pytest
import safetensors.numpy
from hypothesis import assume, given, settings
from hypothesis import strategies as st

from pipeline.classifier import storage
from pipeline.classifier.ngram import scoring
from pipeline.classifier.ngram.features import FAMILIES, shifter_table, text_keys
from pipeline.classifier.ngram.model import BUNDLED, NgramModel
from pipeline.classifier.ngram.tokens import SEVERAL
from pipeline.columnar.spans import Spans, read_only
from pipeline.errors import ModelError

seeded = settings(derandomize=True, deadline=None, max_examples=150)
PIECES = ["good ", "not ", "bad ", "the ", "film ", "<b", "&", "http://", ">", "\n", "\0", "😡", "最高", "é"]
texts = st.text() | st.lists(st.sampled_from(PIECES), max_size=40).map("".join)


@seeded
@given(texts)
def test_the_kernel_follows_the_formula(fast, text):
    arrays = fast.arrays
    alphabet, table = arrays["characters"], arrays["table"]
    keys = text_keys(read_only(text.encode()), alphabet, arrays["shifters"])
    tokens = (
        text_keys(read_only(text.encode()), alphabet, shifter_table({}, alphabet)).reshape(FAMILIES, -1)[0].tolist()
    )
    assume(not any(tokens == tokens[size:] + tokens[:size] for size in range(1, len(tokens))))  # copies are read once
    keys = keys.reshape(FAMILIES, -1)[: arrays["families"][0]].ravel()
    slots = keys // (2**32 // len(table))
    entries = table[np.unique(slots[(table[slots] ^ keys) & scoring.CHECK == 0])]
    scale = (entries >> scoring.CHECK_BITS & scoring.MAX_SCALE).astype(float)
    polarity, neutral = ((entries >> shift).astype(np.int8) / scoring.MAX_WEIGHT for shift in (24, 16))
    measured = fast.measure(Spans.of([text]))[0]
    assert measured[scoring.POLARITY] == pytest.approx(scale @ polarity / max(1, scale @ scale) ** 0.5)
    assert measured[scoring.NEUTRALITY] == pytest.approx(neutral.sum() / max(1, len(entries)) ** 0.5)


def test_serving_imports_no_training_code():
    code = "import sys, pipeline.classifier.loading as m; m.load_model('general'); print(*sys.modules)"
    modules = subprocess.run([sys.executable, "-c", code], capture_output=True, text=True, check=True).stdout.split()
    assert not {"sklearn", "scipy.sparse", "torch", "pipeline.classifier.ngram.alphabet"} & set(modules)


def test_saving_gives_the_same_bytes_and_leaves_nothing_else(fast, tmp_path):
    fast.save(tmp_path / "copy")
    assert [path.read_bytes() for path in tmp_path.iterdir()] == [BUNDLED.read_bytes()]
    assert re.fullmatch("fast-[0-9a-f]{4}", NgramModel.load(tmp_path / "copy").name)


def test_a_failed_save_leaves_nothing(fast, tmp_path):
    (tmp_path / "folder").mkdir()
    with pytest.raises(ModelError, match="cannot write"):
        fast.save(tmp_path / "folder")
    assert [path.name for path in tmp_path.iterdir()] == ["folder"]


@pytest.mark.parametrize("title", ["", 'my "shop"\n', "é" * 9, "x" * 200])
def test_a_name_is_always_plain(fast, title):
    assert re.fullmatch("[A-Za-z0-9._-]{6,64}", NgramModel(title, fast.arrays).name)


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (lambda good: b"", "cut off"),
        (lambda good: good[:-1], "cut off"),
        (lambda good: b"\x80\x04 a pickle, perhaps", "not a Moodvane model"),
        (lambda good: good[:-999] + bytes([good[-999] ^ 1]) + good[-998:], "checksum"),
        (lambda good: good.replace(b"fast", b"fas1", 1), "checksum"),
        (lambda good: safetensors.numpy.save({"w": np.ones(3)}), "not a Moodvane model"),
        (lambda good: safetensors.numpy.save({}, {"moodvane": json.dumps({"format": 99})}), "upgrade"),
    ],
)
def test_a_bad_file_is_refused_in_one_line(tmp_path, content, message):
    (tmp_path / "bad").write_bytes(content(BUNDLED.read_bytes()))
    with pytest.raises(ModelError, match=f"^[^\n]*{message}[^\n]*$"):
        NgramModel.load(tmp_path / "bad")


def test_a_missing_file_or_a_folder_is_refused(tmp_path):
    with pytest.raises(ModelError, match="no such file"):
        NgramModel.load(tmp_path / "missing")
    with pytest.raises(ModelError, match="not a file"):
        NgramModel.load(tmp_path)


@pytest.mark.parametrize(
    ("key", "spoil"),
    [
        ("table", lambda array: array[:-1]),
        ("table", lambda array: array.astype(np.float32)),
        ("characters", lambda array: array[:1000]),
        ("characters", lambda array: array | 0xFFFFFF00 | SEVERAL),
        ("common", lambda array: array[:-1]),
        ("shifters", lambda array: array[:0]),
        ("families", lambda array: array + 9),
        ("heads", lambda array: array * np.nan),
        ("heads", lambda array: np.tile(array, (2, 1))),
        ("min_coverage", lambda array: array - 1),
    ],
)
def test_unsafe_arrays_are_refused_despite_a_right_checksum(fast, tmp_path, key, spoil):
    storage.write(tmp_path / "bad", "bad", {**fast.arrays, key: spoil(fast.arrays[key])})
    with pytest.raises(ModelError, match="not valid"):
        NgramModel.load(tmp_path / "bad")
