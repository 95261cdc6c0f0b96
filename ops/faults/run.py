"""The faults, and a seeded run of them."""

import contextlib
import random
import signal
import time
from collections import defaultdict
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import NamedTuple

import psutil
from confluent_kafka.admin import AdminClient, AlterConfigOpType, ConfigEntry, ConfigResource

from ops.faults import tripwire
from ops.faults.audit import Findings
from ops.faults.site import PREFIX, Cluster, Machine, wait_for
from ops.faults.traffic import Traffic
from pipeline.streaming.group import SESSION_SECONDS


class Report(NamedTuple):
    comments: int
    findings: Findings
    pauses: dict[str, list[float]]  # by fault: seconds until every comment sent up to 0.2 s after it had its result


class Run:
    """Two machines under load. Each public method is a fault, and returns once its cause is gone."""

    def __init__(self, folder: Path, cluster: Cluster, machines: list[Machine], seed: int, everything: bool) -> None:
        self._folder, self._cluster, self._machines, self._chance = folder, cluster, machines, random.Random(seed)
        self._brokers, self._everything = cluster.brokers, everything
        self._admin = AdminClient(
            {"bootstrap.servers": cluster.address, "log_level": 0, "reconnect.backoff.max.ms": 500}
        )
        for _ in range(2):
            self._add_machine()
        self.traffic = Traffic(cluster.address, PREFIX, seed, everything)
        self.pause = 0.0

    def kill(self) -> None:
        with self._strike():
            self._any_worker().kill()

    def kill_in_commit(self) -> None:
        with self._strike():
            self._trip(signal.SIGKILL)

    def kill_the_only_one(self) -> None:
        """Inside a commit, with no other worker to fence it."""
        self._machines.pop().stop()
        self.settle()
        with self._strike():
            self._trip(signal.SIGKILL)
        self._add_machine()

    def terminate(self) -> None:
        with self._strike():
            self._machines.pop(self._chance.randrange(2)).stop()
        self._add_machine()

    def freeze(self) -> None:
        """In the middle of a commit, past its session, and woken once another worker has its partitions."""
        began = time.monotonic()
        with self._strike():
            worker = self._trip(signal.SIGSTOP)
        time.sleep(max(0.0, began + SESSION_SECONDS + 1 - time.monotonic()))
        worker.resume()
        time.sleep(1.5)

    def freeze_while_opening(self) -> None:
        """Between a checkpoint and its changelog, and woken once another worker has committed to both."""
        for _ in range(4):  # nothing is restored if the worker that stays holds the whole table; then the other stays
            worker = self._machines[1].workers[0]
            file = tripwire.arm(self._folder, worker.pid, tripwire.RESTORING, signal.SIGSTOP)
            with self._strike():
                self._machines.pop(0).stop()
                deadline = time.monotonic() + 5
                while file.exists() and time.monotonic() < deadline:
                    time.sleep(0.05)
                self._machines.append(Machine(self._folder, self._cluster.proxied, self._everything))
            if not file.exists():
                break
            file.unlink()
            self.settle()
        else:
            raise AssertionError("no restore began")
        worker.resume()
        time.sleep(1.5)

    def scale(self) -> None:
        """To one worker, to three, and to one again."""
        with self._strike():
            self._machines.pop().stop()
        self._add_machine(2)
        with self._strike():
            while len(self._machines) > 1:
                self._machines.pop(0).stop()
        self._add_machine()

    def broker_briefly(self, seconds: float = 1) -> None:
        with self._strike():
            self._brokers[0].kill()
            time.sleep(seconds)
            self._brokers[0].start()

    def broker_for_a_minute(self) -> None:
        self.broker_briefly(60)

    def leader(self) -> None:
        partitions = self._partitions(f"{PREFIX}.{self._chance.choice(['scored', 'sentiment', 'checkpoints'])}")
        broker = self._brokers[self._chance.choice(partitions).leader - 1]
        with self._strike():
            broker.kill()
        broker.start()
        wait_for("replicas to catch up", lambda: all(len(p.isrs) == len(p.replicas) for p in self._partitions()))

    def cut_off_from_controller(self) -> None:
        """A broker that clients still reach loses its partitions, and does not hear of it."""
        proxy = self._chance.choice(list(self._cluster.to_controller.values()))
        with self._strike():
            proxy.hanging = True
            time.sleep(8)
        proxy.cut()
        proxy.hanging = False
        wait_for("replicas to catch up", lambda: all(len(p.isrs) == len(p.replicas) for p in self._partitions()))

    def cut_connections(self) -> None:
        """Several times over, so that requests and answers are lost at any step."""
        with self._strike():
            for _ in range(5):
                self._chance.choice(self._cluster.proxies).cut()
                time.sleep(self._chance.random() / 2)

    def slow_connections(self, delay: float = 0.2, seconds: float = 5) -> None:
        proxy = self._chance.choice(self._cluster.proxies)
        with self._strike():
            proxy.delay = delay
            time.sleep(seconds)
            proxy.delay = 0

    def late_requests(self) -> None:
        """They arrive after their sender has given up on them, and gone on over a new connection."""
        self.slow_connections(delay=15, seconds=0.1)
        time.sleep(3)

    def refuse_writes(self) -> None:
        topic = f"{PREFIX}.{self._chance.choice(['scored', 'sentiment', 'contexts-changelog', 'checkpoints'])}"
        with self._strike():
            self._limit(topic, 100)  # any less would refuse Kafka's own transaction markers
            time.sleep(2)
            assert self.traffic.in_flight() > 20, "the broker went on taking writes"
            self._limit(topic, 1 << 20)

    def settle(self) -> None:
        wait_for("the workers to be ready", lambda: all(machine.ready() for machine in self._machines))
        self._wait_for_results()
        time.sleep(0.6 + self._chance.random() / 2)  # a heartbeat, so that every worker has its share
        wait_for("the workers to be ready", lambda: all(machine.ready() for machine in self._machines))

    @contextlib.contextmanager
    def _strike(self) -> Iterator[None]:
        wait_for("work to be in flight", self.traffic.in_flight, 10)
        began = time.monotonic()
        yield
        time.sleep(0.2)
        self._wait_for_results()
        self.pause = max(self.pause, time.monotonic() - began)

    def _wait_for_results(self) -> None:
        sent = self.traffic.sent
        wait_for(f"the results of {sent:,} comments", lambda: self.traffic.complete >= sent)

    def _add_machine(self, count: int = 1) -> None:
        self._machines += [Machine(self._folder, self._cluster.proxied, self._everything) for _ in range(count)]
        wait_for("the workers to be ready", lambda: all(machine.ready() for machine in self._machines))

    def _any_worker(self) -> psutil.Process:
        return self._chance.choice(self._chance.choice(self._machines).workers)

    def _trip(self, number: int) -> psutil.Process:
        worker = self._any_worker()
        file = tripwire.arm(self._folder, worker.pid, self._chance.choice(tripwire.POINTS), number)
        wait_for(f"a commit to reach {file.name}", lambda: not file.exists())
        return worker

    def _partitions(self, topic: str | None = None) -> list:
        return [
            p for about in self._admin.list_topics(topic, timeout=30).topics.values() for p in about.partitions.values()
        ]

    def _limit(self, topic: str, size: int) -> None:
        entry = ConfigEntry("max.message.bytes", str(size), incremental_operation=AlterConfigOpType.SET)
        resource = ConfigResource("topic", topic, incremental_configs=[entry])
        self._admin.incremental_alter_configs([resource])[resource].result()


