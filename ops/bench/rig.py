"""The test rig: a broker on one core, a worker on the other, and clients that are not ours to feed and count."""

import contextlib
import os
import subprocess
import sys
import tempfile
import threading
import time
import uuid
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import msgspec
import psutil
from confluent_kafka import Consumer, KafkaError, Producer, TopicPartition
from confluent_kafka.admin import AdminClient, AlterConfigOpType, ConfigEntry, ConfigResource, NewTopic

from ops import corpora
from pipeline.kafka.local.broker import LocalKafka, free_port

WORKER_CORE, BROKER_CORE = sorted(os.sched_getaffinity(0))[:2]
Comments = Callable[[int], bytes]  # the record with that number


@contextlib.contextmanager
def broker() -> Iterator[LocalKafka]:
    """The broker and this process share a core."""
    os.sched_setaffinity(0, {BROKER_CORE})
    with (
        tempfile.TemporaryDirectory() as folder,
        LocalKafka(Path(folder), settings={"log.segment.delete.delay.ms": 0, "log.cleaner.backoff.ms": 1000}) as kafka,
    ):
        yield kafka


def corpus_comments(name: str, thread: Callable[[int, str], str] = lambda number, own: own) -> Comments:
    """A corpus's rows over and over, with an id, a text and a thread."""
    rows = [(row["text"], row.get("thread")) for row in corpora.rows(name)]

    def record(number: int) -> bytes:
        text, own = rows[number % len(rows)]
        return msgspec.json.encode({"id": str(number), "text": text, "thread": thread(number, own)})

    return record


@dataclass
class Job:
    """A running pipeline, ours or a peer's, between two topics."""

    kafka: LocalKafka
    input: str
    output: str
    partitions: int
    process: psutil.Process
    written: int = 0

    def processes(self) -> list[psutil.Process]:
        return [self.process, *self.process.children(recursive=True)]

    def peak_megabytes(self) -> float:
        """The high-water mark of resident memory, summed over its processes."""
        statuses = [Path(f"/proc/{process.pid}/status").read_text() for process in self.processes()]
        return sum(int(status.split("VmHWM:")[1].split()[0]) for status in statuses) / 1024

    def cpu_seconds(self) -> float:
        return sum(sum(process.cpu_times()[:2]) for process in self.processes())

    def consumer(self, **more: object) -> Consumer:
        settings = {"bootstrap.servers": self.kafka.address, "group.id": "bench", "enable.auto.commit": False}
        return Consumer({**settings, "isolation.level": "read_committed", "fetch.queue.backoff.ms": 10, **more})


Launch = Callable[[str, str, int], tuple[Sequence[str], Mapping[str, str]]]  # brokers, prefix, partitions


def moodvane(*flags: str) -> Launch:
    def launch(brokers: str, prefix: str, partitions: int) -> tuple[Sequence[str], Mapping[str, str]]:
        place = ["--brokers", brokers, "--prefix", prefix, "--partitions", str(partitions)]
        command = [sys.executable, "-m", "pipeline", "run", *place, "--metrics-port", str(free_port()), *flags]
        return command, {"MOODVANE_MODEL": "fast"}

    return launch


@contextlib.contextmanager
def running(kafka: LocalKafka, launch: Launch, partitions: int = 4) -> Iterator[Job]:
    prefix, admin = f"bench-{uuid.uuid4().hex[:8]}", AdminClient({"bootstrap.servers": kafka.address})
    names = f"{prefix}.comments", f"{prefix}.sentiment"
    for made in admin.create_topics([NewTopic(name, partitions) for name in names]).values():
        made.result()
    while not set(names) <= admin.list_topics().topics.keys():
        time.sleep(0.1)
    command, variables = launch(kafka.address, prefix, partitions)
    process = psutil.Popen(
        ["taskset", "-c", str(WORKER_CORE), *command], env={**os.environ, **variables}, stdout=subprocess.DEVNULL
    )
    try:
        yield Job(kafka, *names, partitions, process)
    finally:
        process.terminate()
        with contextlib.suppress(psutil.TimeoutExpired):
            process.wait(20)
        with contextlib.suppress(psutil.NoSuchProcess):
            process.kill()
        for deleted in admin.delete_topics([name for name in admin.list_topics().topics if prefix in name]).values():
            deleted.result()


