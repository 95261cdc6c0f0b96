"""Applies `--carry`, `--redact` and `--retention-days` to the examples that the table keeps for alerts."""

from pipeline.alerts.notes import KeptComment, Notes
from pipeline.intake.carry import Carry
from pipeline.kafka.retention import DAY_MS
from pipeline.settings import Settings

_SWEEP_SECONDS = 3600


class NotePrivacy:
    """An example may have been stored under laxer settings, so each partition is swept as it opens, and then hourly."""

    def __init__(self, settings: Settings) -> None:
        self._carry, self._days = Carry(settings), settings.retention_days
        self._due: dict[int, float] = {}

    def opened(self, partition: int) -> None:
        self._due[partition] = 0

    def sweep(self, partition: int, notes: Notes, now: float) -> None:
        """It is cheap to call often."""
        if now < self._due.get(partition, 0) or (self._carry.is_whole and not self._days):
            return
        self._due[partition] = now + _SWEEP_SECONDS

        def allowed(kept: KeptComment) -> KeptComment:
            if self._days and (kept.time_ms or 0) < now * 1000 - self._days * DAY_MS:
                return KeptComment("", "", None, kept.time_ms, kept.context)  # its time still dates an outbreak
            name, url = self._carry.name(kept.id), kept.url and self._carry.url(kept.url)
            return KeptComment(name, self._carry.text(kept.snippet), url, kept.time_ms, kept.context)

        notes.censor(allowed)