def run(folder: Path, faults: Sequence[str], seed: int, everything: bool = False) -> Report:
    """Do the named faults in order, on one broker unless a fault needs three. `everything` is as for a `Machine`."""
    cut_off, machines, pauses = "cut_off_from_controller" in faults, [], defaultdict(list)
    cluster = Cluster(folder, 3 if cut_off or "leader" in faults else 1, one_controller=cut_off)
    try:
        cluster.start()
        state = Run(folder, cluster, machines, seed, everything)
        traffic = state.traffic
        try:
            for number, fault in enumerate(faults, 1):
                state.settle()
                state.pause = 0.0
                getattr(state, fault)()
                pauses[fault].append(state.pause)
                print(f"seed {seed}, fault {number} of {len(faults)}: {fault}, paused {state.pause:.1f} s", flush=True)
            traffic.stop_writing()
            state.settle()
            time.sleep(2)  # for anything doubled to show
        finally:
            traffic.stop_writing()
            traffic.stop_reading()
        assert not traffic.failures, traffic.failures
        print(f"seed {seed}: {traffic.sent:,} comments, {traffic.findings()}", flush=True)
        return Report(traffic.sent, traffic.findings(), dict(pauses))
    except Exception as error:
        print(f"seed {seed} failed: {error!r}", flush=True)  # now, since another site may run for long
        raise
    finally:
        for machine in machines:
            for process in (
                [*machine.supervisor.children(), machine.supervisor] if machine.supervisor.poll() is None else []
            ):
                process.kill()
        cluster.kill()
