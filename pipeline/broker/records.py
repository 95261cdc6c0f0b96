"""Kafka's record batches <-> columns, with no Python object for each record."""

import struct
from collections.abc import Iterable, Mapping, Sequence
from typing import NamedTuple

import numpy as np
from aiokafka import codec
from aiokafka.record.util import decode_varint, encode_varint
from google_crc32c import value as crc32c

from pipeline.bytework import copy
from pipeline.compiled import helper, kernel
from pipeline.errors import BrokerUnavailable, SettingsError
from pipeline.spans import Bytes, Ints, Spans, frozen

# Base offset, length, leader epoch, magic, checksum; then what the checksum covers: attributes, last offset delta,
# first and latest timestamp, producer id and epoch, first sequence number, count.
_HEAD = struct.Struct(">qiibIhiqqqhii")
_HEAD_BYTES, _CHECKED_FROM = _HEAD.size, 21
_CODEC, _APPEND_TIME, _TRANSACTIONAL, _CONTROL = 0x07, 0x08, 0x10, 0x20
_DECOMPRESS = {1: codec.gzip_decode, 2: codec.snappy_decode, 3: codec.lz4_decode, 4: codec.zstd_decode}
_RECORD_FRAME = 24  # the most that a record adds to its key, value and headers
_MOST_INFLATED = 8 << 20  # the rest of a fetch that inflates past this waits for the next
OVERHEAD = _HEAD_BYTES + _RECORD_FRAME


class Records(NamedTuple):
    """`headers` are still encoded: see `decode_headers`."""

    keys: Spans
    values: Spans
    headers: Spans
    offsets: Ints
    times: Ints

    def take(self, rows: Ints | slice) -> "Records":
        keys, values, headers, offsets, times = self
        return Records(keys.take(rows), values.take(rows), headers.take(rows), offsets[rows], times[rows])


class RecordTooLarge(Exception):
    """One record alone passes its topic's limit."""


class RecordBatch(NamedTuple):
    """Encoded records behind a blank head."""

    data: Bytes
    size: int

    def seal(self, producer: int, epoch: int, sequence: int, time_ms: int, transactional: bool) -> memoryview:
        view = self.data.data
        checked = (
            _TRANSACTIONAL * transactional,
            self.size - 1,
            time_ms,
            time_ms,
            producer,
            epoch,
            sequence,
            self.size,
        )
        _HEAD.pack_into(view, 0, 0, len(view) - 12, -1, 2, 0, *checked)
        struct.pack_into(">I", view, _CHECKED_FROM - 4, crc32c(view[_CHECKED_FROM:]))
        return view


def encode(keys: Spans, values: Spans, limit: int, headers: Spans | None = None) -> list[RecordBatch]:
    """Batches of at most `limit` bytes. Raises RecordTooLarge."""
    data, cuts, oversized = _encode(keys, values, headers or keys, headers is not None, limit)
    if oversized:
        raise RecordTooLarge(f"a record of {oversized:,} bytes is too large for a topic that takes {limit:,}")
    return [RecordBatch(data[start:end], count) for start, end, count in cuts.tolist()]


def decode(data: bytes, offset: int, aborted: Iterable[tuple[int, int]]) -> tuple[Records, int]:
    """The committed records from `offset` on in a fetch's bytes, and the offset to fetch next.

    `aborted` has the producer and first offset of each aborted transaction. Any control batch of that producer ends it,
    even one that the log cleaner has emptied.
    """
    view, waiting, aborting = memoryview(data), sorted(aborted, key=lambda pair: -pair[1]), set()
    batches, bodies, at, position, inflated = [], [], 0, offset, 0
    while at + _HEAD_BYTES <= len(data) and inflated < _MOST_INFLATED:
        base, size, _, magic, checksum, flags, last, first_ms, last_ms, producer, _, _, count = _HEAD.unpack_from(
            data, at
        )
        start, at = at, at + 12 + size
        if magic != 2:
            raise SettingsError(f"offset {base} is in a format from before Kafka 0.11: begin after it, with --start")
        if at > len(data):
            break
        if crc32c(view[start + _CHECKED_FROM : at]) != checksum:
            raise BrokerUnavailable(f"the record batch at offset {base} arrived damaged")
        position = max(position, base + last + 1)
        while waiting and waiting[-1][1] <= base + last:
            aborting.add(waiting.pop()[0])
        if flags & _CONTROL:
            aborting.discard(producer)
        elif count and not (flags & _TRANSACTIONAL and producer in aborting):
            body = view[start + _HEAD_BYTES : at]
            if flags & _CODEC:
                body = _DECOMPRESS[flags & _CODEC](body)
                inflated += len(body)
            bodies.append(body)
            stamp = last_ms if flags & _APPEND_TIME else first_ms
            batches.append((start + _HEAD_BYTES, len(body), count, base, stamp, flags & _APPEND_TIME))
    if not batches:
        return NO_RECORDS, position
    table, buffer = np.array(batches, np.int64), frozen(b"".join(bodies) if inflated else data)
    if inflated:
        table[:, 0] = np.cumsum(table[:, 1]) - table[:, 1]
    found, size = _decode(buffer, table, offset)
    if size < 0:
        raise BrokerUnavailable(f"a record batch after offset {offset} is malformed")
    a, b, c, d, e, f, offsets, times = found[:, :size]
    return Records(Spans(buffer, a, b), Spans(buffer, c, d), Spans(buffer, e, f), offsets, times), position


