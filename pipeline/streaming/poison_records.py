"""Isolates poison records, which make our own code raise, so that the others go on. If every record fails, it stops."""

import logging
import traceback
from collections.abc import Callable

from pipeline.errors import Fatal, MoodvaneError
from pipeline.intake.rejects import Reject
from pipeline.streaming.outbox import RecordTooLarge

log = logging.getLogger(__name__)

NOT_THE_RECORDS_FAULT = (MoodvaneError, MemoryError, OSError)
MAX_IN_A_ROW = 100


class PoisonFilter:
    """One for each stage. `canary` runs the stage's code on a comment that is known to be good."""

    def __init__(self, stage: str, canary: Callable[[], None]) -> None:
        self._stage, self._canary, self._in_a_row = stage, canary, 0

    def run(self, rows: range, attempt: Callable[[slice], None], on_poison: Callable[[int, Reject], None]) -> None:
        """Call `attempt` on the rows in order, bisecting wherever it raises, and `on_poison` for each row that fails alone.

        An attempt that raises must have no side effects. Raises Fatal if the canary fails too, or 100 records in a row
        do.
        """
        if not rows:
            return
        try:
            attempt(slice(rows.start, rows.stop))
            self._in_a_row = 0
            return
        except NOT_THE_RECORDS_FAULT:
            raise
        except Exception as error:
            if len(rows) == 1:
                return on_poison(rows.start, self._reject(error))
        self.run(rows[: len(rows) // 2], attempt, on_poison)
        self.run(rows[len(rows) // 2 :], attempt, on_poison)

    def _reject(self, error: Exception) -> Reject:
        if isinstance(error, RecordTooLarge):
            return Reject("TooLarge", str(error))
        self._in_a_row += 1
        if self._in_a_row == 1:
            # Without the error's own message, which may quote the comment. The dead letter has it.
            frames = (f"{frame.filename}:{frame.lineno}" for frame in traceback.extract_tb(error.__traceback__))
            log.error("a comment made Moodvane fail with %s, at %s", type(error).__name__, " > ".join(frames))
        try:
            self._canary()
        except Exception:
            self._in_a_row = MAX_IN_A_ROW
        if self._in_a_row >= MAX_IN_A_ROW:
            raise Fatal(
                f"the {self._stage} stage fails on every comment ({error!r}), so it stops and leaves them unread: "
                "this release or its model is at fault; go back to the one before"
            )
        return Reject("InternalError", f"Moodvane failed on this record: {error!r}")
