"""Tunes Python's cycle collector, which would otherwise spend more time scanning batches than we spend making them."""

import contextlib
import gc
from collections.abc import Iterator


@contextlib.contextmanager
def gc_paused() -> Iterator[None]:
    collecting = gc.isenabled()
    gc.disable()
    try:
        yield
    finally:
        if collecting:
            gc.enable()


def collect_rarely() -> None:
    """For our own processes: imports and batches make many objects, and next to no cycles."""
    gc.set_threshold(50_000, 20, 20)
