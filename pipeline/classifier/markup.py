"""Finding the end of what is not the writer's own words: tags, links, @names, quoted lines and placeholders.

Each function looks at `data[:end]` from `at` on. None reads far without consuming what it read or stopping at the
next place where it would be called again, so a text takes linear time.
"""

import numpy as np
from numpy.typing import NDArray

from pipeline.compiled import helper
from pipeline.spans import Bytes

NEWLINE, BLANK, QUOTE, HASH, AMPERSAND, CLOSE, DOT, SLASH = b'\n "#&)./'
COLON, SEMICOLON, LESS, GREATER, AT, OPEN_SQUARE, CLOSE_SQUARE, UNDERSCORE, W, X = b":;<>@[]_wx"


@helper
def peek(data: Bytes, at: int, end: int) -> int:
    """The byte at `at`, or 0 past the end."""
    return int(np.int64(data[np.uint64(at)])) if at < end else 0


@helper
def _is_letter(byte: int) -> bool:
    return 0x61 <= byte | 0x20 <= 0x7A


@helper
def _is_digit(byte: int) -> bool:
    return 0x30 <= byte <= 0x39


@helper
def tag_end(data: Bytes, at: int, end: int) -> int:
    """After a `<`: the end of the HTML tag, or `at` if it opens none."""
    if not _is_letter(peek(data, at + (peek(data, at, end) == SLASH), end)):
        return at
    for i in range(at, min(end, at + 512)):
        byte = peek(data, i, end)
        if byte == GREATER:
            return i + 1
        if byte == LESS or byte == NEWLINE:  # noqa: SIM109
            break
    return at


@helper
def link_end(data: Bytes, at: int, end: int) -> int:
    while at < end:
        byte = peek(data, at, end)
        if byte <= BLANK or byte >= 0x7F or byte == LESS or byte == QUOTE or byte == CLOSE:  # noqa: SIM109
            break
        at += 1
    return at


@helper
def name_end(data: Bytes, at: int, end: int) -> int:
    while at < end:
        byte = peek(data, at, end)
        if not (_is_letter(byte) or _is_digit(byte) or byte == UNDERSCORE):
            break
        at += 1
    return at


@helper
def quote_end(data: Bytes, start: int, sign: int, at: int, end: int) -> int:
    """After a `>` that begins at `sign`: the end of the quoted line, or `at` if the line is no quotation."""
    while sign > start and peek(data, sign - 1, end) == BLANK:
        sign -= 1
    byte = peek(data, at, end)
    if (sign > start and peek(data, sign - 1, end) != NEWLINE) or byte == COLON or byte == DOT:  # noqa: SIM109
        return at
    while at < end and peek(data, at, end) != NEWLINE:
        at += 1
    return at


@helper
def is_placeholder(data: Bytes, at: int, end: int) -> bool:
    """Whether the whole text is one word in square brackets, as sites leave in place of a removed comment."""
    if peek(data, at, end) != OPEN_SQUARE or peek(data, end - 1, end) != CLOSE_SQUARE:
        return False
    at += 1
    while _is_letter(peek(data, at, end)) or peek(data, at, end) >= 0x80:
        at += 1
    return at == end - 1


@helper
def entity(data: Bytes, at: int, end: int, entities: NDArray[np.int64]) -> tuple[int, int]:
    """After an `&`: the code point of the HTML entity and its end, or the `&` itself and `at`."""
    numeric = peek(data, at, end) == HASH
    base = 16 if numeric and peek(data, at + 1, end) | 0x20 == X else 10
    first, value = at + numeric + (base == 16), 0
    for i in range(first, first + 8):
        byte = peek(data, i, end)
        if byte == SEMICOLON and i > first:
            if numeric:
                return value, i + 1
            for row in range(len(entities)):
                if entities[row, 0] == value:
                    return entities[row, 1], i + 1
            break
        digit = byte - 0x30 if _is_digit(byte) else (byte | 0x20) - 0x57 if _is_letter(byte) else 99
        if digit >= (base if numeric else 36):
            break
        value = value * base + digit if numeric else value << 7 | byte
    return AMPERSAND, at
