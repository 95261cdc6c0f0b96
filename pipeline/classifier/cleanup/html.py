"""HTML -> plain text, never longer than the input. Entities are decoded, and a tag becomes a line break, a space or nothing."""

import numpy as np

from pipeline.classifier.cleanup.characters import (
    AMPERSAND,
    AT,
    BANG,
    BLANK,
    GREATER,
    HASH,
    LESS,
    LOWER_CASE,
    NEWLINE,
    SEMICOLON,
    SLASH,
    X,
    is_alphanumeric,
    is_digit,
    is_letter,
    peek,
)
from pipeline.classifier.cleanup.lookup import EMPTY_HASH, MISSING, Lookup, find, hash_of, hash_step, put_replacement
from pipeline.columnar.byte_ops import copy
from pipeline.columnar.compiled import helper
from pipeline.columnar.spans import Bytes

_LONGEST_TAG, _LONGEST_ENTITY = 512, 10


@helper
def _tag_end(data: Bytes, at: int, end: int) -> int:
    """After a `<`: the end of the tag, or `at` if it opens none. Slack's and Discord's `<@U123>` count as tags."""
    first = peek(data, at + (peek(data, at, end) == SLASH), end)
    if is_letter(first) or first == AT or first == HASH or first == BANG:  # noqa: SIM109
        for i in range(at, min(end, at + _LONGEST_TAG)):
            byte = peek(data, i, end)
            if byte == GREATER:
                return i + 1
            if byte == LESS or byte == NEWLINE:  # noqa: SIM109
                break
    return at


@helper
def _put_tag(out: Bytes, to: int, data: Bytes, at: int, end: int, table: Lookup) -> int:
    name = hash_step(EMPTY_HASH, LESS)
    for i in range(at + (peek(data, at, end) == SLASH), end):
        if not is_alphanumeric(peek(data, i, end)):
            break
        name = hash_step(name, peek(data, i, end) | LOWER_CASE)
    value = find(table, name)
    if value != MISSING:
        return put_replacement(out, to, table, value)
    out[to] = BLANK
    return to + 1


@helper
def _entity_end(data: Bytes, at: int, end: int) -> int:
    """After an `&`: the end of what is shaped like an entity, or `at`."""
    first = i = at + (peek(data, at, end) == HASH)
    while i < at + _LONGEST_ENTITY and is_alphanumeric(peek(data, i, end)):
        i += 1
    return i + 1 if i > first and peek(data, i, end) == SEMICOLON else at


@helper
def _number(data: Bytes, at: int, end: int) -> int:
    """The value of `233` or `xE9`, or MISSING."""
    base = 16 if peek(data, at, end) | LOWER_CASE == X else 10
    value = 0
    for i in range(at + (base == 16), end):
        byte = peek(data, i, end)
        digit = byte - 0x30 if is_digit(byte) else (byte | LOWER_CASE) - 0x57
        if digit >= base:
            return MISSING
        value = value * base + digit
    return value


@helper
def _put_character(out: Bytes, to: int, point: int) -> int:
    """A code point as UTF-8, or a space if it is none."""
    if point > 0x10FFFF or 0xD800 <= point < 0xE000:
        point = BLANK
    following = (point >= 0x80) + (point >= 0x800) + (point >= 0x10000)
    out[to] = point >> 6 * following | (0xFF80 >> following & 0xFF if following else 0)
    for i in range(following):
        out[to + following - i] = 0x80 | point >> 6 * i & 0x3F
    return to + following + 1


@helper
def strip_html(data: Bytes, at: int, end: int, table: Lookup, out: Bytes) -> int:
    """Write the text from the start of `out`, and return its size."""
    to = 0
    while at < end:
        run = at
        while at < end and (data[np.uint64(at)] != LESS) & (data[np.uint64(at)] != AMPERSAND):
            at += 1
        to = copy(out, to, data, run, at)
        if at == end:
            break
        byte, at = peek(data, at, end), at + 1
        after = _tag_end(data, at, end) if byte == LESS else _entity_end(data, at, end)
        if after > at and byte == LESS:
            to, at = _put_tag(out, to, data, at, after, table), after
            continue
        if after > at:
            numeric = peek(data, at, end) == HASH
            value = _number(data, at + 1, after - 1) if numeric else find(table, hash_of(data, at - 1, after, 0))
            if value != MISSING:
                to = _put_character(out, to, value) if numeric else put_replacement(out, to, table, value)
                at = after
                continue
        out[to] = byte
        to += 1
    return to
