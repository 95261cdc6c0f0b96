"""Decides which contexts a comment counts toward, which of them corrects it, and which partition holds each."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from pipeline.classifier.labels import NEGATIVE, label_of, to_fixed_point
from pipeline.columnar.byte_ops import copy, digest, partition_of, put
from pipeline.columnar.compiled import helper, kernel
from pipeline.columnar.spans import Bytes, Ints, Spans, read_only
from pipeline.context.events import EVENT, KEYWORD, NO_CONTEXT, TEXT, THREAD, Scored, StructArray
from pipeline.context.keywords import Mentions

SNIPPET_BYTES = 160
_THREAD, _KEYWORD = read_only(b"thread:"), read_only(b"keyword:")


class Routed(NamedTuple):
    """Entries in the order of their comments, with the table partition of each and the row of its comment."""

    scored: Scored
    partitions: Ints
    comments: Ints


@helper
def _snippet_end(texts: Spans, row: int) -> int:
    end = min(texts.ends[row], texts.starts[row] + SNIPPET_BYTES)
    while end < texts.ends[row] and texts.data[end] & 0xC0 == 0x80:
        end -= 1
    return int(end)


@helper
def _copy_item(out: Bytes, at: int, column: Spans, row: int) -> int:
    return copy(out, at, column.data, column.starts[row], column.ends[row])


@helper
def _count(mentions: Mentions, row: int) -> int:
    count = 0
    while count < mentions.shape[1] and mentions[row, count] >= 0:
        count += 1
    return count


@kernel
def route(
    texts: Spans,
    ids: Spans,
    threads: Spans,
    carried: Spans,
    times: Ints,
    sent: Ints,
    negative: NDArray[np.float32],
    neutral: NDArray[np.float32],
    known: NDArray[np.bool_],
    mentions: Mentions,
    names: Spans,
    quoted_names: Spans,
    keyword_first: bool,
    partition_count: int,
) -> tuple[StructArray, StructArray, Bytes, Ints, Ints]:
    """Make the entries of some comments. The context that corrects a comment gets its primary entry.

    Its other contexts get a count-only entry, for positive and negative comments.
    """
    most, room = 0, 0
    for row in range(len(times)):
        count = _count(mentions, row)
        most += count + 1
        room += (count + 1) * (len(_KEYWORD) + ids.ends[row] - ids.starts[row] + SNIPPET_BYTES)
        room += threads.ends[row] - threads.starts[row] + carried.ends[row] - carried.starts[row]
        for i in range(count):
            room += 2 * (quoted_names.ends[mentions[row, i]] - quoted_names.starts[mentions[row, i]])
    events, parts, out = np.zeros(most, EVENT), np.zeros(most, TEXT), np.empty(room, np.uint8)
    partitions, comments = np.empty(most, np.int64), np.empty(most, np.int64)
    entry, at = 0, 0
    for row in range(len(times)):
        score, neutrality = to_fixed_point(float(negative[row])), to_fixed_point(float(neutral[row]))
        label = label_of(score, neutrality, known[row])
        count, threaded = _count(mentions, row), threads.ends[row] > threads.starts[row]
        corrector = 0 if count and (keyword_first or not threaded) else -1
        for i in range(-1 if threaded or not count else 0, count):  # -1 is the thread, or no context at all
            if i != corrector and label > NEGATIVE:
                continue
            event, text, start = events[entry], parts[entry], at
            if i >= 0:
                event.kind, at = KEYWORD, _copy_item(out, put(out, at, _KEYWORD), names, mentions[row, i])
            elif threaded:
                event.kind, at = THREAD, _copy_item(out, put(out, at, _THREAD), threads, row)
            event.high, event.low = digest(out, start, at)
            event.time_ms, event.negative, event.neutral, event.label = times[row], score, neutrality, label
            text.at, text.sent_ms, text.context, text.id = start, sent[row], at - start, ids.ends[row] - ids.starts[row]
            at = _copy_item(out, at, ids, row)
            key_end = at if event.kind == NO_CONTEXT else start + text.context
            partitions[entry], comments[entry] = partition_of(out, start, key_end, partition_count), row
            if label == NEGATIVE and event.kind != NO_CONTEXT:
                text.snippet = _snippet_end(texts, row) - texts.starts[row]
                at = copy(out, at, texts.data, texts.starts[row], texts.starts[row] + text.snippet)
            if i == corrector:
                event.is_primary, start = 1, at
                for j in range(count):
                    if j:
                        out[at] = 0x2C
                        at += 1
                    at = _copy_item(out, at, quoted_names, mentions[row, j])
                text.keywords, text.comment = at - start, carried.ends[row] - carried.starts[row]
                at = _copy_item(out, at, carried, row)
            entry += 1
    return events[:entry], parts[:entry], out[:at], partitions[:entry], comments[:entry]


@kernel
def by_partition(partitions: Ints, partition_count: int) -> tuple[Ints, Ints]:
    """A stable counting sort: the entries ordered by partition, and the bounds of each partition in that order."""
    bounds = np.zeros(partition_count + 2, np.int64)
    for partition in partitions:
        bounds[partition + 2] += 1
    for partition in range(2, len(bounds)):
        bounds[partition] += bounds[partition - 1]
    order = np.empty(len(partitions), np.int64)
    for entry, partition in enumerate(partitions):
        order[bounds[partition + 1]] = entry
        bounds[partition + 1] += 1
    return order, bounds[:-1]
