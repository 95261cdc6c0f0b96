"""The format of the `scored` topic: each record packs many entries.

A value is a head (magic, version, length of the model's name, count), the name, the events, the texts' sizes, and the texts.
"""

import re
import struct
from collections.abc import Iterator

import numpy as np

from pipeline.classifier.labels import ONE, UNKNOWN
from pipeline.classifier.model import MAX_NAME_LENGTH
from pipeline.columnar.byte_ops import copy, put
from pipeline.columnar.compiled import kernel
from pipeline.columnar.spans import Bytes, Ints, Spans, read_only
from pipeline.context.events import EVENT, STREAM, TEXT, Scored, StructArray, text_size
from pipeline.errors import SettingsError
from pipeline.kafka.records import OVERHEAD

MAGIC, VERSION = b"MVS", 2  # version 1 has the same layout, without links and entries of the stream
_HEAD = struct.Struct("<3sBBI")
_MODEL_NAME = re.compile(rb"[A-Za-z0-9._-]{1,%d}" % MAX_NAME_LENGTH)
_EVENT_BYTES, _TEXT_BYTES = EVENT.itemsize, TEXT.itemsize
_ENTRY_BYTES = _EVENT_BYTES + _TEXT_BYTES


def pack(
    scored: Scored, entries: Ints, limit: int, extra: int = 0, partitions: Ints | None = None
) -> tuple[Spans, list[int]]:
    """Pack entries into record values. Also returns each value's first position in `entries`, and then the end.

    Each value fits a record batch of `limit` bytes, with `extra` bytes left for each entry, unless a single entry is
    too large. Given the partition of each of `scored`'s entries, a value holds those of one partition.
    """
    name = scored.model.encode()
    head = read_only(_HEAD.pack(MAGIC, VERSION, len(name), 0) + name)
    raw = scored.events.view(np.uint8), scored.texts.view(np.uint8)
    homes = np.zeros(len(scored.events), np.int64) if partitions is None else partitions
    data, cuts, firsts = _pack(scored.texts, *raw, scored.data, entries, homes, head, limit - OVERHEAD, extra)
    return Spans(read_only(data), cuts[:-1], cuts[1:]), firsts.tolist()


def largest_value(scored: Scored) -> int:
    """The size of a value that holds only the largest entry. The entries' texts must follow each other, as `route` has them."""
    return (
        _HEAD.size + len(scored.model) + _ENTRY_BYTES + int(np.diff(scored.texts["at"], append=len(scored.data)).max())
    )


def unpack(values: Spans) -> Iterator[tuple[slice, Scored | None]]:
    """Yield runs of records that share a model, with their entries; or one record with None, if it is not valid."""
    first = 0
    while first < values.size:
        start = int(values.starts[first])
        value = values.data[start : values.ends[first]].data
        magic, version, length, _ = _HEAD.unpack_from(value) if len(value) >= _HEAD.size else (b"", 0, 0, 0)
        if magic == MAGIC and not 1 <= version <= VERSION:
            raise SettingsError(f"`scored` holds format {version}, which this release cannot read: upgrade Moodvane")
        end, model = first, bytes(value[_HEAD.size : _HEAD.size + length])
        if magic == MAGIC and _MODEL_NAME.fullmatch(model):  # the name is copied into results unescaped
            events, texts, end = _unpack(values, first, _HEAD.size + length)
        if end == first:
            yield slice(first, first + 1), None
        else:
            yield slice(first, end), Scored(events, texts, values.data, model.decode())
        first = max(end, first + 1)


@kernel
def _pack(
    texts: StructArray,
    raw_events: Bytes,
    raw_texts: Bytes,
    data: Bytes,
    entries: Ints,
    partitions: Ints,
    head: Bytes,
    limit: int,
    extra: int,
) -> tuple[Bytes, Ints, Ints]:
    firsts, count, size, room = np.empty(len(entries) + 1, np.int64), 0, limit, 0
    for i, entry in enumerate(entries):
        own = _ENTRY_BYTES + text_size(texts[entry])
        if size + own + extra > limit or partitions[entry] != partitions[entries[i - 1]]:
            firsts[count], count, size, room = i, count + 1, len(head), room + len(head)
        size, room = size + own + extra, room + own
    firsts[count] = len(entries)
    out, cuts, at = np.empty(room, np.uint8), np.zeros(count + 1, np.int64), 0
    for value in range(count):
        own_entries = entries[firsts[value] : firsts[value + 1]]
        start, at = at, put(out, at, head)
        for byte in range(4):
            out[start + 5 + byte] = len(own_entries) >> 8 * byte & 0xFF
        for entry in own_entries:
            at = copy(out, at, raw_events, entry * _EVENT_BYTES, (entry + 1) * _EVENT_BYTES)
        for entry in own_entries:
            at = copy(out, at, raw_texts, entry * _TEXT_BYTES, (entry + 1) * _TEXT_BYTES)
        for entry in own_entries:
            at = copy(out, at, data, texts[entry].at, texts[entry].at + text_size(texts[entry]))
        cuts[value + 1] = at
    return out, cuts, firsts[: count + 1]


@kernel
def _unpack(values: Spans, first: int, head: int) -> tuple[StructArray, StructArray, int]:
    """The entries of the valid records from `first` on that have the same head, and the index of the next record."""
    data, counts, origin = values.data, np.zeros(len(values.starts), np.int64), values.starts[first]
    for row in range(first, len(counts)):
        start, size = values.starts[row], values.ends[row] - values.starts[row]
        alike, count = size >= head, 0
        for i in range(head if alike else 0):
            if 5 <= i < 9:
                count += int(np.int64(data[start + i])) << 8 * (i - 5)
            else:
                alike &= data[start + i] == data[origin + i]
        if not alike or count == 0 or head + count * _ENTRY_BYTES > size:
            break
        counts[row] = count
    events, texts = np.empty(counts.sum(), EVENT), np.empty(counts.sum(), TEXT)
    raw_events, raw_texts, row, entry = events.view(np.uint8), texts.view(np.uint8), first, 0
    while row < len(counts) and counts[row]:
        start, count = values.starts[row] + head, counts[row]
        copy(raw_events, entry * _EVENT_BYTES, data, start, start + count * _EVENT_BYTES)
        at, sound = start + count * _ENTRY_BYTES, True
        copy(raw_texts, entry * _TEXT_BYTES, data, start + count * _EVENT_BYTES, at)
        for i in range(entry, entry + count):
            texts[i].at, at = at, at + text_size(texts[i])
            sound &= events[i].label <= UNKNOWN and events[i].kind <= STREAM
            sound &= max(events[i].negative, events[i].neutral) <= ONE
        if at != values.ends[row] or not sound:
            break
        row, entry = row + 1, entry + count
    return events[:entry], texts[:entry], row
