"""What real clusters and their administrators do to a running pipeline."""

import contextlib
import json
import time
from collections import Counter

import pytest
from confluent_kafka import Consumer
from kafka import KafkaAdminClient, errors
from kafka.partitioner.default import murmur2
from kafka.protocol.admin import AlterClientQuotasRequest

from pipeline.kafka import topics
from pipeline.kafka.local.broker import LocalKafka
from pipeline.settings import Settings
from tests.support import Site, eventually, json_lines, made_up, moodvane

ONE = ("--partitions", 1)


def ids(results):
    return Counter(result["id"] for result in results)


@pytest.mark.parametrize("noticed", [False, True])
def test_an_input_topic_that_is_made_again_under_a_running_worker_gives_each_comment_once(site, noticed):
    comments = made_up(450)
    with site.running(*ONE) as run:
        site.send(comments[:100])
        site.results(100)
        site.admin.delete_topics([site.topic("comments")])[site.topic("comments")].result()
        eventually(lambda: not noticed or "the group has given up" in run.log)
        site.create("comments")
        site.send(comments[100:])
        site.results(450)
    with site.running(*ONE):
        site.send([{"id": "last", "text": "a"}])
        assert ids(site.results(451)) == ids([*comments, {"id": "last"}])


def test_a_checkpoint_without_a_topic_id_keeps_its_offset(site):
    with site.running(*ONE):
        site.send([{"id": "before", "text": "a"}])
        site.results(1)
    site.admin.delete_consumer_groups([site.prefix])[site.prefix].result()
    site.send([{"topic_id": "", "offset": 1, "v": 1}], "checkpoints", key=f"classifier/{site.topic('comments')}/0")
    with site.running(*ONE):
        site.send([{"id": "after", "text": "a"}])
        assert [result["id"] for result in site.results(2)] == ["before", "after"]


def test_scored_with_a_retention_is_refused(site):
    site.create("scored", retention_ms=3_600_000)
    assert "retention.ms=3600000, so comments could expire" in site.refused()


def test_results_are_partitioned_over_their_own_topics_count(site):
    site.create("sentiment", 12)
    with site.running():
        site.send(made_up(300, threads=100))
        messages = site.read("sentiment", 300)
    assert all(message.partition() == (murmur2(message.key()) & 0x7FFFFFFF) % 12 for message in messages)


def test_a_batch_that_inflates_past_the_limit_becomes_a_dead_letter_and_the_stream_goes_on(site):
    site.create("comments")
    site.send([{"id": "before", "text": "a"}])
    large = {"compression.type": "zstd", "linger.ms": 20_000, "batch.size": 10**9, "message.max.bytes": 10**9}
    site.send([json.dumps({"text": "good " * 80_000}).encode()] * 300, **large)
    site.send([{"id": "after", "text": "a"}])
    with site.running(*ONE):
        assert [result["id"] for result in site.results(2)] == ["before", "after"]
        (letter,) = site.dead_letters(1)
    assert letter["exception"] == "TooLarge" and "offsets 1 to 300" in letter["message"]


def test_an_open_transaction_on_the_checkpoints_holds_up_no_partition(site):
    with site.running(*ONE):
        site.send([{"text": "a"}])
        site.results(1)
    other = site.producer(**{"transactional.id": site.prefix, "transaction.timeout.ms": 600_000})
    other.init_transactions()
    other.begin_transaction()
    other.produce(site.topic("checkpoints"), "{}", "another's", 0)
    other.flush()
    with site.running(*ONE):
        site.send([{"text": "b"}])
        assert len(site.results(2)) == 2
    other.abort_transaction()


def test_a_cluster_that_refuses_optional_configs_gets_the_essential_ones(site, monkeypatch):
    monkeypatch.setitem(topics.OPTIONAL_CONFIGS, "checkpoints", {"segment.bytes": "1"})
    made = topics.ensure(Settings(brokers=site.kafka.address, prefix=site.prefix), ["checkpoints"])["checkpoints"]
    assert made.configs["cleanup.policy"] == "compact"
    assert not any("segment.bytes" in need.get("configs", ()) for need in json_lines(moodvane("topics").stdout))


