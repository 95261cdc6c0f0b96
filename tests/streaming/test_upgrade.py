"""From the first release, on the same topics."""

import io
import os
import subprocess
import sys
import tarfile
from pathlib import Path

import psutil
import pytest

from ops.faults.audit import Audit
from pipeline.kafka.local.broker import free_port
from tests.support import MOODVANE, Run, eventually, made_up

FIRST_RELEASE = "eba475a"


@pytest.fixture
def first_release(tmp_path):
    """The variables under which `python -m pipeline` is that release."""
    archive = subprocess.check_output(["git", "archive", FIRST_RELEASE, "pipeline"], cwd=Path(__file__).parents[2])
    with tarfile.open(fileobj=io.BytesIO(archive)) as files:
        files.extractall(tmp_path, filter="data")
    return {**os.environ, "PYTHONPATH": str(tmp_path), "MOODVANE_MODEL": ""}


def test_the_new_release_waits_for_the_old_and_then_goes_on_where_that_was_killed(site, first_release, tmp_path):
    comments = [comment | {"id": number} for number, comment in enumerate(made_up(3000))]
    old_command = [sys.executable, "-m", "pipeline", "run", *site.flags, "--metrics-port", str(port := free_port())]
    with (tmp_path / "old.log").open("a+") as old_log, (tmp_path / "new.log").open("a+") as log:
        old = Run(psutil.Popen(old_command, env=first_release, cwd=tmp_path, stderr=old_log), port, old_log)
        try:
            eventually(lambda: old.get("/readyz")[0] == 200, 180)
            site.send(comments[:1000])
            site.results(1000)
            new_command = [*MOODVANE, "run", *site.flags, "--metrics-port", str(port := free_port())]
            new = Run(subprocess.Popen(new_command, stderr=log), port, log)
            eventually(lambda: "workers of an earlier release are in it" in new.log, 120)
            assert new.get("/readyz")[0] == 503
            # The old classifier goes on, while its results are refused: records pile up in `scored`.
            site.configure("sentiment", max_message_bytes=100)
            eventually(lambda: site.configs("sentiment")["max.message.bytes"] == "100")
            before = len(site.read("scored"))
            site.send(comments[1000:2000], partition=1)
            eventually(lambda: len(site.read("scored")) >= before + 4)
        finally:
            for process in (old.process, *old.process.children()):
                process.kill()
        try:
            site.configure("sentiment", max_message_bytes=1 << 20)
            site.send(comments[2000:], partition=2)
            results = site.results(3000)
        finally:
            new.process.terminate()
            assert new.process.wait(30) == 0
    audit = Audit()
    for result in results:
        audit.see(result)
    assert audit.findings(3000) == (0, 0, 0)
    by_old = {int(result["id"]) for result in results if result["model"] == "general-74a9"}
    assert 1000 < len(by_old) <= 2000 and max(result["context_size"] for result in results) > 100
    assert site.configs("contexts-changelog")["delete.retention.ms"] == "86400000"

    back = subprocess.run(old_command, env=first_release, cwd=tmp_path, capture_output=True, text=True, timeout=100)
    assert back.returncode == 1 and len(site.results(3000)) == 3000  # the old release refuses to go back
