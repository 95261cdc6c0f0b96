"""How soon alerts come, and how often they are false, on simulated raw verdicts: `python -m ops.alerting`."""

import numpy as np

from pipeline.context.events import EVENT, THREAD, VERDICT
from pipeline.intake.times import NO_TIME
from pipeline.job.partition_state import PartitionState
from pipeline.settings import Settings


def alerts_at(negative: np.ndarray, threshold: float) -> np.ndarray:
    """For a row of verdicts a thread, whether each set off an alert. Threads come one after the other."""
    events = np.zeros(negative.size, EVENT)
    events["high"] = np.repeat(np.arange(len(negative), dtype=np.uint64) * np.uint64(2654435761), negative.shape[1])
    events["label"], events["kind"], events["is_primary"], events["time_ms"] = negative.ravel(), THREAD, 1, NO_TIME
    contexts, raised = PartitionState(Settings(alert_threshold=threshold)), np.zeros(negative.size, bool)
    for entry, _ in contexts.correct(events, np.arange(len(events)), np.zeros(len(events), VERDICT), 0, lambda *_: b""):
        raised[entry] = True
    return raised.reshape(negative.shape)


def simulate(threshold: float, calm: int = 200, threads: int = 5000, seed: int = 0) -> tuple[float, float, float]:
    """Of jumps from 20% to 70% negative, the share caught within 25 comments and the median delay; false alerts in 10,000."""
    chance = np.random.default_rng(seed)
    after = alerts_at(chance.random((threads, calm + 60)) < np.repeat([0.2, 0.7], [calm, 60]), threshold)[:, calm:]
    delays = np.where(after.any(axis=1), after.argmax(axis=1) + 1, 61)
    steady = alerts_at(chance.random((threads // 5, 2000)) < 0.2, threshold)
    return float(np.mean(delays <= 25)), float(np.median(delays)), 10_000 * float(steady.mean())


if __name__ == "__main__":
    print("| Threshold | Caught within 25 comments | Median delay | False alerts in 10,000 |\n|---|---|---|---|")
    for threshold in (6, Settings().alert_threshold, 12):
        caught, delay, false = simulate(threshold)
        print(f"| {threshold:g} | {caught:.1%} | {delay:.0f} | {false:.2f} |")
