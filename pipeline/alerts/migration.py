"""Upgrades rows of version 1, each when its context next gets a comment."""

from pipeline.alerts.born_sour import NEW
from pipeline.alerts.signals import HAS_EXAMPLES, HAS_NOTE
from pipeline.alerts.souring import MAX_PAST
from pipeline.columnar.compiled import helper
from pipeline.context.events import Struct
from pipeline.context.table import TableArrays, find_row
from pipeline.context.windows import window_key


@helper
def upgrade_row(row: Struct, version: int) -> None:
    """Replace the partly borrowed baseline with the measured one. A context of unknown age is not new."""
    earlier = max(0, row.size - row.run)
    row.baseline = min(1.0, max(0, row.negatives - row.run_negatives) / max(1, earlier))
    row.baseline_size, row.watched, row.version = min(MAX_PAST, earlier), NEW, version
    row.has_note = HAS_NOTE | HAS_EXAMPLES if row.has_note else 0


@helper
def adopt_hours(event: Struct, row: Struct, table: TableArrays, hours: int) -> None:
    """Start a keyword's new alert row from its hours of version 1, if it has any: the newest holds the run so far."""
    for back in range(hours):
        number = find_row(table, event.high, window_key(event, back))
        if number >= 0 and table.rows[number].version == 1:
            old = table.rows[number]
            if not row.size:
                row.evidence, row.run, row.run_negatives = old.evidence, old.run, old.run_negatives
                row.quiet, row.alert_minute, row.has_note = old.quiet, old.alert_minute, old.has_note
            row.size, row.negatives = row.size + old.size, row.negatives + old.negatives
    if row.size:
        upgrade_row(row, table.version)
