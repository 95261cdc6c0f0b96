"""What the compiled detectors tell `raising.py` about a comment. Most comments give no signal."""

import numpy as np

from pipeline.columnar.compiled import helper
from pipeline.context.events import Struct

# EXAMPLE: keep this negative comment, since an alert may be coming. CALM: drop those that were kept.
# STILL_SOUR: the outbreak that was alerted on goes on. The last three are alerts, unless they repeat one.
NOTHING, EXAMPLE, CALM, STILL_SOUR, SOURING, BORN_SOUR, SURGE = range(7)
HAS_NOTE, HAS_EXAMPLES = 1, 2  # the bits of a row's `has_note`

SIGNAL = np.dtype(
    [
        ("entry", "i8"),
        ("high", "u8"),  # the context's key
        ("low", "u8"),
        ("row", "u8"),  # the low half of the key of the row that gave it
        ("kind", "i8"),
        ("comments", "i8"),  # the positive and negative comments that make the evidence
        ("negatives", "i8"),
        ("baseline", "f8"),  # the negative share that those are compared with
        ("baseline_size", "f8"),  # the comments that it was measured on
        # The rest is set only by the detectors that count by time.
        ("minutes", "i8"),  # the length of the window that holds `comments`
        ("span_minutes", "i8"),  # how far back the outbreak reaches
        ("usual", "f8"),  # the negative comments of such a window on earlier days
        ("days", "i8"),
        ("regular", "?"),  # for the stream: whether the comment's own context has been one of its largest
        ("alert_minute", "i8"),  # from a row of version 1
    ]
)


@helper
def set_shares(signal: Struct, comments: float, negatives: float, baseline: float, baseline_size: float) -> None:
    signal.comments, signal.negatives, signal.baseline, signal.baseline_size = (
        comments,
        negatives,
        baseline,
        baseline_size,
    )
    signal.minutes = signal.span_minutes = 0
