"""Latency from a send to a `read_committed` consumer, and the CPU that a trickle costs: `python -m ops.bench.latency`."""

import contextlib
import gc
import os
import random
import time

import numpy as np
from confluent_kafka import Producer, TopicPartition

from ops.bench import rig


def steady(job: rig.Job, comments: rig.Comments, rate: int, seconds: float) -> tuple[np.ndarray, float]:
    """Each comment's latency in milliseconds, from when it was due to be sent, and the job's share of a core."""
    count, first, chance = int(rate * seconds), job.written, random.Random(0)
    records, arrived = [comments(first + i) for i in range(count)], []
    places = chance.choices(range(job.partitions), k=count)
    # librdkafka sends a request for each partition. More than 2,000 a second would fill the broker's one core.
    linger = 0 if rate < 1000 else max(5, job.partitions // 2)
    producer = Producer({"bootstrap.servers": job.kafka.address, "linger.ms": linger, "acks": "all"})
    producer.list_topics(job.input)
    with contextlib.closing(job.consumer(**{"socket.nagle.disable": True})) as consumer:
        consumer.assign([TopicPartition(job.output, p, end) for p, end in enumerate(rig.ends(consumer, job))])
        consumer.consume(1, 1.5)
        gc.freeze()  # or the clients pause to search these lists
        began, cpu, sent, received = time.monotonic(), job.cpu_seconds(), 0, 0
        while received < count:
            due = min(count, int((time.monotonic() - began) * rate) + 1)
            for number in range(sent, due):
                producer.produce(job.input, records[number], partition=places[number])
            sent = due
            producer.poll(0)
            if messages := consumer.consume(5000, 0.002):
                arrived.append((time.monotonic() - began, [message.value()[:40] for message in messages]))
                received += len(messages)
        share = (job.cpu_seconds() - cpu) / (time.monotonic() - began)
    job.written += count
    delays = [when - (int(value.split(b'"')[5]) - first) / rate for when, values in arrived for value in values]
    return 1000 * np.array(delays), share


def measure(partitions: int) -> None:
    tweets = rig.corpus_comments("tweets/test")
    with rig.broker() as kafka, rig.running(kafka, rig.moodvane(), partitions) as job:
        print(f"{partitions} partitions")
        os.sched_setaffinity(0, {rig.WORKER_CORE, rig.BROKER_CORE})  # the clients take what either leaves
        rig.drain(job, tweets, 500_000)
        steady(job, tweets, 2000, 20)  # warms the broker's transactions
        for rate, seconds in ((100, 15), (50_000, 10)):
            delays, share = steady(job, tweets, rate, seconds)
            median, slowest = np.percentile(delays, [50, 99])
            print(f"{rate:,} a second: p50 {median:.0f} ms, p99 {slowest:.0f} ms, {share:.1%} of a core", flush=True)
        before = job.cpu_seconds()
        time.sleep(5)
        print(f"idle: {(job.cpu_seconds() - before) / 5:.1%} of a core")


if __name__ == "__main__":
    for count in (4, 64):
        measure(count)