def test_a_broker_that_does_not_know_a_new_topic_yet_is_asked_again(site, monkeypatch):
    describe, answers = KafkaAdminClient.describe_configs, [{"topic": {site.topic("scored"): {}}}] * 2
    monkeypatch.setattr(
        KafkaAdminClient,
        "describe_configs",
        lambda *given, **more: answers.pop() if answers else describe(*given, **more),
    )
    assert topics.ensure(Settings(brokers=site.kafka.address, prefix=site.prefix), ["scored"])["scored"].limit > 0
    assert not answers


def test_a_refusal_to_purge_is_one_warning(site, monkeypatch, caplog):
    from pipeline.streaming.maintenance import Maintenance

    def refuse(*_):
        raise errors.PolicyViolationError

    settings = Settings(brokers=site.kafka.address, prefix=site.prefix)
    maintenance = Maintenance(settings, topics.ensure(settings, ["scored"]))
    monkeypatch.setattr(KafkaAdminClient, "delete_records", refuse)
    for _ in range(2):
        maintenance.purge({maintenance.topics["scored"].topic_partitions()[0]: 0})
    assert [record.levelname for record in caplog.records if "grows" in record.message] == ["WARNING"]


def test_a_worker_that_is_stopped_during_a_rebalance_leaves_no_member_behind(site):
    with site.running("--partitions", 1):
        site.add_silent_member("silent")
        newcomer = Consumer(
            {**site.client, "group.id": site.prefix, "partition.assignment.strategy": "cooperative-sticky"}
        )
        newcomer.subscribe([site.topic("alerts")])
        eventually(lambda: len(site.members()) == 5)
        time.sleep(2)  # for the worker's members to hear of the rebalance, and ask to join
    assert sorted(member.client_id for member in site.members()) == ["rdkafka", "silent"]


def test_static_membership_and_other_settings_of_librdkafka(site):
    with site.running("--workers", 2, "--kafka", "group.instance.id=pod-a", "--kafka", "client.rack=a") as run:
        eventually(lambda: run.get("/readyz", 1)[0] == 200)
        site.send(made_up(50))
        assert len(site.results(50)) == 50
        (group,) = site.admin.describe_consumer_groups([site.prefix]).values()
        assert sorted(member.group_instance_id for member in group.result().members) == [
            f"pod-a-{worker}.{member}" for worker in range(2) for member in range(3)
        ]


@pytest.mark.parametrize(
    ("setting", "words"),
    [
        ("isolation.level=s3cret", "would break exactly-once"),
        ("topic.acks=s3cret", "would break exactly-once"),
        ("sasl.password=s3cret", "keep secrets out of flags"),
        ("no.such=s3cret", "no such setting"),
        ("socket.timeout.ms=s3cret", "refuses the value"),
        ("s3cret", "takes NAME=VALUE"),
    ],
)
def test_a_bad_setting_of_librdkafka_is_refused_without_its_value(site, setting, words):
    outcome = moodvane("status", *site.flags, "--kafka", setting)
    assert outcome.returncode == 1 and words in outcome.stderr and "s3cret" not in outcome.stderr


def limit_client(kafka, name, **quotas):
    entry = AlterClientQuotasRequest.EntryData
    changes = [entry.OpData(key=key, value=float(value), remove=False) for key, value in quotas.items()]
    entries = [entry(entity=[entry.EntityData(entity_type="client-id", entity_name=name)], ops=changes)]
    with contextlib.closing(KafkaAdminClient(bootstrap_servers=kafka.address)) as admin:

        async def send():  # neither admin client has a method for it
            return await admin._manager.send(AlterClientQuotasRequest(entries=entries, validate_only=False))

        assert not admin._manager.run(send).entries[0].error_code


def test_quotas_slow_the_pipeline_down_and_are_named(tmp_path, prefix):
    with LocalKafka(tmp_path, settings={"quota.window.num": 2}) as kafka:
        limit_client(kafka, "moodvane", consumer_byte_rate=1 << 20, producer_byte_rate=256 << 10)
        site, comments = Site(kafka, prefix), made_up(40_000)
        site.create("comments")
        site.send(comments)
        with site.running() as run:
            assert ids(site.results(len(comments))) == ids(comments)
            assert "consumer_byte_rate" in run.log and "producer_byte_rate" in run.log
