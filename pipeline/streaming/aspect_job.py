"""Sets an aspect worker up. No other worker imports this, or spaCy."""

import contextlib
import os
from pathlib import Path

import faust
import msgspec
from prometheus_client import REGISTRY

from pipeline.aspects.method import Method
from pipeline.broker.topics import STREAM, Topic
from pipeline.settings import Settings
from pipeline.streaming import metrics
from pipeline.streaming.agents import add_agent
from pipeline.streaming.dissecting import Dissecting
from pipeline.streaming.internals import AgentsOnly
from pipeline.streaming.lane import Stage
from pipeline.streaming.preparation import prepare
from pipeline.streaming.rehearsal import sample_chunk

NICENESS = 10


async def set_up(settings: Settings, patience: float) -> tuple[dict[str, Topic], faust.App, list[Stage]]:
    REGISTRY.unregister(metrics.RESULTS)
    method = Method(settings)
    stage = Dissecting(settings, method)
    Dissecting(msgspec.structs.replace(settings, field=(), where=()), method).fill(sample_chunk())  # compiles
    topics = await prepare(settings, stage.name, patience, [*STREAM, "aspects"])
    _give_way()
    app = AgentsOnly(settings.groups()["aspects"])
    return topics, app, [add_agent(app, stage)]


def _give_way() -> None:
    """Lower this thread's priority, and that of the threads it will start."""
    os.nice(NICENESS)
    with contextlib.suppress(OSError):  # Linux may share the CPU out by session first, and a worker leads its own
        if os.getsid(0) == os.getpid():
            Path("/proc/self/autogroup").write_text(str(NICENESS))
