"""Singles out the records that make our own code raise, so that the rest go on."""

import logging
from collections.abc import Callable

from pipeline.broker.records import RecordTooLarge
from pipeline.errors import MoodvaneError
from pipeline.intake.rejects import Reject

log = logging.getLogger(__name__)

NOT_THE_RECORDS_FAULT = (MoodvaneError, MemoryError, OSError)


def single_out(rows: range, attempt: Callable[[slice], None], blame: Callable[[int, Reject], None]) -> None:
    """Call `attempt` on all rows, in order, halving wherever it raises. An attempt that raises must leave no trace."""
    try:
        if rows:
            attempt(slice(rows.start, rows.stop))
        return
    except NOT_THE_RECORDS_FAULT:
        raise
    except Exception as error:
        if len(rows) == 1:
            if isinstance(error, RecordTooLarge):
                return blame(rows.start, Reject("TooLarge", str(error)))
            log.exception("a comment made Moodvane fail, and goes to the dead letters")
            return blame(rows.start, Reject("InternalError", f"Moodvane failed on this record: {error!r}"))
    single_out(rows[: len(rows) // 2], attempt, blame)
    single_out(rows[len(rows) // 2 :], attempt, blame)
