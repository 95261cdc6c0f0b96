"""Topics and records as people really have them."""

import json
import time

import pytest

from tests.support import eventually, moodvane, refusal


def status(site, *flags):
    return json.loads(moodvane("status", *site.flags, *flags).stdout)


def test_100_partitions_every_codec_transactions_and_tombstones(site):
    topic = site.create("theirs", 100)
    for number, codec in enumerate(["none", "gzip", "snappy", "lz4", "zstd"]):
        producer = site.producer(
            **{"transactional.id": f"{site.prefix}-{codec}", "compression.type": codec, "linger.ms": 200}
        )
        producer.init_transactions()
        for fate in ("aborted", "committed"):
            producer.begin_transaction()
            for i in range(1000):
                comment = {"id": f"{fate}-{number * 1000 + i}", "text": "I love it " * 20}
                producer.produce(topic, json.dumps(comment), partition=i % 100)
            producer.produce(topic, None, "a key", partition=0)
            producer.flush()
            producer.abort_transaction() if fate == "aborted" else producer.commit_transaction()
    site.send([b"\x00\x00\x00\x00\x07\x0ahello\x02"], "theirs", partition=99)
    with site.running("--input-topic", topic) as run:
        assert sorted(result["id"] for result in site.results(5000)) == sorted(f"committed-{i}" for i in range(5000))
        report = eventually(lambda: (now := status(site, "--input-topic", topic))["lag"] == 0 and now)
        assert run.metric("moodvane_skips_total") == 5
    assert [worker["partitions"] for worker in report["workers"]] == [104]
    assert report["dead_letters"] == {"count": 1, "complete": True, "reasons": {"NotJson": 1}}
    assert "Avro" in site.dead_letters(1)[0]["message"]
    site.send([{"text": "a"}] * 3, "theirs")
    assert [status(site, "--input-topic", topic)[key] for key in ("lag", "workers")] == [3, []]
    assert "never writes" in refusal(moodvane("publish", "-", *site.flags, "--input-topic", topic, stdin=""))
    assert "does not exist" in site.refused("--input-topic", topic + "-typo")


@pytest.mark.parametrize("start", ["latest", "time"])
def test_start_applies_to_the_first_run_only(site, start):
    site.create("comments", 2)
    site.send([{"id": "before", "text": "a"}])
    flags = ["--start", "latest" if start == "latest" else int(time.time() * 1000) + 1]
    time.sleep(0.01)
    if start == "time":
        site.send([{"id": "since", "text": "a"}])
    with site.running(*flags):
        pass
    site.send([{"id": "while down", "text": "a"}], partition=1)
    expected = {"while down"} | ({"since"} if start == "time" else set())
    with site.running("--start", "latest"):
        assert {result["id"] for result in site.results(len(expected))} == expected


def test_a_debezium_envelope(site):
    def change(op, after):
        return {"schema": {"type": "struct"}, "payload": {"op": op, "before": None, "after": after, "ts_ms": 1}}

    row = {
        "id": 2**63 - 1,
        "post_id": 7,
        "body": "I love it",
        "author": "u1",
        "email": "x",
        "created": 1_798_891_200_000_000,
    }
    names = {"text": "body", "id": "id", "thread": "post_id", "timestamp": "created"}
    flags = [f"--field={name}=payload.after.{column}" for name, column in names.items()]
    with site.running(
        *flags, "--where=payload.op=c|r", "--where=payload.after.author!=bot", "--carry=payload.after.author"
    ) as run:
        site.send([change("d", None), None, change("u", row), change("c", row | {"author": "bot"}), change("c", row)])
        (result,) = site.results(1)
        eventually(lambda: run.metric("moodvane_skips_total") == 4)
    assert (result["id"], result["context"], result["time_ms"]) == (str(2**63 - 1), "thread:7", 1_798_891_200_000)
    assert result["comment"] == {"payload": {"after": {"author": "u1"}}}


def test_odd_but_valid_records_give_results(site):
    noon = ["2027-01-02T13:00:00+01:00", 1798891200, 1798891200.0, "1798891200000", 1798891200000000]
    values = [{"id": 2**64 - 1 - i, "text": "a\0b \ud83d", "thread": None, "timestamp": t} for i, t in enumerate(noon)]
    large = [{"id": i, "text": "so good " * 50_000, "thread": "t", "timestamp": noon[0]} for i in range(6)]
    with site.running():
        site.send(values + large)
        results = site.results(11)
    assert {result["id"] for result in results} == {str(value["id"]) for value in values + large}
    assert {result["time_ms"] for result in results} == {1_798_891_200_000}
    assert {result["comment"]["text"] for result in results} == {"a\0b \ufffd", large[0]["text"]}


def test_nothing_is_written_that_a_small_topic_would_refuse(site):
    for name in ("scored", "sentiment", "dead-letters"):
        site.create(name, max_message_bytes=20_000)
    escapes = {"id": "\x01" * 1000, "thread": "\x01" * 1000, "text": "fits until its names are escaped twice"}
    with site.running():
        site.send([*[{"text": "I love it " * 100}] * 200, {"text": "x" * 100_000}, escapes])
        assert len(site.results(200)) == 200
        letters = site.dead_letters(2)
    assert site.configs("scored")["retention.ms"] == "-1"  # it was the cluster's default
    assert [letter["exception"] for letter in letters] == ["TooLarge"] * 2
    assert "the whole is at offset 200" in letters[0]["message"]
