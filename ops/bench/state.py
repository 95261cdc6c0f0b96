"""How state behaves at size: `python -m ops.bench.state`."""

import contextlib
import time
import urllib.request
from pathlib import Path

from ops.bench import rig
from pipeline.kafka.local.broker import LocalKafka, free_port


def _ready(port: int) -> bool | None:
    """None while the worker has not joined its group."""
    try:
        urllib.request.urlopen(f"http://127.0.0.1:{port}/readyz", timeout=30).close()
    except OSError as error:
        return False if b"restored" in getattr(error, "read", bytes)() else None
    return True


def _rows(port: int) -> int:
    with urllib.request.urlopen(f"http://127.0.0.1:{port}/metrics") as response:
        return next(int(float(line.split()[1])) for line in response if line.startswith(b"moodvane_table_rows"))


def _polar(number: int) -> bytes:
    return b'{"id":"%d","text":"I love it","thread":"%d"}' % (number, number)


def restore(kafka: LocalKafka, rows: int) -> None:
    port = free_port()
    with rig.running(kafka, rig.moodvane("--metrics-port", str(port))) as job:
        rig.drain(job, _polar, rows)
        job.processes()[1].kill()
        time.sleep(0.3)
        while _ready(port) is None:
            time.sleep(0.01)
        began = time.monotonic()
        while not _ready(port):
            time.sleep(0.01)
        seconds = time.monotonic() - began
        print(f"restore: {_rows(port):,} rows in {seconds:.1f} s, in {job.peak_megabytes():.0f} MB", flush=True)


def churn(kafka: LocalKafka, rounds: int = 30) -> None:
    """Ever new threads, which expire after 10 s, on a changelog that is cleaned in proportion."""
    port = free_port()
    with rig.running(kafka, rig.moodvane("--metrics-port", str(port), "--thread-days", str(10 / 86_400))) as job:
        rig.drain(job, _polar, 1000)
        changelog = job.input.replace(".comments", ".contexts-changelog")
        rig.configure(
            kafka, changelog, {"delete.retention.ms": 2000, "segment.ms": 3000, "min.cleanable.dirty.ratio": 0.1}
        )
        for _ in range(rounds):
            rig.drain(job, _polar, 200_000)
            size = 0
            for file in Path(kafka.folder).rglob(f"{changelog}-*/*.log"):
                with contextlib.suppress(FileNotFoundError):
                    size += file.stat().st_size
            memory = sum(process.memory_info().rss for process in job.processes())
            print(
                f"churn: {job.written:,} threads, {_rows(port):,} rows, {memory >> 20} MB, changelog {size >> 20} MB",
                flush=True,
            )


def slow_broker(kafka: LocalKafka) -> None:
    """The broker is frozen for nine tenths of the time that a backlog takes."""
    with rig.running(kafka, rig.moodvane()) as job:
        tweets = rig.corpus_comments("tweets/test")
        rig.drain(job, tweets, 1000)
        rate = rig.drain(job, tweets, 600_000, during=lambda: rig.stuttering(kafka.pid))
        print(f"slow broker: {rate:,.0f} comments a second, in {job.peak_megabytes():.0f} MB", flush=True)


if __name__ == "__main__":
    with rig.broker() as broker:
        restore(broker, 1_000_000)
        churn(broker)
        slow_broker(broker)
