"""What the faults are done to: a cluster of our own, and machines that each have a `moodvane run`."""

import os
import sys
import time
import urllib.request
from collections.abc import Callable
from pathlib import Path

import psutil

from ops.faults import tripwire
from ops.faults.traffic import KEYWORD
from pipeline.kafka.local.broker import LocalKafka, free_port, new_cluster_id

PREFIX = "faults"


def wait_for(what: str, condition: Callable[[], object], seconds: float = 120) -> None:
    deadline = time.monotonic() + seconds
    while not condition():
        if time.monotonic() > deadline:
            raise TimeoutError(f"somebody would have had to step in: waited {seconds} s for {what}")
        time.sleep(0.002 if deadline - time.monotonic() > seconds - 0.2 else 0.05)


def cluster(folder: Path, size: int) -> list[LocalKafka]:
    """Brokers, not yet launched, that keep a replica of everything on each."""
    identity, ports = new_cluster_id(), [free_port() for _ in range(size)]
    shared = {
        "controller.quorum.voters": ",".join(f"{node}@127.0.0.1:{port}" for node, port in enumerate(ports, 1)),
        "default.replication.factor": size,
        "offsets.topic.replication.factor": size,
        "transaction.state.log.replication.factor": size,
        "transaction.state.log.min.isr": min(2, size),
        "min.insync.replicas": min(2, size),
        "broker.session.timeout.ms": 4000,
        "broker.heartbeat.interval.ms": 500,
    }
    return [
        LocalKafka(
            folder / f"broker-{node}", controller_port=port, cluster_id=identity, settings=shared | {"node.id": node}
        )
        for node, port in enumerate(ports, 1)
    ]


class Machine:
    def __init__(self, folder: Path, brokers: str) -> None:
        self._port = free_port()
        flags = ["--brokers", brokers, "--prefix", PREFIX, "--metrics-port", str(self._port), "--keyword", KEYWORD]
        flags += ["--model", "fast"]
        with (folder / "workers.log").open("a") as log:
            command = [sys.executable, "-m", "ops.faults.tripwire", "run", *flags]
            variables = {**os.environ, tripwire.VARIABLE: str(folder)}
            self.supervisor = psutil.Popen(command, stderr=log, env=variables, cwd=Path(__file__).parents[2])

    @property
    def worker(self) -> psutil.Process:
        (worker,) = self.supervisor.children()
        return worker

    def ready(self) -> bool:
        if self.supervisor.poll() is not None:
            raise RuntimeError("somebody would have had to step in: `moodvane run` ended")
        try:
            urllib.request.urlopen(f"http://127.0.0.1:{self._port}/readyz", timeout=2).close()
        except OSError:
            return False
        return True

    def stop(self) -> None:
        self.supervisor.terminate()
        if status := self.supervisor.wait(30):
            raise RuntimeError(f"`moodvane run` ended with {status}")
