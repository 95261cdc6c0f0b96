"""Shows on standard error how far the work on a file has come, and the time left, once it proves to be slow."""

import contextlib
import sys
import time
from collections.abc import Callable, Iterator

_SECONDS_BEFORE_BAR, _SECONDS_BETWEEN_LINES = 1.5, 10

Advance = Callable[[float, int], None]  # takes the share and the number of rows done


@contextlib.contextmanager
def progress(name: str, notify: Callable[[str], None] | None) -> Iterator[Advance]:
    """A bar on a terminal, and elsewhere a line to `notify` now and then."""
    started = last = time.monotonic()
    on_terminal, bar = sys.stderr.isatty(), None
    with contextlib.ExitStack() as stack:

        def tell(share: float, rows: int) -> None:
            nonlocal last, bar
            now = time.monotonic()
            if notify is None or not 0 < share < 1:
                return
            if on_terminal and now > started + _SECONDS_BEFORE_BAR:
                bar = bar or stack.enter_context(_bar())
                bar(share, rows)
            elif now > last + _SECONDS_BETWEEN_LINES:
                last, left = now, _duration((now - started) * (1 - share) / share)
                notify(f"Read {share:.0%} of {name}: {rows:,} rows, about {left} left")

        yield tell


def _duration(seconds: float) -> str:
    return (
        f"{seconds:.0f} s"
        if seconds < 100
        else f"{seconds / 60:.0f} min"
        if seconds < 7200
        else f"{seconds / 3600:.1f} h"
    )


@contextlib.contextmanager
def _bar() -> Iterator[Advance]:
    from rich.console import Console
    from rich.progress import BarColumn, Progress, TaskProgressColumn, TextColumn, TimeRemainingColumn

    parts = TextColumn("Read {task.description} rows"), BarColumn(), TaskProgressColumn(), TimeRemainingColumn()
    with Progress(
        *parts, TextColumn("left"), console=Console(stderr=True), transient=True, redirect_stdout=False
    ) as bar:
        task = bar.add_task("0", total=1)
        yield lambda share, rows: bar.update(task, completed=share, description=f"{rows:,}")
