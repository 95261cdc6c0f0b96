"""A context's counts of verdicts by event time, in buckets of ten minutes. They do not depend on the order of arrival."""

import numpy as np

from pipeline.classifier.labels import NEGATIVE
from pipeline.columnar.byte_ops import mix
from pipeline.columnar.compiled import helper
from pipeline.columnar.spans import Doubles
from pipeline.context.events import STREAM, Struct
from pipeline.context.table import HEAD, TableArrays, TableLayout, find_or_add_row, find_row, touch

BUCKET_MINUTES = 10
DAY, DAYS = 24 * 60 // BUCKET_MINUTES, 7  # in buckets; and the earlier days that are read
LENGTH = (DAYS + 1) * DAY  # the buckets that `read_history` reads
_BLOCK, _LEADERS = 36, 4

# A row holds six hours. The stream's rows also name the contexts with the most negative comments (Misra-Gries).
BLOCK = np.dtype(
    [*HEAD, ("counts", "<u4", (2, _BLOCK)), ("leaders", "<u4", (_LEADERS,)), ("votes", "<u4", (_LEADERS,))], align=True
)
BLOCKS = TableLayout(BLOCK, version=1, tag=b"h", max_rows=100_000)


@helper
def bucket_of(event: Struct) -> int:
    return int(event.time_ms // (BUCKET_MINUTES * 60_000))


@helper
def _block_key(row: Struct, block: int) -> np.uint64:
    return np.uint64(row.low ^ mix(np.uint64(block)))


@helper
def _vote(block: Struct, context: np.uint32) -> None:
    for slot in range(_LEADERS):
        if block.leaders[slot] == context:
            block.votes[slot] += 1
            return
    for slot in range(_LEADERS):
        if not block.votes[slot]:
            block.leaders[slot], block.votes[slot] = context, 1
            return
    for slot in range(_LEADERS):
        block.votes[slot] -= 1


@helper
def count_in_bucket(event: Struct, row: Struct, blocks: TableArrays, now: int) -> int:
    """Count a positive or negative comment of the context with this row. Returns its bucket's count of that label."""
    bucket = bucket_of(event)
    number = find_or_add_row(blocks, row.high, _block_key(row, bucket // _BLOCK), event.kind)
    touch(blocks, number, now)
    block = blocks.rows[number]
    block.counts[event.label, bucket % _BLOCK] += 1
    if event.kind == STREAM and event.label == NEGATIVE and event.high:
        _vote(block, np.uint32(event.high))
    return int(block.counts[event.label, bucket % _BLOCK])


@helper
def is_regular(event: Struct, row: Struct, blocks: TableArrays) -> bool:
    """For an entry of the stream: whether its own context led the negative comments at some time, two or more days ago."""
    for back in range(2 * DAY, LENGTH, _BLOCK):
        number = find_row(blocks, row.high, _block_key(row, (bucket_of(event) - back) // _BLOCK))
        for slot in range(_LEADERS if number >= 0 else 0):
            if blocks.rows[number].leaders[slot] == np.uint32(event.high) and blocks.rows[number].votes[slot] >= 10:
                return True
    return False


@helper
def read_history(bucket: int, length: int, row: Struct, blocks: TableArrays, sums: Doubles) -> None:
    """Set `sums[label, n]` to the count of that label in the `n` buckets that end with this one, for `n` up to `length`."""
    sums[0, 0] = sums[1, 0] = 0
    back = 0
    while back < length:
        at = bucket - back
        number = find_row(blocks, row.high, _block_key(row, at // _BLOCK))
        for offset in range(at % _BLOCK, max(-1, at % _BLOCK - (length - back)), -1):
            for label in range(2):
                sums[label, back + 1] = sums[label, back] + (
                    blocks.rows[number].counts[label, offset] if number >= 0 else 0
                )
            back += 1
