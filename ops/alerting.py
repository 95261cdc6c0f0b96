"""How soon alerts come, and how often they are false, on simulated raw verdicts: `python -m ops.alerting`."""

import numpy as np

from pipeline.alerts.raising import Raised
from pipeline.context.events import EVENT, THREAD, VERDICT
from pipeline.intake.times import NO_TIME
from pipeline.job.partition_state import PartitionState
from pipeline.settings import Settings

MINUTE, HOUR, DAY = 60_000, 3_600_000, 86_400_000
THRESHOLD = Settings().alert_threshold
TRAFFIC = ("smooth", "uneven hours", "bursts")


def alerts_of(threads, negative, times=NO_TIME, threshold: float = THRESHOLD, kind: int = THREAD) -> Raised:
    """The alerts of one partition, for arrays of each comment's thread, verdict and time."""
    events = np.zeros(len(negative), EVENT)
    events["high"] = np.asarray(threads, np.uint64) * np.uint64(2654435761)
    events["label"], events["kind"], events["is_primary"], events["time_ms"] = negative, kind, 1, times
    state, verdicts = PartitionState(Settings(alert_threshold=threshold)), np.zeros(len(events), VERDICT)
    return state.correct(events, np.arange(len(events)), verdicts, 0, lambda *_: b"")


def alerts_at(negative: np.ndarray, threshold: float = THRESHOLD) -> np.ndarray:
    """For a row of verdicts a thread, the kind of alert that each set off, if any. Threads come one after the other."""
    kinds = np.zeros(negative.size, "U9")
    for entry, alert in alerts_of(np.arange(negative.size) // negative.shape[1], negative.ravel(), threshold=threshold):
        kinds[entry] = alert.kind
    return kinds.reshape(negative.shape)


def souring(threshold: float = THRESHOLD, calm: int = 200, threads: int = 5000, seed: int = 0) -> tuple[float, ...]:
    """Of jumps from 20% to 70% negative, the share caught within 25 comments and the median delay; false alerts in 10,000."""
    chance = np.random.default_rng(seed)
    jumps = chance.random((threads, calm + 60)) < np.repeat([0.2, 0.7], [calm, 60])
    after = alerts_at(jumps, threshold)[:, calm:] != ""
    delays = np.where(after.any(axis=1), after.argmax(axis=1) + 1, 61)
    steady = alerts_at(chance.random((threads // 5, 2000)) < 0.2, threshold) != ""
    return float(np.mean(delays <= 25)), float(np.median(delays)), 10_000 * float(steady.mean())


def cold_starts(runs: int = 20, seed: int = 0) -> tuple[int, int, int]:
    """Steady streams of 20 threads of 50 comments, at each share from 5% to 95%: their number, and their alerts by kind."""
    chance, shares = np.random.default_rng(seed), np.repeat(np.arange(1, 20) / 20, runs)
    kinds = [
        a.kind for share in shares for _, a in alerts_of(chance.integers(20, size=1000), chance.random(1000) < share)
    ]
    return len(shares), kinds.count("born_sour"), kinds.count("souring")


def born_sour(others: int, runs: int = 200, seed: int = 0) -> float:
    """The share of threads at 85% negative that are caught within 30 comments, after so many others at 20%."""
    chance, shares = np.random.default_rng(seed), np.array([0.2] * others + [0.85])[:, None]
    return np.mean(["born_sour" in alerts_at(chance.random((others + 1, 30)) < shares)[-1] for _ in range(runs)])


def traffic(chance: np.random.Generator, days: int, kind: str, factor: float = 1, since: float = np.inf):
    """Times and verdicts of a context with 50 negative comments an hour on average, 70% of its opinions.

    The rate follows the day, from 0.4 to 1.6 times that, and is multiplied by `factor` from `since` on. With uneven
    hours, each hour's rate varies by a quarter and each day's by 5%. With bursts, a tenth of the comments come in
    clusters of 15 on average, within ten minutes.
    """
    minutes = np.arange(days * DAY // MINUTE)
    rates = (
        50 / 0.7 / 60 * (1 + 0.6 * np.sin(2 * np.pi * minutes / 1440)) * np.where(minutes * MINUTE >= since, factor, 1)
    )
    if kind == "uneven hours":
        rates *= chance.lognormal(-0.03, 0.25, days * 24).repeat(60) * chance.lognormal(0, 0.05, days).repeat(1440)
    starts = minutes.repeat(chance.poisson(rates * (0.9 if kind == "bursts" else 1)))
    if kind == "bursts":
        clusters = minutes.repeat(chance.poisson(rates * 0.1 / 15))
        clustered = clusters.repeat(chance.geometric(1 / 15, len(clusters)))
        starts = np.concatenate([starts, clustered + 10 * chance.random(len(clustered))])
    times = np.sort((starts + chance.random(len(starts))) * MINUTE).astype(np.int64)
    return times, chance.random(len(times)) < 0.7


def surges(kind: str, factor: float, limit: int, runs: int = 100, seed: int = 0, days: int = 7) -> tuple[float, float]:
    """The share of surges that are caught within `limit` ms, and the median minutes. They start where the rate is 50."""
    chance, delays = np.random.default_rng(seed), []
    for run in range(runs):
        since = days * DAY + run % 2 * DAY // 2 + chance.integers(10 * MINUTE)
        times, negative = traffic(chance, days + 1, kind, factor, since)
        found = [a.time_ms - since for _, a in alerts_of(0, negative, times) if a.surge and a.time_ms >= since]
        delays.append(min(found, default=DAY))
    return float(np.mean(np.array(delays) <= limit)), float(np.median(delays) / MINUTE)


def false_surges(kind: str, runs: int = 30, seed: int = 0) -> float:
    """False alerts in a context's first 30 days."""
    chance = np.random.default_rng(seed)
    return np.mean([sum(bool(a.surge) for _, a in alerts_of(0, *traffic(chance, 30, kind)[::-1])) for _ in range(runs)])


if __name__ == "__main__":
    print("| Threshold | Caught within 25 comments | Median delay | False alerts in 10,000 |\n|---|---|---|---|")
    for threshold in (6, THRESHOLD, 12):
        print("| {:g} | {:.1%} | {:.0f} | {:.2f} |".format(threshold, *souring(threshold)))
    for calm in (30, 100):
        print(f"souring after {calm} comments: {souring(calm=calm, threads=2000)[0]:.1%} caught")
    print("{} cold starts: {} born_sour, {} souring".format(*cold_starts()))
    print("born_sour caught:", *(f"{born_sour(others):.0%} after {others};" for others in (4, 10, 50)))
    print(
        "| Traffic | 4 times, within 30 minutes | Twice, within 6 hours | False alerts in 30 days |\n|---|---|---|---|"
    )
    for kind in TRAFFIC:
        caught = (surges(kind, *case) for case in ((4, 30 * MINUTE), (2, 6 * HOUR)))
        print(
            "|",
            kind,
            *(f"| {share:.0%}, median {minutes:.0f} min" for share, minutes in caught),
            f"| {false_surges(kind):.2f} |",
        )
