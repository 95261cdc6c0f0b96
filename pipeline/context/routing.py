"""Decides which contexts a comment counts toward, which of them corrects it, and which partition holds each."""

from typing import NamedTuple

import numpy as np

from pipeline.classifier.labels import NEGATIVE, label_of, to_fixed_point
from pipeline.classifier.model import Scores
from pipeline.columnar.byte_ops import copy, digest, partition_of, put
from pipeline.columnar.compiled import helper, kernel
from pipeline.columnar.spans import Bytes, Ints, Spans, read_only
from pipeline.context.events import EVENT, KEYWORD, NO_CONTEXT, STREAM, TEXT, THREAD, Scored, Struct, StructArray
from pipeline.context.keywords import Mentions
from pipeline.intake.comments import Comments
from pipeline.intake.times import NO_TIME
from pipeline.messages import MAX_NAME_BYTES

SNIPPET_BYTES = 160
_THREAD, _KEYWORD, _STREAM = read_only(b"thread:"), read_only(b"keyword:"), read_only(b"stream")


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


@helper
def _put_example(out: Bytes, at: int, text: Struct, texts: Spans, row: int) -> int:
    """Write the snippet with which a negative comment may be quoted in an alert."""
    text.snippet = _snippet_end(texts, row) - texts.starts[row]
    return copy(out, at, texts.data, texts.starts[row], texts.starts[row] + text.snippet)


@helper
def _put_keywords(out: Bytes, at: int, mentions: Mentions, row: int, quoted_names: Spans) -> int:
    for i in range(_count(mentions, row)):
        if i:
            out[at], at = 0x2C, at + 1
        at = _copy_item(out, at, quoted_names, mentions[row, i])
    return at


@helper
def _size(column: Spans, row: int) -> int:
    return int(column.ends[row] - column.starts[row])


@kernel
def route(
    comments: Comments,
    sent: Ints,
    scores: Scores,
    mentions: Mentions,
    names: Spans,
    quoted_names: Spans,
    keyword_first: bool,
    partition_count: int,
) -> tuple[StructArray, StructArray, Bytes, Ints, Ints]:
    """Make the entries of some comments. The context that corrects a comment gets its primary entry.

    A positive or negative comment also gives a count-only entry to each of its other contexts and, if it has a time,
    to the stream as a whole.
    """
    ids, threads, urls, times, most, room = comments.ids, comments.threads, comments.urls, comments.times, 0, 0
    for row in range(len(times)):
        count = _count(mentions, row)
        most += count + 2
        room += (count + 2) * (len(_KEYWORD) + _size(ids, row) + SNIPPET_BYTES + min(MAX_NAME_BYTES, _size(urls, row)))
        room += _size(threads, row) + _size(comments.carried, row)
        for i in range(count):
            room += 2 * _size(quoted_names, mentions[row, i])
    events, texts, out = np.zeros(most, EVENT), np.zeros(most, TEXT), np.empty(room, np.uint8)
    partitions, owners = np.empty(most, np.int64), np.empty(most, np.int64)
    entry, at = 0, 0
    for row in range(len(times)):
        negative, neutral = to_fixed_point(float(scores.negative[row])), to_fixed_point(float(scores.neutral[row]))
        label, count, threaded = (
            label_of(negative, neutral, scores.known[row]),
            _count(mentions, row),
            _size(threads, row) > 0,
        )
        primary, own_context = 0 if count and (keyword_first or not threaded) else -1, np.uint64(0)
        # -1 stands for the thread, or for no context; then come the keywords, and last the stream.
        for i in range(-1 if threaded or not count else 0, count + (times[row] != NO_TIME)):
            if i != primary and label > NEGATIVE:
                continue
            event, text, start = events[entry], texts[entry], at
            if i == count:
                event.kind, event.high, at = STREAM, own_context, put(out, at, _STREAM)
            elif i >= 0:
                event.kind, at = KEYWORD, _copy_item(out, put(out, at, _KEYWORD), names, mentions[row, i])
            elif threaded:
                event.kind, at = THREAD, _copy_item(out, put(out, at, _THREAD), threads, row)
            if i < count:
                event.high, event.low = digest(out, start, at)
                event.negative, event.neutral = negative, neutral
            event.time_ms, event.label, text.at, text.context = times[row], label, start, at - start
            is_example = label == NEGATIVE and event.kind != NO_CONTEXT
            if i == primary or is_example:
                text.id, text.sent_ms, at = _size(ids, row), sent[row], _copy_item(out, at, ids, row)
            key_end = at if event.kind == NO_CONTEXT else start + text.context
            partitions[entry], owners[entry] = partition_of(out, start, key_end, partition_count), row
            if is_example:
                at = _put_example(out, at, text, comments.quotes, row)
            if i == primary:
                event.is_primary, own_context = 1, np.uint64(0) if event.kind == NO_CONTEXT else event.high
                end = _put_keywords(out, at, mentions, row, quoted_names)
                text.keywords, text.comment = end - at, _size(comments.carried, row)
                at = _copy_item(out, end, comments.carried, row)
            if is_example and _size(urls, row) <= MAX_NAME_BYTES:
                text.url, at = _size(urls, row), _copy_item(out, at, urls, row)
            entry += 1
    return events[:entry], texts[:entry], out[:at], partitions[:entry], owners[:entry]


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
