"""Runs a command until it ends or the user stops it."""

import contextlib
import signal
import sys
from collections.abc import Coroutine, Iterator
from typing import Any


def _stop_signals() -> list[signal.Signals]:
    under_nohup = signal.getsignal(signal.SIGHUP) == signal.SIG_IGN
    return [signal.SIGINT, signal.SIGTERM] + [signal.SIGHUP] * (not under_nohup)


def exit_on_signals() -> None:
    """Make SIGTERM and a closed terminal unwind the stack as Ctrl-C does, so that unfinished files are removed."""
    for number in _stop_signals()[1:]:
        signal.signal(number, lambda number, _: sys.exit(128 + number))


@contextlib.contextmanager
def until_stopped() -> Iterator[None]:
    """Ctrl-C, SIGTERM or a closed terminal ends the block, which is no error."""
    for number in _stop_signals():
        signal.signal(number, signal.default_int_handler)
    with contextlib.suppress(KeyboardInterrupt):
        yield


def run_until_stopped(work: Coroutine[Any, Any, None]) -> bool:
    """Ctrl-C, SIGTERM or a closed terminal cancels `work` once, and lets it clean up. Returns whether it was stopped."""
    import asyncio  # slow to import, and most commands do without

    async def main() -> bool:
        task = asyncio.create_task(work)
        for number in _stop_signals():
            asyncio.get_running_loop().add_signal_handler(number, lambda: task.cancelling() or task.cancel())
        try:
            await task
        except asyncio.CancelledError:
            return True
        return False

    return asyncio.run(main())