def encode_headers(headers: Mapping[str, str]) -> bytes:
    out = bytearray()
    encode_varint(len(headers), out.append)
    for text in (text.encode(errors="replace") for pair in headers.items() for text in pair):
        encode_varint(len(text), out.append)
        out += text
    return bytes(out)


def decode_headers(encoded: bytes) -> dict[str, str]:
    data, texts = bytearray(encoded), []
    count, at = decode_varint(data, 0)
    for _ in range(2 * count):
        size, start = decode_varint(data, at)
        at = start + max(size, 0)
        texts.append(data[start:at].decode(errors="replace"))
    return dict(zip(texts[::2], texts[1::2], strict=True))


def columns(pairs: Sequence[tuple[bytes | None, bytes | None]]) -> tuple[Spans, Spans]:
    """Keys and values, from a few (key, value) pairs."""
    return Spans.of([key for key, _ in pairs]), Spans.of([value for _, value in pairs])


_NOTHING = Spans.nulls(0)
NO_RECORDS = Records(_NOTHING, _NOTHING, _NOTHING, _NOTHING.starts, _NOTHING.starts)


@helper
def _get_varint(data: Bytes, at: int, end: int) -> tuple[int, int]:
    value, shift = np.uint64(0), np.uint64(0)
    while at < end:
        byte = np.uint64(data[np.uint64(at)])
        value, shift, at = value | (byte & np.uint64(0x7F)) << shift, shift + np.uint64(7), at + 1
        if byte < 0x80:
            break
    return int(np.int64(value >> np.uint64(1)) ^ -np.int64(value & np.uint64(1))), at


@helper
def _put_varint(out: Bytes, at: int, value: int) -> int:
    rest = value << 1 ^ value >> 63
    while rest >= 0x80:
        out[np.uint64(at)] = rest & 0x7F | 0x80
        rest, at = rest >> 7, at + 1
    out[np.uint64(at)] = rest
    return at + 1


@helper
def _varint_size(value: int) -> int:
    return 1 if value < 1 << 6 else 2 if value < 1 << 13 else 3 if value < 1 << 20 else 4 if value < 1 << 27 else 5


@helper
def _put_item(out: Bytes, at: int, column: Spans, row: int) -> int:
    start, end = column.starts[row], column.ends[row]
    if start < 0:
        return _put_varint(out, at, -1)
    return copy(out, _put_varint(out, at, end - start), column.data, start, end)


@kernel
def _decode(data: Bytes, batches: Ints, first: int) -> tuple[Ints, int]:
    found, row = np.empty((8, batches[:, 2].sum()), np.int64), 0
    for batch in range(len(batches)):
        at, length, count, base, stamp, appended = batches[batch]
        end = at + length
        for _ in range(count):
            size, at = _get_varint(data, at, end)
            stop = at + size
            if size < 6 or stop > end:
                return found, -1
            delay, at = _get_varint(data, at + 1, stop)
            delta, at = _get_varint(data, at, stop)
            for column in (0, 2):
                size, at = _get_varint(data, at, stop)
                if size > stop - at:
                    return found, -1
                found[column, row], found[column + 1, row] = (at, at + size) if size >= 0 else (-1, -1)
                at += max(size, 0)
            found[4, row], found[5, row], found[6, row] = at, stop, base + delta
            found[7, row] = stamp if appended else stamp + delay
            row += base + delta >= first
            at = stop
    return found, row


@kernel
def _encode(keys: Spans, values: Spans, headers: Spans, has_headers: bool, limit: int) -> tuple[Bytes, Ints, int]:
    """The bytes, each batch's start, end and count, and the size of a record that fits no batch, if there is one."""
    rows, room = len(values.starts), 0
    for row in range(rows):
        room += _RECORD_FRAME + keys.ends[row] - keys.starts[row] + values.ends[row] - values.starts[row]
        room += headers.ends[row] - headers.starts[row] if has_headers else 0
    most = 2 * room // max(1, limit - OVERHEAD) + 2
    out, cuts = np.empty(room + most * _HEAD_BYTES, np.uint8), np.zeros((most, 3), np.int64)
    at, batch = 0, -1
    for row in range(rows):
        key, value = keys.ends[row] - keys.starts[row], values.ends[row] - values.starts[row]
        size = 2 + _varint_size(key) + key + _varint_size(value) + value
        size += headers.ends[row] - headers.starts[row] if has_headers else 1
        if _HEAD_BYTES + size + 10 > limit:
            return out, cuts, size
        if batch < 0 or at + size + 10 - cuts[batch, 0] > limit:
            batch += 1
            cuts[batch, 0], at = at, at + _HEAD_BYTES
        number = cuts[batch, 2]
        at = _put_varint(out, at, size + _varint_size(number))
        out[at] = out[at + 1] = 0  # attributes, and time since the batch's
        at = _put_item(out, _put_item(out, _put_varint(out, at + 2, number), keys, row), values, row)
        at = (
            copy(out, at, headers.data, headers.starts[row], headers.ends[row])
            if has_headers
            else _put_varint(out, at, 0)
        )
        cuts[batch, 1], cuts[batch, 2] = at, number + 1
    return out, cuts[: batch + 1], 0
