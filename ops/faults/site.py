"""What the faults are done to: a cluster of our own, and machines that each have a `moodvane run`."""

import os
import sys
import time
import urllib.request
from collections.abc import Callable
from pathlib import Path

import psutil

from ops.faults import tripwire
from ops.faults.proxy import Proxy
from ops.faults.traffic import KEYWORD
from pipeline.kafka.local.broker import HOST, LocalKafka, free_port, new_cluster_id

PREFIX = "faults"


def wait_for(what: str, condition: Callable[[], object], seconds: float = 120) -> None:
    deadline = time.monotonic() + seconds
    while not condition():
        if time.monotonic() > deadline:
            raise TimeoutError(f"somebody would have had to step in: waited {seconds} s for {what}")
        time.sleep(0.002 if deadline - time.monotonic() > seconds - 0.2 else 0.05)


class Cluster:
    """Brokers that keep a replica of everything on each. Workers reach each through a proxy; the audit does not.

    With `one_controller`, the first node is the only controller, and the others reach it through proxies too.
    """

    def __init__(self, folder: Path, size: int, one_controller: bool = False) -> None:
        identity, controllers = new_cluster_id(), [free_port() for _ in range(1 if one_controller else size)]
        shared = {
            "listener.security.protocol.map": "PLAINTEXT:PLAINTEXT,PROXIED:PLAINTEXT,CONTROLLER:PLAINTEXT",
            "default.replication.factor": size,
            "offsets.topic.replication.factor": size,
            "transaction.state.log.replication.factor": size,
            "transaction.state.log.min.isr": min(2, size),
            "min.insync.replicas": min(2, size),
            "broker.session.timeout.ms": 4000,
            "broker.heartbeat.interval.ms": 500,
        }
        self.brokers, self.proxies, self.to_controller = list[LocalKafka](), list[Proxy](), dict[int, Proxy]()
        for node in range(1, size + 1):
            port, hidden, votes = free_port(), free_port(), node <= len(controllers)
            self.proxies.append(Proxy(hidden))
            if not votes:
                self.to_controller[node] = Proxy(controllers[0])
            voters = controllers if votes else [self.to_controller[node].port]
            listeners = {"PLAINTEXT": port, "PROXIED": hidden} | (
                {"CONTROLLER": controllers[node - 1]} if votes else {}
            )
            own = {
                "node.id": node,
                "process.roles": "broker,controller" if votes else "broker",
                "controller.quorum.voters": ",".join(f"{voter}@{HOST}:{at}" for voter, at in enumerate(voters, 1)),
                "listeners": ",".join(f"{name}://{HOST}:{at}" for name, at in listeners.items()),
                "advertised.listeners": f"PLAINTEXT://{HOST}:{port},PROXIED://{self.proxies[-1].address}",
            }
            self.brokers.append(LocalKafka(folder / f"broker-{node}", port, cluster_id=identity, settings=shared | own))
        self.address = ",".join(broker.address for broker in self.brokers)
        self.proxied = ",".join(proxy.address for proxy in self.proxies)

    def start(self) -> None:
        for step in (LocalKafka.launch, LocalKafka.wait):
            for broker in self.brokers:
                step(broker)

    def kill(self) -> None:
        for proxy in (*self.proxies, *self.to_controller.values()):
            proxy.close()
        for broker in self.brokers:
            broker.kill()


class Machine:
    """With `everything`, it runs `general` and an aspect worker, and raises alerts readily."""

    def __init__(self, folder: Path, brokers: str, everything: bool) -> None:
        self._ports = [port := free_port(), *[port + 1] * everything]
        flags = ["--brokers", brokers, "--prefix", PREFIX, "--metrics-port", str(port), "--keyword", KEYWORD]
        flags += ["--model", "general", "--aspects", "--alert-threshold", "3"] if everything else ["--model", "fast"]
        with (folder / "workers.log").open("a") as log:
            command = [sys.executable, "-m", "ops.faults.tripwire", "run", *flags]
            variables = {**os.environ, tripwire.VARIABLE: str(folder)}
            self.supervisor = psutil.Popen(command, stderr=log, env=variables, cwd=Path(__file__).parents[2])

    @property
    def workers(self) -> list[psutil.Process]:
        return self.supervisor.children()

    def ready(self) -> bool:
        if self.supervisor.poll() is not None:
            raise RuntimeError("somebody would have had to step in: `moodvane run` ended")
        try:
            for port in self._ports:
                urllib.request.urlopen(f"http://{HOST}:{port}/readyz", timeout=2).close()
        except OSError:
            return False
        return True

    def stop(self) -> None:
        self.supervisor.terminate()
        if status := self.supervisor.wait(30):
            raise RuntimeError(f"`moodvane run` ended with {status}")
