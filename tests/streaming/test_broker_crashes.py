"""The only broker crashes at the worst moment, or loses what it had acknowledged."""

import shutil
import signal
import sys
import time

import psutil
import pytest
from confluent_kafka import Consumer, TopicPartition

from ops.faults import tripwire
from pipeline.kafka.local.broker import LocalKafka
from tests.support import eventually, made_up


@pytest.fixture(scope="module")
def kafka(tmp_path_factory):
    with LocalKafka(tmp_path_factory.mktemp("crashing")) as broker:
        yield broker


def test_a_commit_that_the_broker_answered_as_it_died_becomes_visible_without_new_input(site, kafka, tmp_path):
    program, variables = [sys.executable, "-m", "ops.faults.tripwire"], {tripwire.VARIABLE: str(tmp_path)}
    with site.running("--partitions", 1, program=program, env=variables) as run:
        site.send([{"id": "first", "text": "a"}])
        site.results(1)
        time.sleep(3)  # the worker's next tick commits an offset past the marker of `scored`; then it is idle
        (worker,) = psutil.Process(run.process.pid).children()
        tripwire.arm(tmp_path, worker.pid, "committed", signal.SIGKILL, kafka.pid)
        site.send([{"id": "second", "text": "a"}])
        eventually(lambda: not kafka.running)
        kafka.start()
        assert [result["id"] for result in site.results(2)] == ["first", "second"]


def test_a_member_that_kafka_never_expires_and_offsets_that_it_never_releases_stop_nothing(site):
    """Both are what a broker is left with if it loads a group twice at once."""
    comments = made_up(60)
    with site.running("--partitions", 1) as run:
        site.send(comments[:30])
        site.results(30)
        site.add_silent_member(site.members()[0].client_id)
        psutil.Process(run.process.pid).children()[0].kill()
        holder = site.producer(**{"transactional.id": site.prefix, "transaction.timeout.ms": 300_000})
        holder.init_transactions()
        holder.begin_transaction()
        outsider = Consumer({**site.client, "group.id": site.prefix})
        offsets = [TopicPartition(site.topic("comments"), 0, 0)]
        holder.send_offsets_to_transaction(offsets, outsider.consumer_group_metadata())
        site.send(comments[30:])
        eventually(lambda: "former members" in run.log)
        assert [result["id"] for result in site.results(60)] == [comment["id"] for comment in comments]
        assert "going on from `checkpoints`" in run.log
        holder.abort_transaction()


def test_a_truncated_input_is_read_on_from_where_the_logs_part_and_the_loss_is_reported(site, kafka, tmp_path):
    comments, log = made_up(150), kafka.folder / "data" / f"{site.topic('comments')}-0"
    with site.running("--partitions", 1):
        site.send(comments[:50])
        shutil.copytree(log, tmp_path / "shorter")
        site.send(comments[50:100])
        site.results(100)
    kafka.stop()
    shutil.rmtree(log)
    shutil.move(tmp_path / "shorter", log)
    (log.parent / ".kafka_cleanshutdown").unlink()
    kafka.start()
    site.send(comments[100:])  # these take the offsets that were read before
    with site.running("--partitions", 1):
        assert [result["id"] for result in site.results(150)] == [comment["id"] for comment in comments]
        (letter,) = site.dead_letters(1)
    assert letter["exception"] == "InputLost" and "truncated from offset 100 to 50" in letter["message"]
