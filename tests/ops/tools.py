"""Programs that some tests need and pip cannot install."""

import os
import shutil

import pytest


def need(program):
    """The program's path. Without it the test is skipped, saying why; with CI=true it fails."""
    __tracebackhide__ = True
    if path := shutil.which(program):
        return path
    if os.environ.get("CI", "").lower() in {"true", "1"}:
        pytest.fail(f"{program} is not on the PATH, and CI leaves nothing out", pytrace=False)
    test = os.environ.get("PYTEST_CURRENT_TEST", "a test").rsplit(" (", 1)[0]
    pytest.skip(f"left out {test}: {program} is not on the PATH (.ci/run installs it)")
