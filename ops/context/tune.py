"""Tunes the adaptive rule's constants on training files and simulated streams: `python -m ops.context.tune`.

It maximises the mean gain in accuracy on the real streams, with a penalty for every stream on which the rule loses.
With `--check` it prints what the shipped constants do on the test files, and on other simulated streams.
"""

import click
import numpy as np

from ops.context.streams import ScoredStream, real_streams, simulated_streams
from pipeline.classifier.labels import ONE, are_negative, labels_of
from pipeline.context.adaptive import RuleConstants
from pipeline.context.events import EVENT, THREAD
from pipeline.intake.times import NO_TIME
from pipeline.job.stages import Corrector
from pipeline.settings import Settings

MAX_LOSS = np.array([0.3, 1.0])  # of accuracy and of balanced accuracy, in points
BOUNDS = RuleConstants((0.2, 6), (0.3, 2), (0.01, 0.25), (0.1, 1), (0, 0.8), (0.05, 0.5), (0.01, 0.3))
_SETTINGS = Settings(alert_threshold=1e6)


class Trial:
    """A stream, ready to be corrected under any constants."""

    def __init__(self, stream: ScoredStream) -> None:
        self._events = events = np.zeros(len(stream.truth), EVENT)
        events["high"] = stream.threads.astype(np.uint64) * np.uint64(0x9E3779B97F4A7C15)
        events["negative"], events["neutral"] = np.rint(stream.negative * ONE), np.rint(stream.neutral * ONE)
        scores = stream.negative.astype(np.float32), stream.neutral.astype(np.float32), np.ones(len(events), bool)
        events["label"], events["kind"], events["is_primary"], events["time_ms"] = (
            labels_of(*scores),
            THREAD,
            1,
            NO_TIME,
        )
        self._partitions, self._truth = stream.threads % _SETTINGS.partitions, stream.truth
        self.alone = self._accuracies(events["negative"])

    def _accuracies(self, scores: np.ndarray) -> np.ndarray:
        cells = np.bincount(2 * self._truth + are_negative(scores.copy()), minlength=6)[:4].reshape(2, 2)
        return 100 * np.array([cells.trace() / cells.sum(), np.mean(cells.diagonal() / cells.sum(axis=1))])

    def gains(self, constants: RuleConstants) -> np.ndarray:
        """Of accuracy and of balanced accuracy."""
        verdicts, _ = Corrector(_SETTINGS, constants=constants).correct(self._events, self._partitions, 0)
        return self._accuracies(verdicts["negative"]) - self.alone


def objective(trials: dict[str, Trial], constants: RuleConstants) -> float:
    gains = {name: trial.gains(constants) for name, trial in trials.items()}
    whole_corpora = [gain[0] for name, gain in gains.items() if name.count(",") == 1]
    losses = np.maximum(0, -np.array([*gains.values()]) - 0.8 * MAX_LOSS)
    # In a weak classifier's scores, bias looks the same as a real difference between threads. Only a rule that does
    # nothing avoids every loss there, so those streams count for less.
    weights = np.array([0.03 if "biased, weak" in name else 1 for name in gains])
    return np.mean(whole_corpora) - 0.25 * weights @ losses.sum(axis=1)


def tune(trials: dict[str, Trial], steps: int) -> RuleConstants:
    """A (1+1) evolution strategy, from the shipped constants."""
    chance, (low, high) = np.random.default_rng(0), np.array(BOUNDS, float).T
    best = RuleConstants()
    record = objective(trials, best)
    for step in range(steps):
        moves = chance.normal(size=len(low)) * (chance.random(len(low)) < 0.4) * (0.25 - 0.2 * step / steps)
        candidate = RuleConstants(*np.clip(best + moves * (high - low), low, high).round(2).tolist())
        if (score := objective(trials, candidate)) > record:
            best, record = candidate, score
            print(f"{record:.3f} {best}", flush=True)
    return best


@click.command(help=__doc__)
@click.option("--check", is_flag=True)
@click.option("--steps", default=300)
def main(check: bool, steps: int) -> None:
    streams = real_streams("test" if check else "train") | simulated_streams(seed=1 + check)
    trials = {name: Trial(stream) for name, stream in streams.items()}
    constants = RuleConstants() if check else tune(trials, steps)
    print("| Stream | Alone | Gain | Balanced gain |\n|---|---|---|---|")
    for name, trial in trials.items():
        gains = trial.gains(constants)
        print(
            f"| {name} | {trial.alone[0]:.1f} | {gains[0]:+.2f} | {gains[1]:+.2f}{' (a loss)' * any(gains < -MAX_LOSS)} |"
        )


if __name__ == "__main__":
    main()
