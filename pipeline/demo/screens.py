"""Where the demo's results go: a live view on a terminal, JSON Lines in a pipe."""

import contextlib
import math
import sys
from collections.abc import Iterator
from typing import TYPE_CHECKING

from rich.cells import cell_len
from rich.console import Console, Group
from rich.live import Live
from rich.text import Text

from pipeline.demo.summary import LiveSummary, ShownResult, decoded
from pipeline.demo.view import alert_line, frame
from pipeline.messages import Alert
from pipeline.reports.console import Display
from pipeline.system.terminal import say

if TYPE_CHECKING:
    from confluent_kafka import Message


class Screen:
    """Prints every result as it comes, and each alert on standard error."""

    live = False

    def __init__(self) -> None:
        self.results_seen = self.alerts_seen = 0
        self._display = Display("sentiment")
        self._invitation: list[str] = []

    def results(self, records: list["Message"]) -> None:
        self.results_seen += len(records)
        self._show_results(records)

    def alerts(self, records: list["Message"]) -> None:
        self.alerts_seen += len(records)
        self._show_alerts(decoded([record.value() for record in records], Alert))

    @contextlib.contextmanager
    def open(self, introduction: str, invitation: list[str]) -> Iterator[None]:
        self._invitation = invitation
        say(introduction)
        yield

    def refresh(self) -> None:
        """Redraw. This screen prints at once, so there is nothing to do."""

    def all_through(self, total: int, farewell: str) -> None:
        say(
            f"All {total:,} comments are through Kafka. Where raw and corrected differ, the context turned the verdict."
        )
        for line in filter(None, [*self._invitation, farewell]):
            say(line)

    def _show_results(self, records: list["Message"]) -> None:
        self._display.messages([record.value() or b"null" for record in records])

    def _show_alerts(self, alerts: list[Alert]) -> None:
        for alert in alerts:
            say(alert_line(alert))


class LiveScreen(Screen):
    """Redraws one frame in place, and leaves the last one on the terminal.

    The command that users may copy is printed once, above the frame, so that it stays a single line.
    """

    live = True

    def __init__(self, console: Console) -> None:
        super().__init__()
        self._summary, self._status = LiveSummary(), "Replaying. Ctrl-C ends the demo."
        self._above: list[str] = []
        self._drawn: list[Text] = []
        self._live = Live(console=console, auto_refresh=False, redirect_stderr=sys.stderr.isatty())

    @contextlib.contextmanager
    def open(self, introduction: str, invitation: list[str]) -> Iterator[None]:
        self._above = [introduction, *invitation, ""]
        for line in self._above:
            say(line)
        with self._live:
            try:
                yield
            finally:
                self.refresh()

    def refresh(self) -> None:
        width, height = self._live.console.size
        above = sum(math.ceil(cell_len(line) / width) or 1 for line in self._above)
        lines = frame(self._summary, self._status, width, max(height - above - 1, min(height - 1, 12)))
        if lines != self._drawn:
            self._drawn = lines
            self._live.update(Group(*lines), refresh=True)

    def all_through(self, total: int, farewell: str) -> None:
        self._status = farewell or f"All {total:,} comments are through Kafka."

    def _show_results(self, records: list["Message"]) -> None:
        self._summary.add_results(decoded([record.value() for record in records], ShownResult))

    def _show_alerts(self, alerts: list[Alert]) -> None:
        self._summary.add_alerts(alerts)


def choose_screen() -> Screen:
    console = Console()
    return LiveScreen(console) if sys.stdout.isatty() and console.is_interactive else Screen()
