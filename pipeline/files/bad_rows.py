"""Tells the user about a file's bad rows."""

from typing import TYPE_CHECKING

from pipeline.system.terminal import say

if TYPE_CHECKING:
    from pipeline.intake.comments import Batch, Dropped

_MAX_SHOWN = 100


class BadRows:
    """Reports each bad row with its number, while the good rows are used. `finish` then sets the exit status."""

    def __init__(self) -> None:
        self.bad = self.filtered = self.skipped = 0

    def __call__(self, batch: "Batch", dropped: "Dropped") -> None:
        for row, reject in sorted(dropped.items()):
            if reject is None:
                by_recipe = batch.positions[row] in (batch.rejects or {})
                self.skipped, self.filtered = self.skipped + by_recipe, self.filtered + (not by_recipe)
                continue
            self.bad += 1
            if self.bad <= _MAX_SHOWN:
                say(f"moodvane: {batch.origin} row {batch.positions[row]}: {reject.message}")

    def finish(self) -> None:
        if self.skipped:
            say(f"Rows skipped as no comments, such as photos, stickers and system lines: {self.skipped:,}")
        if self.filtered:
            say(f"Rows that --where filtered out: {self.filtered:,}")
        if self.bad:
            shown = f" (the first {_MAX_SHOWN} are above)" if self.bad > _MAX_SHOWN else ""
            raise SystemExit(
                f"moodvane: {self.bad:,} bad {'row was' if self.bad == 1 else 'rows were'} left out{shown}"
            )
