"""`python -m ops.faults [SEED] [--share S]`: 500 faults, or that share of each kind, on five sites."""

import itertools
import math
import random
import shutil
import statistics
import sys
import tempfile
from collections import Counter
from concurrent.futures import ProcessPoolExecutor
from multiprocessing import get_context
from pathlib import Path

import click

from ops.faults.run import run

WORKERS = Counter(
    kill=28, kill_in_commit=42, kill_the_only_one=8, terminate=25, freeze=12, freeze_while_opening=4, scale=5
)
KAFKA = Counter(refuse_writes=7, broker_briefly=4, broker_for_a_minute=1)
NETWORK = Counter(cut_connections=40, slow_connections=14, late_requests=10)
# Each site's faults, and whether it runs `general`, alerts and aspects. The sites of a round run side by side; one with
# `general` or three brokers needs two cores to itself.
ROUNDS = [
    [(Counter(cut_off_from_controller=15), False)],
    [(Counter(leader=20, kill_in_commit=5, cut_connections=10), False)],
    [(Counter(kill=12, kill_in_commit=18, terminate=8, freeze=6, cut_connections=6), True)],
    [(WORKERS + KAFKA + NETWORK, False)] * 2,
]


@click.command(help=__doc__)
@click.argument("seed", default=1)
@click.option("--share", default=1.0)
def main(seed: int, share: float) -> None:
    folder, reports, numbers = Path(tempfile.mkdtemp(prefix="moodvane-faults-")), [], itertools.count(5 * seed)
    print(f"Logs are in {folder}, which is removed if all goes well.", flush=True)
    for sites in ROUNDS:
        with ProcessPoolExecutor(len(sites), get_context("spawn")) as pool:
            runs = []
            for (counts, everything), number in zip(sites, numbers, strict=False):
                faults = [fault for fault, count in counts.items() for _ in range(math.ceil(count * share))]
                random.Random(number).shuffle(faults)
                runs.append(pool.submit(run, folder / str(number), faults, number, everything))
            reports += [each.result() for each in runs]
    print("| Fault | Times | Pause, median | Pause, longest |\n|---|---|---|---|")
    for fault in sorted({fault for report in reports for fault in report.pauses}):
        pauses = [pause for report in reports for pause in report.pauses.get(fault, ())]
        print(f"| {fault} | {len(pauses)} | {statistics.median(pauses):.1f} s | {max(pauses):.1f} s |")
    lost, doubled, wrong = map(sum, zip(*(report.findings for report in reports), strict=True))
    print(
        f"{sum(report.comments for report in reports):,} comments: {lost} lost, {doubled} doubled, {wrong} wrong in state"
    )
    if lost or doubled or wrong:
        sys.exit(1)
    shutil.rmtree(folder)


if __name__ == "__main__":
    main()
