"""Finding the end of what is not the writer's own words: links, @names, quoted lines and placeholders.

Each function looks at `data[:end]` from `at` on. None reads far without consuming what it read or stopping at the
next place where it would be called again, so a text takes linear time.
"""

from pipeline.classifier.cleanup.characters import (
    AT,
    BLANK,
    CLOSE,
    CLOSE_SQUARE,
    COLON,
    DOT,
    LESS,
    NEWLINE,
    OPEN_SQUARE,
    QUOTE,
    UNDERSCORE,
    is_alphanumeric,
    is_letter,
    peek,
)
from pipeline.columnar.compiled import helper
from pipeline.columnar.spans import Bytes

_PLUS, _MINUS = b"+-"
_LONGEST_SHORTCODE = 60


@helper
def link_end(data: Bytes, at: int, end: int) -> int:
    while at < end:
        byte = peek(data, at, end)
        if byte <= BLANK or byte >= 0x7F or byte == LESS or byte == QUOTE or byte == CLOSE:  # noqa: SIM109
            break
        at += 1
    return at


@helper
def _is_in_name(byte: int) -> bool:
    return is_alphanumeric(byte) or byte == UNDERSCORE


@helper
def name_end(data: Bytes, at: int, end: int) -> int:
    """After an `@`: the end of `name`, `name.bsky.social` or `name@example.org`."""
    start, dots, second_part = at, 0, at
    while True:
        while _is_in_name(peek(data, at, end)):
            at += 1
        byte = peek(data, at, end)
        if at == start or not (byte == DOT or byte == AT) or not _is_in_name(peek(data, at + 1, end)):  # noqa: SIM109
            return second_part if dots == 1 else at  # `@name.Thanks` is a name and a sentence
        dots, second_part, at = dots + (1 if byte == DOT else 2), at, at + 1


@helper
def shortcode_end(data: Bytes, at: int, end: int) -> int:
    """After a `:`: the end of what is shaped like `:thumbs_up:`, or `at`."""
    for i in range(at, min(end, at + _LONGEST_SHORTCODE)):
        byte = peek(data, i, end)
        if not (_is_in_name(byte) or byte == _PLUS or byte == _MINUS):  # noqa: SIM109
            return i + 1 if byte == COLON and i > at else at
    return at


@helper
def quote_end(data: Bytes, at: int, end: int) -> int:
    """After a line's opening `>`: the end of the line, or `at` if it is no quotation, as in `>:(` and `>.<`."""
    byte = peek(data, at, end)
    if byte == COLON or byte == DOT:  # noqa: SIM109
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
    while is_letter(peek(data, at, end)) or peek(data, at, end) >= 0x80:
        at += 1
    return at == end - 1
