"""Byte operations for compiled code: copying, hashing, and writing JSON. Each `put` returns the position after its output."""

import numpy as np

from pipeline.columnar.compiled import helper, memcpy
from pipeline.columnar.spans import Bytes, read_only

_HEX = read_only(b"0123456789abcdef")


@helper
def copy(out: Bytes, at: int, data: Bytes, start: int, end: int) -> int:
    memcpy(out, at, data, start, end - start)
    return at + end - start


@helper
def put(out: Bytes, at: int, literal: Bytes) -> int:
    return copy(out, at, literal, 0, len(literal))


@helper
def put_integer(out: Bytes, at: int, value: int) -> int:
    if value < 0:
        out[at] = 0x2D
        at += 1
    rest, bound, end = np.uint64(abs(value)), np.uint64(10), at + 1
    while rest >= bound:
        bound *= np.uint64(10)
        end += 1
    for i in range(end - 1, at - 1, -1):
        out[np.uint64(i)] = np.uint64(0x30) + rest % np.uint64(10)
        rest //= np.uint64(10)
    return end


@helper
def put_string(out: Bytes, at: int, data: Bytes, start: int, end: int) -> int:
    """Write a JSON string. `out` needs room for six bytes for each of the input's, and two more."""
    out[at] = 0x22
    at += 1
    for i in range(start, end):
        byte = data[np.uint64(i)]
        if byte < 0x20:
            out[at], out[at + 1], out[at + 2], out[at + 3] = 0x5C, 0x75, 0x30, 0x30
            out[at + 4], out[at + 5] = _HEX[byte >> 4], _HEX[byte & 15]
            at += 6
            continue
        if byte == 0x22 or byte == 0x5C:
            out[at] = 0x5C
            at += 1
        out[np.uint64(at)] = byte
        at += 1
    out[at] = 0x22
    return at + 1


@helper
def mix(value: np.uint64) -> np.uint64:
    """SplitMix64's finaliser: every bit of the result depends on every bit of the value."""
    value = (value ^ (value >> np.uint64(30))) * np.uint64(0xBF58476D1CE4E5B9)
    value = (value ^ (value >> np.uint64(27))) * np.uint64(0x94D049BB133111EB)
    return value ^ (value >> np.uint64(31))


@helper
def _word(data: Bytes, start: int, end: int) -> np.uint64:
    word = np.uint64(0)
    for i in range(end - 1, start - 1, -1):
        word = word << np.uint64(8) | np.uint64(data[np.uint64(i)])
    return word


@helper
def digest(data: Bytes, start: int, end: int) -> tuple[np.uint64, np.uint64]:
    """A 128-bit hash. It is the key of stored table rows, so changing it needs a new row format."""
    high, low = mix(np.uint64(end - start + 1)), np.uint64(0x9E3779B97F4A7C15)
    for i in range(start, end, 8):
        word = _word(data, i, min(i + 8, end))
        high = mix(high ^ word)
        low = mix(low + word) ^ high
        high += low >> np.uint64(17)
    return high, low


@helper
def partition_of(data: Bytes, start: int, end: int, partitions: int) -> int:
    """Where Kafka's Java producer puts a key: its murmur2 hash, made positive, modulo the partitions."""
    factor, low = np.uint64(0x5BD1E995), np.uint64(0xFFFFFFFF)
    value, tail = np.uint64(0x9747B28C ^ (end - start)), end - (end - start) % 4
    for i in range(start, tail, 4):
        word = _word(data, i, i + 4) * factor & low
        value = (value * factor ^ (word ^ word >> np.uint64(24)) * factor) & low
    if tail < end:
        value = (value ^ _word(data, tail, end)) * factor & low
    value = (value ^ value >> np.uint64(13)) * factor & low
    return int(np.int64((value ^ value >> np.uint64(15)) & np.uint64(0x7FFFFFFF))) % partitions
