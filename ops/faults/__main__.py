"""`python -m ops.faults [SEED]`: 200 faults, shared among three sites that run side by side."""

import random
import shutil
import statistics
import sys
import tempfile
from collections import Counter
from concurrent.futures import ProcessPoolExecutor
from multiprocessing import get_context
from pathlib import Path

from ops.faults.run import run

ONE_BROKER = Counter(
    kill=40,
    kill_in_commit=56,
    terminate=40,
    freeze=20,
    scale=10,
    refuse_writes=14,
    broker_briefly=8,
    broker_for_a_minute=2,
)
THREE_BROKERS = Counter(leader=10)


def main(seed: int = 1) -> None:
    faults = list(ONE_BROKER.elements())
    random.Random(seed).shuffle(faults)
    plans = [faults[:75], faults[75:150], faults[150:], list(THREE_BROKERS.elements())]
    folder = Path(tempfile.mkdtemp(prefix="moodvane-faults-"))
    print(f"Logs are in {folder}, which is removed if all goes well.")
    with ProcessPoolExecutor(3, get_context("spawn")) as pool:
        reports = list(pool.map(run, [folder / str(i) for i in range(4)], plans, range(4 * seed, 4 * seed + 4)))
    print("| Fault | Times | Pause, median | Pause, longest |\n|---|---|---|---|")
    for fault in ONE_BROKER + THREE_BROKERS:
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
    main(*map(int, sys.argv[1:]))
