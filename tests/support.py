"""Drives the product as a user would: its command line, and Kafka clients that are not ours."""

import contextlib
import json
import os
import random
import re
import signal
import subprocess
import sys
import tempfile
import time
import urllib.error
import urllib.request

import numpy as np
from confluent_kafka import Consumer, KafkaError, Producer, TopicPartition
from confluent_kafka.admin import AdminClient, AlterConfigOpType, ConfigEntry, ConfigResource, NewTopic, OffsetSpec
from hypothesis import settings
from kafka import KafkaAdminClient
from prometheus_client.parser import text_string_to_metric_families

from pipeline.columnar.spans import Spans
from pipeline.intake.comments import Batch
from pipeline.intake.times import NO_TIME
from pipeline.kafka.local.broker import free_port

seeded = settings(derandomize=True, deadline=None, max_examples=150, database=None)
MOODVANE = [sys.executable, "-m", "pipeline"]
WORDS = [
    *["love", "great", "awful", "broken", "okay", "the", "battery", "screen", "is", "not", "really", "was", "this"],
    *["thing", "slow", "fine", "best", "worst", "today", "phone", "but", "akku", "#zoom", "😍", "naïve", '"so"'],
]


def moodvane(*arguments, stdin=None, env=None, cwd=None):
    command = [*MOODVANE, *map(str, arguments)]
    variables = {**os.environ, **(env or {})}
    outcome = subprocess.run(command, input=stdin, capture_output=True, text=True, timeout=120, env=variables, cwd=cwd)
    outcome.stderr = re.sub(r"Compiling for this machine.*\n", "", outcome.stderr)  # whichever test comes first gets it
    return outcome


def refusal(outcome):
    """The one line with which a command failed."""
    assert outcome.returncode > 0
    (line,) = outcome.stderr.splitlines()
    return line


def json_lines(text):
    return [json.loads(line) for line in text.split("\n") if line]


def write_lines(path, comments):
    path.write_text("".join(json.dumps(comment) + "\n" for comment in comments))
    return path


def made_up(count, seed=0, threads=12):
    """Comments in time order, over some days, most of them in threads."""
    chance = random.Random(seed)
    return [
        {"id": f"c{number}", "text": " ".join(chance.choices(WORDS, k=chance.randint(1, 9)))}
        | {"timestamp": 1_700_000_000 + number * 97}
        | ({"thread": f"t{chance.randrange(threads)}"} if chance.random() < 0.8 else {})
        for number in range(count)
    ]


def batch_of(*values):
    values = [json.dumps(value).encode() if isinstance(value, dict) else value for value in values]
    return Batch(Spans.of(values), "here:", np.arange(len(values)), np.full(len(values), NO_TIME))


def eventually(condition, seconds=60):
    deadline = time.monotonic() + seconds
    while not (outcome := condition()):
        assert time.monotonic() < deadline, "it did not happen in time"
        time.sleep(0.1)
    return outcome


