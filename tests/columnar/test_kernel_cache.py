import os
import subprocess
import sys

import pytest

PROGRAM = """
import os
if os.environ.get("READ_ONLY"):  # root may write anywhere, so permissions cannot show it
    os.access = lambda *_: False
from pipeline.columnar.compiled import helper, kernel
from constants import LIMIT

@helper
def limit():
    return LIMIT

@kernel
def answer():
    return limit() + 1

print(answer(), "cached" if answer.stats.cache_hits else "compiled")
"""


@pytest.fixture
def run(tmp_path):
    (tmp_path / "program.py").write_text(PROGRAM)

    def run(limit):
        (tmp_path / "constants.py").write_text(f"LIMIT = {limit}")
        variables = {**os.environ, "NUMBA_CACHE_DIR": str(tmp_path / "cache")}
        return subprocess.check_output(
            [sys.executable, "-B", tmp_path / "program.py"], env=variables, text=True
        ).strip()

    return run


def test_a_changed_constant_and_a_damaged_file_are_compiled_again(run, tmp_path):
    assert [run(1), run(1), run(2)] == ["2 compiled", "2 cached", "3 compiled"]
    for file in tmp_path.rglob("*.nbc"):
        content = file.read_bytes()
        file.write_bytes(content[:500] + bytes(50) + content[550:])
    assert run(2) == "3 compiled"
    for file in tmp_path.rglob("*.nbi"):
        file.write_bytes(b"")
    assert [run(2), run(2)] == ["3 compiled", "3 cached"]


def test_a_read_only_cache_is_used_and_left_alone(run, monkeypatch):
    assert run(1) == "2 compiled"
    monkeypatch.setenv("READ_ONLY", "1")
    assert [run(1), run(2), run(2)] == ["2 cached", "3 compiled", "3 compiled"]
