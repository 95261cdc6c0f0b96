"""What comments, partitions and workers cost the broker, and memory over time: `python -m ops.bench.sizing [MINUTES]`."""

import contextlib
import sys
import time
from collections.abc import Iterator

import psutil

from ops.bench import rig
from ops.bench.latency import steady
from pipeline.kafka.local.broker import LocalKafka


@contextlib.contextmanager
def broker_cpu(pid: int, readings: list[tuple[float, float]]) -> Iterator[None]:
    """Adds the broker's CPU seconds, and the seconds that passed."""
    began, before = time.monotonic(), sum(psutil.Process(pid).cpu_times()[:2])
    yield
    readings.append((sum(psutil.Process(pid).cpu_times()[:2]) - before, time.monotonic() - began))


def small_community(kafka: LocalKafka) -> None:
    """One app review a second, with `general` and aspects."""
    reviews = rig.corpus_comments("android-apps/test")
    with rig.running(kafka, rig.moodvane("--model", "general", "--aspects")) as job:
        rig.drain(job, reviews, 200)
        time.sleep(5)  # for the aspect worker to catch up
        delays, share = steady(job, reviews, 1, 45)
        sizes = [process.memory_info().rss >> 20 for process in job.processes()]  # supervisor, aspect worker, worker
        print(f"a review a second: {share:.0%} of a core, {delays.max():.0f} ms at most; megabytes by process: {sizes}")
        began, before = time.monotonic(), job.cpu_seconds()
        rig.drain(job, reviews, 2000)
        while job.processes()[1].cpu_percent(1) > 20:
            pass
        print(
            f"2,000 reviews at once: {job.cpu_seconds() - before:.0f} s of CPU, in {time.monotonic() - began:.0f} s",
            flush=True,
        )


def main(minutes: float = 30) -> None:
    tweets, readings = rig.corpus_comments("tweets/test"), []
    with rig.broker() as kafka:
        with rig.running(kafka, rig.moodvane()) as job:
            began, sizes = time.monotonic(), []
            while time.monotonic() - began < 60 * minutes:
                rig.drain(job, tweets, 1_000_000, lambda: broker_cpu(kafka.pid, readings))
                sizes.append(job.processes()[1].memory_info().rss >> 20)
            print(f"the worker's megabytes after each million tweets: {sizes}")
            print(f"a backlog costs the broker {readings[-1][0]:.1f} µs a comment", flush=True)
            steady(job, tweets, 1000, 15)  # warms the broker's transactions
        small_community(kafka)
        for partitions, workers in ((1, 1), (2, 1), (2, 2)):
            with rig.running(kafka, rig.moodvane("--workers", str(workers)), partitions) as job:
                steady(job, tweets, 1000, 8)  # the workers start meanwhile
                shares = []
                for work in (lambda job=job: steady(job, tweets, 1000, 8), lambda: time.sleep(4)):
                    with broker_cpu(kafka.pid, readings):
                        work()
                    shares.append(readings[-1][0] / readings[-1][1])
                print(
                    f"{partitions} partitions, {workers} workers: {shares[0]:.0%} at 1,000 a second, {shares[1]:.1%} idle",
                    flush=True,
                )


if __name__ == "__main__":
    main(*map(float, sys.argv[1:]))
