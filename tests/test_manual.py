"""The manual's tables, links, commands and Python examples."""

import os
import re
import shlex
import subprocess
import sys
from pathlib import Path

import pytest

from ops import manual
from pipeline.cli.main import Commands
from tests.support import write_lines

PAGES = [manual.DOCS.parent / "README.md", *sorted(manual.DOCS.glob("*.md"))]
ENDLESS = ("run", "kafka", "demo")  # their own tests run them


def blocks(page, language):
    return re.findall(rf"^```{language}\n(.*?)^```", page.read_text(), re.DOTALL | re.MULTILINE)


def commands(page):
    """Each line that calls Moodvane, with the arguments that it gives."""
    for line in (line for block in blocks(page, "sh") for line in block.replace("\\\n", "").splitlines()):
        if found := re.search(r"(?:^|\| )moodvane (.*)", line):
            words = shlex.split(found[1], comments=True)
            yield line, words[: next((i for i, word in enumerate(words) if word in ("&", "|", ">")), None)]


def test_the_generated_tables_are_current():
    for path, text in manual.pages().items():
        assert path.read_text() == text, "run `python -m ops.manual`"


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_somewhere_and_commands_have_the_flags_shown(page):
    for path, heading in re.findall(r"\]\((?!http)([^)#]*)#?([^)]*)\)", page.read_text()):
        assert (target := page.parent / (path or page.name)).exists()
        assert not heading or f"# {heading.replace('-', ' ')}\n" in target.read_text().lower()
    for _, (name, *arguments) in commands(page):
        assert Commands().get_command(None, name).make_context(name, arguments).params


def test_the_commands_and_python_examples_run(site, tmp_path):
    words = {"positive": "great", "negative": "awful"}
    rows = [
        {"text": f"The zoom {i} is {word}", "label": label, "thread": f"t{i}"}
        for i in range(60)
        for label, word in words.items()
    ]
    for name in ("comments", "reviews", "few", "labelled"):
        write_lines(tmp_path / f"{name}.jsonl", rows)
    (tmp_path / "comments.csv").write_text("Comment,Author\nI love it,u1\n")
    path = f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}"
    env = {**os.environ, "PATH": path, "MOODVANE_BROKERS": site.kafka.address, "MOODVANE_PREFIX": site.prefix}
    scripts = []
    for page in PAGES:
        if page.name not in ("files.md", "changes.md"):  # tests/files and test_changes.py run their commands
            scripts += [
                ["bash", "-o", "pipefail", "-c", line] for line, words in commands(page) if words[0] not in ENDLESS
            ]
        for code in blocks(page, "python"):
            code = code.replace("127.0.0.1:9092", site.kafka.address).replace('"moodvane.', f'"{site.prefix}.')
            scripts.append([sys.executable, "-c", code])
    assert len(scripts) > 10
    with site.running():
        for script in scripts:
            outcome = subprocess.run(script, cwd=tmp_path, env=env, capture_output=True, text=True, timeout=100)
            assert outcome.returncode == 0, (script[-1], outcome.stderr)
