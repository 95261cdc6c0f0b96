"""Reads the window of a comment's context, corrects the comment's score by it, and counts the comment.

A thread's window is its row. A keyword's is the rows of the hours up to the comment's own time.
"""

from typing import NamedTuple

import numpy as np

from pipeline.classifier.labels import NEGATIVE, ONE, UNKNOWN, label_of, to_fixed_point
from pipeline.columnar.byte_ops import mix
from pipeline.columnar.compiled import helper
from pipeline.context.adaptive import CONTEXT_DECAY, adaptive_rule, learn
from pipeline.context.events import KEYWORD, NO_SCORE, Struct
from pipeline.context.paper import paper_rule
from pipeline.context.table import TableArrays, find_row

RULES = ("none", "paper", "adaptive")
_PAPER, _ADAPTIVE = RULES.index("paper"), RULES.index("adaptive")
_HOUR_MS = 3_600_000


class Window(NamedTuple):
    """A context before a comment. `recent` counts the negatives among the last `trend` comments."""

    size: int
    negatives: int
    recent: int
    weight: float
    total: float


@helper
def window_key(event: Struct, hours_back: int) -> np.uint64:
    """The low half of the key of a thread's row, or of the row of one of a keyword's hours."""
    hour = np.uint64(event.time_ms // _HOUR_MS - hours_back)
    return np.uint64(event.low ^ mix(hour) if event.kind == KEYWORD else event.low)


@helper
def _read_window(event: Struct, table: TableArrays, own: int, options: Struct) -> Window:
    size, negatives, recent, weight, total = 0, 0, 0, 0.0, 0.0
    for back in range(options.hours if event.kind == KEYWORD else 1):
        number = find_row(table, event.high, window_key(event, back)) if back else own
        if number >= 0:
            row = table.rows[number]
            for bit in range(min(row.size, options.trend - size) if options.rule == _PAPER else 0):
                recent += int(np.int64(row.recent >> np.uint64(bit) & np.uint64(1)))
            decay = 1 - weight * (1 - CONTEXT_DECAY)  # equals CONTEXT_DECAY ** (the comments in later rows)
            size, negatives = size + row.size, negatives + row.negatives
            weight, total = weight + decay * row.weight, total + decay * row.total
    return Window(size, negatives, recent, weight, total)


@helper
def correct_score(
    event: Struct, verdict: Struct, table: TableArrays, own: int, stream: Struct, options: Struct
) -> None:
    """Fill in the verdict of a primary entry. `own` is the number of its row, or -1 if it has none."""
    raw, window = event.negative / ONE, _read_window(event, table, own, options)
    verdict.size, verdict.share = (
        window.size,
        to_fixed_point(window.negatives / window.size) if window.size else NO_SCORE,
    )
    if event.label != UNKNOWN and options.rule == _PAPER:
        weights = options.z, options.w1, options.w2
        corrected = paper_rule(raw, window.size, window.negatives, window.recent, options.trend, *weights)
        verdict.negative = to_fixed_point(corrected)
    elif event.label != UNKNOWN and options.rule == _ADAPTIVE:
        majority = 2 * window.negatives - window.size
        verdict.negative = to_fixed_point(adaptive_rule(raw, window.weight, window.total, majority, stream, options))
    if event.label <= NEGATIVE:
        verdict.label = label_of(verdict.negative, event.neutral, True)
        learn(raw, window.weight, window.total, stream, options)


@helper
def count_comment(event: Struct, row: Struct) -> None:
    """Add a positive or negative comment to a row."""
    row.size, row.negatives = row.size + 1, row.negatives + event.label
    row.recent = row.recent << np.uint64(1) | np.uint64(event.label)
    row.weight, row.total = row.weight * CONTEXT_DECAY + 1, row.total * CONTEXT_DECAY + event.negative / ONE