class Site:
    """A prefix on a broker."""

    def __init__(self, kafka, prefix):
        self.kafka, self.prefix = kafka, prefix
        self.client = {"bootstrap.servers": kafka.address, "log_level": 0}
        self.admin = AdminClient(self.client)
        self.flags = ["--brokers", kafka.address, "--prefix", prefix]

    def topic(self, name):
        return f"{self.prefix}.{name}"

    def create(self, name, partitions=1, **configs):
        configs = {key.replace("_", "."): str(value) for key, value in configs.items()}
        self.admin.create_topics([NewTopic(self.topic(name), partitions, config=configs)])[self.topic(name)].result()
        eventually(lambda: self.topic(name) in self.admin.list_topics().topics)
        return self.topic(name)

    def configs(self, name):
        (answer,) = self.admin.describe_configs([ConfigResource("topic", self.topic(name))]).values()
        return {key: entry.value for key, entry in answer.result().items()}

    def configure(self, name, **configs):
        entries = [
            ConfigEntry(key.replace("_", "."), str(value), incremental_operation=AlterConfigOpType.SET)
            for key, value in configs.items()
        ]
        resource = ConfigResource("topic", self.topic(name), incremental_configs=entries)
        self.admin.incremental_alter_configs([resource])[resource].result()

    def remake(self, name, **configs):
        self.admin.delete_topics([self.topic(name)])[self.topic(name)].result()
        self.create(name, **configs)

    def first_offsets(self, name):
        """The sum of the partitions' first offsets."""
        places = [
            TopicPartition(self.topic(name), p) for p in self.admin.list_topics().topics[self.topic(name)].partitions
        ]
        return sum(
            f.result().offset for f in self.admin.list_offsets(dict.fromkeys(places, OffsetSpec.earliest())).values()
        )

    def transactional_ids(self):
        with contextlib.closing(KafkaAdminClient(bootstrap_servers=self.kafka.address)) as admin:
            return [each.transactional_id for listed in admin.list_transactions().values() for each in listed]

    def producer(self, **more):
        return Producer({**self.client, "enable.idempotence": True, "message.max.bytes": 3_000_000, **more})

    def send(self, values, name="comments", partition=0, key=None, **more):
        producer, failures = self.producer(**more), []
        for value in values:
            value = json.dumps(value).encode() if isinstance(value, dict) else value
            producer.produce(self.topic(name), value, key, partition, lambda error, _: error and failures.append(error))
        assert producer.flush(60) == 0 and not failures

    def read(self, name, count=0):
        """Every committed message, once there are at least `count`."""
        reading = {
            "group.id": "test",
            "enable.auto.commit": False,
            "enable.partition.eof": True,
            "fetch.wait.max.ms": 50,
        }
        with contextlib.closing(Consumer({**self.client, **reading, "isolation.level": "read_committed"})) as consumer:
            unfinished = set(consumer.list_topics(self.topic(name)).topics[self.topic(name)].partitions)
            consumer.assign([TopicPartition(self.topic(name), partition, -2) for partition in unfinished])
            messages, deadline = [], time.monotonic() + 90
            while unfinished or len(messages) < count:
                assert time.monotonic() < deadline, f"{name} has {len(messages)} messages, not {count}"
                for message in consumer.consume(1000, 0.05):
                    if not message.error():
                        messages.append(message)
                        unfinished.add(message.partition())
                    elif message.error().code() == KafkaError._PARTITION_EOF:
                        unfinished.discard(message.partition())
        return messages

    def results(self, count, name="sentiment"):
        return [json.loads(message.value()) for message in self.read(name, count)]

    def dead_letters(self, count):
        return [
            {name.removeprefix("__streams.errors."): text.decode() for name, text in message.headers()}
            | {"key": message.key(), "value": message.value()}
            for message in self.read("dead-letters", count)
        ]

    def members(self):
        return self.admin.describe_consumer_groups([self.prefix])[self.prefix].result().members

    def add_silent_member(self, client_id):
        """A member of the workers' group that neither answers nor expires, and so holds up the next rebalance."""
        options = {"group.id": self.prefix, "client.id": client_id, "session.timeout.ms": 300_000}
        options |= {**self.client, "partition.assignment.strategy": "cooperative-sticky"}
        program = f"c = confluent_kafka.Consumer({options}); c.subscribe([{self.topic('alerts')!r}]); c.poll(60)"
        with subprocess.Popen([sys.executable, "-c", f"import confluent_kafka; {program}"]) as member:
            try:
                eventually(
                    lambda: any(
                        tp.topic == self.topic("alerts") for m in self.members() for tp in m.assignment.topic_partitions
                    )
                )
            finally:
                member.kill()

    def refused(self, *flags, env=None):
        return refusal(moodvane("run", *self.flags, "--metrics-port", free_port(), *flags, env=env))

    @contextlib.contextmanager
    def running(self, *flags, env=None, program=MOODVANE):
        """`moodvane run`, once it is ready. It must stop cleanly."""
        port = free_port()
        with tempfile.TemporaryFile("a+") as log:
            command = [*program, "run", *self.flags, "--metrics-port", str(port), *map(str, flags)]
            run = Run(subprocess.Popen(command, stderr=log, env={**os.environ, **(env or {})}), port, log)
            try:
                eventually(lambda: run.process.poll() is not None or run.get("/readyz")[0] == 200, 120)
                assert run.process.poll() is None
                yield run
            finally:
                run.process.send_signal(signal.SIGINT)
                status = run.process.wait(30)
                print(run.log)
            assert status == 0


class Run:
    def __init__(self, process, port, log):
        self.process, self.port, self._log = process, port, log

    @property
    def log(self):
        self._log.seek(0)
        return self._log.read()

    def get(self, path, worker=0):
        try:
            with urllib.request.urlopen(f"http://127.0.0.1:{self.port + worker}{path}", timeout=10) as response:
                return response.status, response.read().decode()
        except urllib.error.HTTPError as error:
            return error.code, error.read().decode()
        except OSError:
            return None, ""

    def metric(self, name, worker=0, **labels):
        """The sum over the samples that have these labels."""
        samples = [
            s for family in text_string_to_metric_families(self.get("/metrics", worker)[1]) for s in family.samples
        ]
        return sum(s.value for s in samples if s.name == name and labels.items() <= s.labels.items())
