"""Fixtures for every test: one real broker, topic names of a test's own, and no settings from the environment."""

import importlib
import os
import uuid

import pytest

from pipeline.kafka.local.broker import LocalKafka

# Kernels check their bounds in this process. The commands that tests start run as they are shipped.
os.environ["MOODVANE_CHECK_BOUNDS"] = "1"
importlib.import_module("pipeline.columnar.compiled")
del os.environ["MOODVANE_CHECK_BOUNDS"]

pytest.register_assert_rewrite("tests.support")

KEPT_VARIABLES = {"MOODVANE_MAVEN_URL", "MOODVANE_CORPORA"}
SLOW_FILES = {
    "test_state",
    "test_broker_crashes",
    "test_access",
    "test_real_clusters",
    "test_manual",
    "test_package",
    "test_faults",
    "test_local",
}


@pytest.fixture(scope="session")
def kafka(tmp_path_factory):
    """A running broker that all tests share. A test that stops or kills a broker starts its own."""
    with LocalKafka(tmp_path_factory.mktemp("kafka")) as broker:
        yield broker


@pytest.fixture
def prefix():
    """A topic prefix that no other test has."""
    return f"test-{uuid.uuid4().hex[:12]}"


@pytest.fixture
def site(kafka, prefix):
    from tests.support import Site

    return Site(kafka, prefix)


@pytest.fixture(autouse=True)
def clean_environment(monkeypatch):
    for name in list(os.environ):
        if name.startswith("MOODVANE_") and name not in KEPT_VARIABLES:
            monkeypatch.delenv(name)
    monkeypatch.setenv("MOODVANE_MODEL", "fast")  # a test that is about labels names its model


def pytest_collection_modifyitems(items):
    """Files whose tests mostly wait for Kafka run first, so that the others can fill the processor at the end."""
    slow = {item.path for item in items if "kafka" in item.fixturenames or item.path.stem in SLOW_FILES}
    items.sort(key=lambda item: (item.path.stem not in SLOW_FILES, item.path not in slow))
