"""Shows on standard error how much of a large file has been read."""

import contextlib
import sys
import time
from collections.abc import Callable, Iterator

_LARGE_BYTES = 16 << 20
_SECONDS_BETWEEN_LINES = 10


@contextlib.contextmanager
def progress(name: str, size: int, notify: Callable[[str], None] | None) -> Iterator[Callable[[float, int], None]]:
    """Yields a function that takes the share and the number of rows read."""
    if notify is None or size < _LARGE_BYTES:
        yield lambda share, rows: None
    elif sys.stderr.isatty():
        from rich.console import Console
        from rich.progress import BarColumn, Progress, TaskProgressColumn, TextColumn, TimeRemainingColumn

        parts = TextColumn("Read {task.description} rows"), BarColumn(), TaskProgressColumn(), TimeRemainingColumn()
        with Progress(*parts, console=Console(stderr=True), transient=True, redirect_stdout=False) as bar:
            task = bar.add_task("0", total=1)
            yield lambda share, rows: bar.update(task, completed=share, description=f"{rows:,}")
    else:
        last = time.monotonic()

        def tell(share: float, rows: int) -> None:
            nonlocal last
            if time.monotonic() > last + _SECONDS_BETWEEN_LINES:
                last = time.monotonic()
                notify(f"Read {share:.0%} of {name}: {rows:,} rows")

        yield tell