def configure(kafka: LocalKafka, topic: str, configs: Mapping[str, object]) -> None:
    entries = [
        ConfigEntry(key, str(value), incremental_operation=AlterConfigOpType.SET) for key, value in configs.items()
    ]
    admin, resource = (
        AdminClient({"bootstrap.servers": kafka.address}),
        ConfigResource("topic", topic, incremental_configs=entries),
    )
    admin.incremental_alter_configs([resource])[resource].result()


@contextlib.contextmanager
def stuttering(pid: int) -> Iterator[None]:
    """Let a process run for only a tenth of each half second."""
    done, process = threading.Event(), psutil.Process(pid)

    def stutter() -> None:
        while not done.wait(0.05):
            process.suspend()
            time.sleep(0.45)
            process.resume()

    (thread := threading.Thread(target=stutter)).start()
    try:
        yield
    finally:
        done.set()
        thread.join()


def drain(job: Job, comments: Comments, count: int, during: Callable[[], Any] = contextlib.nullcontext) -> float:
    """Comments a second, from the commit of a backlog written in one transaction until its last result is committed."""
    settings = {"bootstrap.servers": job.kafka.address, "transactional.id": job.input, "linger.ms": 50}
    producer = Producer({**settings, "transaction.timeout.ms": 600_000, "batch.size": 900_000})
    producer.init_transactions()
    producer.begin_transaction()
    for number in range(job.written, job.written + count):
        while len(producer) > 50_000:
            producer.poll(0.01)
        producer.produce(job.input, comments(number), partition=number % job.partitions)
    job.written += count
    producer.flush()
    os.sync()  # or the kernel writes the backlog out while the job is timed
    with contextlib.closing(job.consumer(**{"enable.partition.eof": True})) as consumer:
        before = ends(consumer, job)
        producer.commit_transaction()
        began = time.monotonic()
        with during():
            history = _watch(consumer, job, sum(before) + count)
        lasts = _count(consumer, job, before, count)
    ended = next(when for when, now in history if all(end > last for end, last in zip(now, lasts, strict=True)))
    return count / (ended - began)


def ends(consumer: Consumer, job: Job) -> list[int]:
    latest = [TopicPartition(job.output, partition, -1) for partition in range(job.partitions)]
    return [place.offset for place in consumer.offsets_for_times(latest, 30)]


def _watch(consumer: Consumer, job: Job, goal: int) -> list[tuple[float, list[int]]]:
    """How the output grew. Reading it now would take the broker's core, so only its end is asked for."""
    history = [(time.monotonic(), ends(consumer, job))]
    while (quiet := time.monotonic() - history[-1][0]) < 2.5 or sum(history[-1][1]) < goal:
        if quiet > 300 or job.process.poll() is not None:
            raise RuntimeError(f"the job stopped {goal - sum(history[-1][1]):,} results short")
        time.sleep(0.02)
        if (now := ends(consumer, job)) != history[-1][1]:
            history.append((time.monotonic(), now))
    return history


def _count(consumer: Consumer, job: Job, starts: list[int], expected: int) -> list[int]:
    """Check that there is one result for each comment, and return each partition's last offset."""
    consumer.assign([TopicPartition(job.output, partition, start) for partition, start in enumerate(starts)])
    lasts, unfinished, ids, total = [-1] * job.partitions, set(range(job.partitions)), set(), 0
    decode = msgspec.json.Decoder(msgspec.defstruct("Result", [("id", str)])).decode
    while unfinished:
        for message in consumer.consume(10_000, 0.05):
            if error := message.error():
                assert error.code() == KafkaError._PARTITION_EOF, error
                unfinished.discard(message.partition())
            else:
                value = message.value()  # in Avro, the id follows the frame and the version, after its length
                ids.add(decode(value).id if value[0] else value[7 : 7 + value[6] // 2])
                lasts[message.partition()], total = message.offset(), total + 1
    if not total == len(ids) == expected:
        raise RuntimeError(f"{expected:,} comments gave {total:,} results with {len(ids):,} ids")
    return lasts
