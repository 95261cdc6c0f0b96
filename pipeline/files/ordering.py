"""The order in which a file's comments happened."""

import numpy as np

from pipeline.columnar.spans import Ints
from pipeline.intake.times import NO_TIME


def time_order(times: Ints) -> Ints:
    """Row numbers by time, ties in the file's order. A row without a time stays behind the row before it."""
    if (times[1:] >= times[:-1]).all():
        return np.arange(len(times))
    missing = times == NO_TIME
    if missing.any():
        times = times[np.maximum.accumulate(np.where(missing, 0, np.arange(len(times))))]
    return np.argsort(times, kind="stable")
