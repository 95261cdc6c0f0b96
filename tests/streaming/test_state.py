"""State outlasts what Kafka and administrators do to it, or the pipeline refuses and says why."""

import json
import subprocess
import sys
from pathlib import Path

import psutil
import pytest
from confluent_kafka import TopicPartition
from confluent_kafka.admin import NewPartitions

from pipeline.context.events import THREAD
from pipeline.kafka.local.broker import LocalKafka, free_port
from tests.support import Site, eventually, moodvane

ONE = ("--partitions", 1)
POISONED = [sys.executable, Path(__file__).with_name("poisoned.py")]


def say(site, *threads):
    site.send([{"text": "I love it", "thread": thread} for thread in threads])


def sizes(site, count):
    return [result["context_size"] for result in site.results(count)]


@pytest.fixture(scope="module")
def hasty(tmp_path_factory):
    """A broker that compacts at once and soon forgets transactional ids."""
    settings = {
        "log.cleaner.backoff.ms": 100,
        "transactional.id.expiration.ms": 2000,
        "transaction.remove.expired.transaction.cleanup.interval.ms": 200,
    }
    with LocalKafka(tmp_path_factory.mktemp("hasty"), settings=settings) as broker:
        yield broker


def test_a_really_compacted_changelog_with_tombstones_and_aborted_transactions_restores(hasty, prefix):
    site = Site(hasty, prefix)
    changelog = site.create(
        "contexts-changelog",
        cleanup_policy="compact",
        segment_ms=100,
        min_cleanable_dirty_ratio=0,
    )
    flags = (*ONE, "--thread-days", 20 / 86_400)
    with site.running(*flags) as run:
        site.configure("contexts-changelog", delete_retention_ms=500)  # the next start raises it again
        say(site, "kept", *map(str, range(50)))
        count = 51
        while not any(message.value() is None for message in site.read("contexts-changelog", 1)):
            say(site, "kept")
            count += 1
        eventually(lambda: run.metric("moodvane_table_rows") == 3)  # with the stream's row and history
        expected = sizes(site, count)[-1] + 1
    row = [message for message in site.read("contexts-changelog") if (message.value() or b"")[1:2] == bytes([THREAD])][
        -1
    ]
    intruder = site.producer(**{"transactional.id": prefix})
    intruder.init_transactions()

    def abort_a_tombstone():
        intruder.begin_transaction()
        intruder.produce(changelog, None, row.key())
        intruder.flush()
        intruder.abort_transaction()
        return len(site.read("contexts-changelog")) < 12

    eventually(abort_a_tombstone)
    with site.running(*flags) as run:
        say(site, "kept", "7")
        assert sizes(site, count + 2)[-2:] == [expected, 0]
    assert site.configs("contexts-changelog")["delete.retention.ms"] == "86400000"


def test_an_expired_transactional_id_is_opened_again(hasty, prefix):
    site = Site(hasty, prefix)
    with site.running(*ONE):
        say(site, "t")
        site.results(1)
        eventually(lambda: not any(name.startswith(prefix) for name in site.transactional_ids()))
        say(site, "t")
        assert sizes(site, 2) == [0, 1]


def test_lost_group_offsets_replay_nothing_and_lost_input_is_reported(site):
    with site.running(*ONE):
        say(site, "t", "t")
        site.results(2)
    site.admin.delete_consumer_groups([site.prefix])[site.prefix].result()
    with site.running(*ONE):
        say(site, "t")
        assert sizes(site, 3) == [0, 1, 2]
    say(site, "t", "t", "t")
    for deleted in site.admin.delete_records([TopicPartition(site.topic("comments"), 0, 5)]).values():
        deleted.result()
    with site.running(*ONE) as run:
        assert sizes(site, 4) == [0, 1, 2, 3]
        (letter,) = site.dead_letters(1)
        assert (letter["exception"], letter["message"][:14]) == ("InputLost", "offsets 3 to 4")
        assert "input was lost" in run.log


def test_an_input_topic_that_was_made_again_is_read_from_its_start(site):
    with site.running(*ONE):
        say(site, "t", "t")
        site.results(2)
    site.remake("comments")
    say(site, "t", "t", "t")
    with site.running(*ONE):
        assert sizes(site, 5) == [0, 1, 2, 3, 4]


def test_what_would_corrupt_state_is_refused_with_its_cause_and_cure(site):
    with site.running(*ONE):
        say(site, "t")
        site.results(1)
    assert "give every worker --keyword-hours 24" in site.refused("--keyword-hours", 12)
    site.remake("contexts-changelog", cleanup_policy="delete")
    assert "cleanup.policy=delete, so state would expire: set it to compact" in site.refused()
    site.remake("contexts-changelog", cleanup_policy="compact")
    emptied = moodvane("run", *site.flags, "--metrics-port", free_port())
    assert emptied.returncode == 1
    assert "holds 0 rows where 3 were committed" in emptied.stderr
    for name, words in (("scored", "must match"), ("contexts-changelog", "built on 1 partitions")):
        site.admin.create_partitions([NewPartitions(site.topic(name), 2)])[site.topic(name)].result()
        assert words in (line := site.refused())
        assert "another --prefix" in line


def test_a_comment_that_makes_our_code_raise_is_singled_out(site):
    comments = [{"id": number, "text": "I love it", "thread": "t"} for number in range(300)]
    comments[100]["text"], comments[200]["timestamp"] = "poison", 666
    site.create("comments")
    site.send(comments)
    with site.running(*ONE, "--carry", "none", program=POISONED):
        assert sizes(site, 298) == list(range(298))
        letters = site.dead_letters(2)
    assert [(each["exception"], each["topic"], each["offset"], json.loads(each["value"])) for each in letters] == [
        ("InternalError", site.topic("comments"), str(number), comments[number]) for number in (100, 200)
    ]


def test_a_release_that_fails_on_every_comment_stops_and_leaves_them_unread(site):
    site.create("comments")
    site.send([{"text": "poison"}] * 150)
    command = [*POISONED, "run", *site.flags, "--metrics-port", str(free_port())]
    outcome = subprocess.run(command, capture_output=True, text=True, timeout=120)
    assert outcome.returncode == 1 and "fails on every comment" in outcome.stderr.splitlines()[-1]
    with site.running():
        assert len(site.results(150)) == 150 and not site.read("dead-letters")


def test_a_rebalance_shares_each_stage_evenly_and_keeps_the_partitions_that_do_not_move(site):
    def held(run, stage):
        return run.metric("moodvane_partitions", stage=stage)

    site.create("comments", 8)
    with site.running() as first:
        with site.running() as second:
            eventually(lambda: all(held(run, "classifier") in (4, 5) for run in (first, second)))  # `replays` is one
            eventually(lambda: [held(run, "context") for run in (first, second)] == [2, 2])
        eventually(lambda: (held(first, "classifier"), held(first, "context")) == (9, 4))
        assert first.log.count(" 0 kept") == 1 and not first.metric("moodvane_lane_restarts_total")


def test_a_worker_that_keeps_dying_is_started_again_ever_more_slowly(site):
    with site.running(*ONE) as run:
        for pause in ("0.5", "1", "2"):
            eventually(lambda: psutil.Process(run.process.pid).children())[0].kill()
            eventually(lambda pause=pause: f"starts again in {pause} s" in run.log)
        say(site, "t")
        assert sizes(site, 1) == [0]
