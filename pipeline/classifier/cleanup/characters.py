"""Tests on the bytes of a UTF-8 text."""

import numpy as np

from pipeline.columnar.compiled import helper
from pipeline.columnar.spans import Bytes

NEWLINE, RETURN, BLANK, BANG, QUOTE, HASH, AMPERSAND, CLOSE, DOT, SLASH = b'\n\r !"#&)./'
COLON, SEMICOLON, LESS, GREATER, AT, OPEN_SQUARE, CLOSE_SQUARE, UNDERSCORE, W, X = b":;<>@[]_wx"
LOWER_CASE = 0x20  # the bit that makes an ASCII letter small


@helper
def peek(data: Bytes, at: int, end: int) -> int:
    """The byte at `at`, or 0 past the end."""
    return int(np.int64(data[np.uint64(at)])) if at < end else 0


@helper
def is_capital(byte: int) -> bool:
    return 0x41 <= byte <= 0x5A


@helper
def is_small(byte: int) -> bool:
    return 0x61 <= byte <= 0x7A


@helper
def is_letter(byte: int) -> bool:
    return is_small(byte | LOWER_CASE)


@helper
def is_digit(byte: int) -> bool:
    return 0x30 <= byte <= 0x39


@helper
def is_alphanumeric(byte: int) -> bool:
    return is_letter(byte) or is_digit(byte)
