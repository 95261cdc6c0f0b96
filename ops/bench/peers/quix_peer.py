"""Quix Streams: exactly once, with a repartition topic and RocksDB. A partition's input must be a multiple of BATCH."""

import os

from common import BATCH, INPUT, OUTPUT, SERVERS, calm_the_collector, classifier, corrected
from quixstreams import Application, State

score = classifier()


def classify(window: dict) -> list[dict]:
    for comment, raw in zip(window["value"], score([comment["text"] for comment in window["value"]]), strict=True):
        comment["raw"] = raw
    return window["value"]


def correct(comment: dict, state: State) -> None:
    count, total = state.get("tally", (0, 0.0))
    state.set("tally", (count + 1, total + comment["raw"]))
    comment["corrected"], comment["n"] = corrected(comment["raw"], count, total), count


app = Application(
    broker_address=SERVERS,
    consumer_group=f"{OUTPUT}-quix",
    auto_offset_reset="earliest",
    processing_guarantee="exactly-once",
    commit_interval=1,
    state_dir=os.environ["STATE"],
    consumer_extra_config={"fetch.queue.backoff.ms": 10},
    producer_extra_config={"linger.ms": 100, "batch.size": 900_000},
    broker_availability_timeout=0,
    loglevel="WARNING",
)
frame = app.dataframe(app.topic(INPUT))
# A window makes the batches, and windows need a key. The public way to set one would cost a second repartition.
frame = frame.__dataframe_clone__(stream=frame.stream.add_transform(lambda value, _, *rest: (value, b"all", *rest)))
frame = frame.tumbling_count_window(BATCH).collect().final().apply(classify, expand=True)
frame = frame.group_by("thread", key_serializer="str", key_deserializer="bytes")
frame.update(correct, stateful=True).to_topic(app.topic(OUTPUT))
calm_the_collector()
app.run()
