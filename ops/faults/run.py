"""The faults, and a seeded run of them."""

import contextlib
import random
import signal
import time
from collections import defaultdict
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import NamedTuple

from confluent_kafka.admin import AdminClient, AlterConfigOpType, ConfigEntry, ConfigResource

from ops.faults import tripwire
from ops.faults.audit import Findings
from ops.faults.site import PREFIX, Machine, cluster, wait_for
from ops.faults.traffic import Traffic
from pipeline.kafka.local.broker import LocalKafka
from pipeline.streaming.group import SESSION_SECONDS


class Report(NamedTuple):
    comments: int
    findings: Findings
    pauses: dict[str, list[float]]  # by fault: seconds until every comment sent up to 0.2 s after it had its result


class Run:
    """Two machines under load. Each public method is a fault, and returns once its cause is gone."""

    def __init__(self, folder: Path, brokers: list[LocalKafka], machines: list[Machine], seed: int) -> None:
        self._folder, self._brokers, self._machines, self._chance = folder, brokers, machines, random.Random(seed)
        self._address = ",".join(broker.address for broker in brokers)
        self._admin = AdminClient({"bootstrap.servers": self._address, "log_level": 0, "reconnect.backoff.max.ms": 500})
        for _ in range(2):
            self._add_machine()
        self.traffic = Traffic(self._address, PREFIX, seed)
        self.pause = 0.0

    def kill(self) -> None:
        with self._strike():
            self._chance.choice(self._machines).worker.kill()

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
            machine = self._trip(signal.SIGSTOP)
        time.sleep(max(0.0, began + SESSION_SECONDS + 1 - time.monotonic()))
        machine.worker.resume()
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

    def refuse_writes(self) -> None:
        topic = f"{PREFIX}.{self._chance.choice(['scored', 'sentiment', 'contexts-changelog', 'checkpoints'])}"
        with self._strike():
            self._limit(topic, 100)  # any less would refuse Kafka's own transaction markers
            time.sleep(2)
            assert self.traffic.in_flight() > 200, "the broker went on taking writes"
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
        wait_for(f"the results of {sent:,} comments", lambda: self.traffic.audit.complete >= sent)

    def _add_machine(self, count: int = 1) -> None:
        self._machines += [Machine(self._folder, self._address) for _ in range(count)]
        wait_for("the workers to be ready", lambda: all(machine.ready() for machine in self._machines))

    def _trip(self, number: int) -> Machine:
        machine = self._chance.choice(self._machines)
        file = tripwire.wire(self._folder, machine.worker.pid, self._chance.choice(tripwire.POINTS))
        (draft := file.with_suffix(".new")).write_text(str(int(number)))
        draft.replace(file)
        wait_for(f"a commit to reach {file.name}", lambda: not file.exists())
        return machine

    def _partitions(self, topic: str | None = None) -> list:
        return [
            p for about in self._admin.list_topics(topic, timeout=30).topics.values() for p in about.partitions.values()
        ]

    def _limit(self, topic: str, size: int) -> None:
        entry = ConfigEntry("max.message.bytes", str(size), incremental_operation=AlterConfigOpType.SET)
        resource = ConfigResource("topic", topic, incremental_configs=[entry])
        self._admin.incremental_alter_configs([resource])[resource].result()


def run(folder: Path, faults: Sequence[str], seed: int) -> Report:
    """Do the named faults in order. A lost leader needs three brokers; the others get one."""
    brokers, machines, pauses = cluster(folder, 3 if "leader" in faults else 1), [], defaultdict(list)
    try:
        for step in (LocalKafka.launch, LocalKafka.wait):
            for broker in brokers:
                step(broker)
        state = Run(folder, brokers, machines, seed)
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
        return Report(traffic.sent, traffic.audit.findings(traffic.sent), dict(pauses))
    finally:
        for machine in machines:
            for process in (
                [*machine.supervisor.children(), machine.supervisor] if machine.supervisor.poll() is None else []
            ):
                process.kill()
        for broker in brokers:
            broker.kill()
