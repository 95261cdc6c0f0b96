"""The layout of a context's row in the table.

A thread has one row. A keyword has a row for each hour, which its windows read, and one more that holds the state of its
alerts. The stream as a whole has a row for alerts only.
"""

import numpy as np

from pipeline.context.table import HEAD, TableLayout

# Version 1 has the same offsets. It lacks the fields marked "2", its `baseline` was partly borrowed from other
# contexts, and a keyword kept its alerts' state in each hour's row. `alerts/migration.py` upgrades its rows.
ROW = np.dtype(
    [
        *HEAD,
        ("size", "<i8"),  # positive and negative comments
        ("negatives", "<i8"),
        ("recent", "<u8"),  # a bit for each of the last 64 comments, the newest lowest; 1 is negative
        ("weight", "<f4"),  # the exponentially weighted count of raw scores, and their sum
        ("total", "<f4"),
        ("baseline", "<f4"),  # the negative share before the current run
        ("baseline_size", "<f4"),  # the comments that it was measured on
        ("evidence", "<f4"),  # the CUSUM
        ("run", "<i4"),  # the comments since the evidence was last 0
        ("run_negatives", "<i4"),
        ("quiet", "u1"),  # comments until the next alert is allowed
        ("in_alert", "u1"),  # 2: whether the current run has raised its alert
        ("opening_negatives", "u1"),  # 2: among the first comments
        ("wanted_examples", "u1"),  # 2: negative comments still to keep, for a surge that may be coming
        ("alert_minute", "<i4"),  # of the last alert of version 1, in epoch minutes
        ("last_bucket", "<i4"),  # 2: the time bucket of the previous comment
    ],
    align=True,
)
ROWS = TableLayout(ROW, version=2, tag=b"", max_rows=1_000_000)
