"""The commands and the Python API, on one core, at two sizes: `python -m ops.bench.interfaces`. It needs the extra `bench`."""

import json
import os
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import polars
from vaderSentiment.vaderSentiment import SentimentIntensityAnalyzer

from ops import corpora
from ops.bench import rig
from pipeline import Analyzer

SMALL, LARGE = 200_000, 2_000_000
FOR_GENERAL = (1000, 10_000)
_METER = """import os, subprocess, sys
child = subprocess.Popen(sys.argv[1:], stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL)
_, status, usage = os.wait4(child.pid, 0)
print(status, usage.ru_maxrss)"""
_PINNED = ["taskset", "-c", str(rig.WORKER_CORE), sys.executable, "-m", "pipeline"]


def timed(*arguments: object) -> tuple[float, float]:
    """A command's seconds, start-up included, and its peak megabytes."""
    began = time.monotonic()
    # A child's peak starts at its parent's, so a small process stands between.
    status, peak = map(
        int, subprocess.check_output([sys.executable, "-S", "-c", _METER, *_PINNED, *map(str, arguments)]).split()
    )
    assert status == 0, arguments
    return time.monotonic() - began, peak / 1024


def row(name: str, *runs: tuple[int, tuple[float, float]]) -> None:
    cells = (
        f"{count:,}: {seconds:.1f} s, {round(count / seconds, -1):,.0f} a second, {peak:.0f} MB"
        for count, (seconds, peak) in runs
    )
    print(f"| {name} | {' | '.join(cells)} |", flush=True)


def python_api(path: Path) -> None:
    os.sched_setaffinity(0, {rig.WORKER_CORE})
    comments, analyzer = list(map(json.loads, path.read_bytes().splitlines())), Analyzer(model="fast")
    analyzer.analyze(comments[:10_000])
    for size, count in ((1, 10_000), (1000, SMALL), (SMALL, SMALL)):
        began = time.monotonic()
        for start in range(0, count, size):
            analyzer.analyze(comments[start : start + size])
        print(f"Analyzer, {size:,} at a time: {(time.monotonic() - began) / count * 1e6:.1f} µs a tweet")
    vader, began = SentimentIntensityAnalyzer(), time.monotonic()
    for line in path.read_bytes().splitlines()[:30_000]:
        json.dumps(vader.polarity_scores(json.loads(line)["text"]))
    print(f"VADER: {30_000 / (time.monotonic() - began):,.0f} a second", flush=True)


def main(folder: Path) -> None:
    tweets = rig.corpus_comments("tweets/test")
    for count in (1, *FOR_GENERAL, SMALL, LARGE):
        (folder / f"{count}.jsonl").write_bytes(b"\n".join(map(tweets, range(count))))
        frame = polars.read_ndjson(folder / f"{count}.jsonl")
        frame.write_csv(folder / f"{count}.csv")
        frame.write_parquet(folder / f"{count}.parquet")
    os.environ["MOODVANE_MODEL"] = "general"
    timed("score", folder / "1.csv")  # fills the compiler's cache
    for arguments in (["--help"], ["score", folder / "1.jsonl"]):
        print(f"{arguments[0]}: {min(timed(*arguments)[0] for _ in range(3)):.2f} s")
    row("`score`, general", *((count, timed("score", folder / f"{count}.csv")) for count in FOR_GENERAL))
    os.environ["MOODVANE_MODEL"] = "fast"
    for kind in ("jsonl", "csv", "parquet"):
        row(f"`score`, {kind}", *((count, timed("score", folder / f"{count}.{kind}")) for count in (SMALL, LARGE)))
    row(
        "`score --report`",
        *((n, timed("score", folder / f"{n}.jsonl", "--report", folder / "r.html")) for n in (SMALL, LARGE)),
    )
    labelled = [json.dumps(row) for name in ("tweets", "csfd") for row in corpora.rows(f"{name}/train")]
    for command, sizes in (("train", (4000, 40_000)), ("evaluate", (4000, 40_000)), ("aspects", (600, 6000))):
        runs = []
        for count in sizes:
            (folder / "labelled.jsonl").write_text("\n".join(labelled[:count]))
            runs.append(
                (count, timed(command, folder / "labelled.jsonl", *["-o", folder / "model"] * (command == "train")))
            )
        row(f"`{command}`", *runs)
    python_api(folder / f"{SMALL}.jsonl")
    began = time.monotonic()
    os.sched_setaffinity(0, {rig.WORKER_CORE, rig.BROKER_CORE})
    with subprocess.Popen([*_PINNED[3:], "demo", "--exit"], stdout=subprocess.PIPE, stderr=subprocess.DEVNULL) as demo:
        demo.stdout.readline()
        print(f"demo, to its first result: {time.monotonic() - began:.1f} s")
        demo.communicate()
    with rig.broker() as kafka:
        place = ["--brokers", kafka.address]
        row("`publish`", *((count, timed("publish", folder / f"{count}.jsonl", *place)) for count in (SMALL, LARGE)))
        row(
            "`tail`",
            *((count, timed("tail", "comments", "--from-start", "--count", count, *place)) for count in (SMALL, LARGE)),
        )


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        main(Path(scratch))
