"""The package as users install it: outside the checkout, with nothing but what it declares."""

import json
import os
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

from pipeline.cli.main import COMMANDS
from tests.support import json_lines, moodvane

ROOT = Path(__file__).parent.parent


def run(*command, **more):
    outcome = subprocess.run(list(map(str, command)), capture_output=True, text=True, **more)
    assert outcome.returncode == 0, outcome.stderr
    return outcome.stdout


def contents(folder):
    return {path.relative_to(folder): path.read_bytes() for path in folder.rglob("*") if path.is_file()}


@pytest.mark.timeout(600)
def test_a_wheel_and_a_git_url_install_and_work_without_writing_to_the_install(tmp_path):
    source, venv, uv = tmp_path / "source", tmp_path / "venv", [sys.executable, "-m", "uv", "--quiet", "--system-certs"]
    shutil.copytree(ROOT / "pipeline", source / "pipeline", ignore=shutil.ignore_patterns("__pycache__"))
    for name in ("pyproject.toml", "README.md", "LICENSE", ".gitignore"):
        shutil.copy(ROOT / name, source)
    for step in (
        ["init"],
        ["add", "."],
        ["-c", "user.name=test", "-c", "user.email=test@example.com", "commit", "-m", "test"],
    ):
        run("git", *step, cwd=source)
    run(*uv, "build", "--wheel", "--out-dir", tmp_path, source)
    (wheel,) = tmp_path.glob("*.whl")
    run(sys.executable, "-m", "venv", "--without-pip", venv)
    install = [*uv, "pip", "install", "--python", venv / "bin" / "python"]
    run(*install, wheel)
    (package,) = venv.glob("lib/*/site-packages/pipeline")
    installed = contents(package)
    assert wheel.stat().st_size < 90e6
    assert Path("py.typed") in installed

    env = {
        **os.environ,
        "NUMBA_CACHE_DIR": str(tmp_path / "kernels"),
        "PYTHONPYCACHEPREFIX": str(tmp_path / "bytecode"),
    }
    env.pop("PYTHONPATH", None)
    program, place = venv / "bin" / "moodvane", {"cwd": tmp_path, "env": env}
    (tmp_path / "in.csv").write_text("Comment,Author\nI love it,u1\n")
    first, second = (
        subprocess.run([program, "score", "in.csv"], capture_output=True, text=True, **place) for _ in range(2)
    )
    assert ("Compiling" in first.stderr, "Compiling" in second.stderr) == (True, False)
    assert json.loads(run(program, "score", "in.csv", "--report", "report.html", **place))["label"] == "positive"
    assert "<svg" in (tmp_path / "report.html").read_text()
    for command, extra in (("kafka", "broker"), ("aspects in.csv", "aspects")):
        assert (
            f"moodvane[{extra}]"
            in subprocess.run([program, *command.split()], capture_output=True, text=True, **place).stderr
        )
    run(*install, f"{wheel}[broker]")
    assert len(json_lines(run(program, "demo", "--exit", **place))) > 50
    assert contents(package) == installed

    run(*install, "--no-deps", "--force-reinstall", f"git+{source.as_uri()}")
    assert contents(package) == installed
    assert run(program, "--version", **place) == "moodvane, version 0.1.0\n"


@pytest.mark.parametrize("command", ["", *COMMANDS])
def test_every_help_has_an_example(command):
    assert f"moodvane {command}" in moodvane(*command.split(), "--help").stdout.partition("Example")[2]


def test_the_shell_completes_commands_and_flags():
    def completions(words):
        env = {"_MOODVANE_COMPLETE": "bash_complete", "COMP_WORDS": words, "COMP_CWORD": str(len(words.split()) - 1)}
        return moodvane(env=env).stdout.split()

    assert completions("moodvane sc") == ["plain,score"]
    assert completions("moodvane score --rule p") == ["plain,paper"]
    assert completions("moodvane score comm") == ["file,comm"]
