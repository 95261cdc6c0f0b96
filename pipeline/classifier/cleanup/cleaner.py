"""The clean-up itself: first HTML, then the conventions of social sites. A text with neither is left as it is."""

import numpy as np

from pipeline.classifier.cleanup import lookup
from pipeline.classifier.cleanup.characters import (
    AMPERSAND,
    AT,
    BLANK,
    COLON,
    DOT,
    GREATER,
    HASH,
    LESS,
    NEWLINE,
    SLASH,
    W,
    is_alphanumeric,
    is_letter,
    is_small,
    peek,
)
from pipeline.classifier.cleanup.hashtags import SCRATCH, put_hashtag
from pipeline.classifier.cleanup.html import strip_html
from pipeline.classifier.cleanup.lookup import MISSING, Lookup, find, hash_of, put_replacement
from pipeline.classifier.cleanup.markup import is_placeholder, link_end, name_end, quote_end, shortcode_end
from pipeline.columnar.byte_ops import copy
from pipeline.columnar.compiled import helper, kernel
from pipeline.columnar.spans import Bytes, Ints, Spans, read_only

GROWTH = 2  # a cleaned text has at most this many times the bytes
_WRAPPED_LINE = 60  # after a line this long, a break before a lower-case letter is only word wrap
_R, _T = b"RT"
_MAY_BE_MARKUP = read_only(bytes(byte in b"\n#.:@" for byte in range(256)))
_ENDS_CLAUSE = read_only(bytes(byte in b"!,.:;?" for byte in range(256)))


def clean(texts: Spans) -> Spans:
    """Strip markup, links, mentions and quoted lines. A null or a placeholder such as `[deleted]` becomes empty."""
    data, bounds = _clean(texts, lookup.bundled())
    return Spans(read_only(data), bounds[0], bounds[1])


@helper
def _survey(data: Bytes, start: int, end: int) -> tuple[bool, bool]:
    """Whether the text may hold HTML, and other markup. Without branches, so that it compiles to vector instructions."""
    html = other = False
    for at in range(start, end):
        byte = data[np.uint64(at)]
        html |= (byte == LESS) | (byte == AMPERSAND)
        other |= (byte == AT) | (byte == HASH) | (byte == COLON) | (byte == GREATER) | (byte == NEWLINE)
    for at in range(start + 2, end):
        other |= (data[np.uint64(at)] == DOT) & (data[np.uint64(at - 1)] == W) & (data[np.uint64(at - 2)] == W)
    return html, other


@helper
def _trimmed(out: Bytes, first: int, to: int) -> int:
    while to > first and out[to - 1] <= BLANK:
        to -= 1
    return to


@helper
def _word_start(out: Bytes, first: int, to: int) -> int:
    while to > first and is_letter(peek(out, to - 1, to)):
        to -= 1
    return to


@helper
def _put_line_break(out: Bytes, first: int, to: int, wrapped: bool) -> int:
    """A line break ends a sentence, and with it a negation."""
    to = _trimmed(out, first, to)
    if to == first:
        return to
    if not wrapped and not _ENDS_CLAUSE[out[to - 1]]:
        out[to] = DOT
        to += 1
    out[to] = BLANK
    return to + 1


@helper
def _next_line(data: Bytes, at: int, end: int, keep_quotes: bool) -> int:
    """From the start of a line: the first visible character that is not in a quoted line, or the end."""
    while at < end:
        byte = peek(data, at, end)
        after = quote_end(data, at + 1, end) if byte == GREATER and not keep_quotes else at + 1
        if byte > BLANK and after == at + 1:
            break
        at = after
    return at


@helper
def _is_link(out: Bytes, first: int, to: int, data: Bytes, at: int, end: int) -> bool:
    """Whether the word last written and the sign at `at` are the start of a link: `https://` or `www.`."""
    if data[at] == COLON:
        return peek(data, at + 1, end) == SLASH and peek(data, at + 2, end) == SLASH
    if data[at] != DOT or out[to - 1] != W or _word_start(out, first, to) != to - 3:
        return False
    return bool(out[to - 3] == out[to - 2] == W) and is_alphanumeric(peek(data, at + 1, end))


@helper
def _put_markup(
    out: Bytes, first: int, to: int, data: Bytes, at: int, end: int, table: Lookup, scratch: Ints
) -> tuple[int, int]:
    """Rewrite the link, @name, hashtag or shortcode that may begin at `at`. Returns the new positions in `out` and `data`."""
    byte, ahead = peek(data, at, end), peek(data, at + 1, end)
    if ahead <= BLANK:
        out[to] = byte
        return to + 1, at + 1
    in_word = to > first and is_alphanumeric(peek(out, to - 1, to))
    if in_word and _is_link(out, first, to, data, at, end):
        return _word_start(out, first, to), link_end(data, at, end)
    if byte == HASH and (is_letter(ahead) or ahead >= 0x80):
        out[to] = BLANK
        return put_hashtag(out, to + in_word, data, at + 1, end, table, scratch)
    if byte == AT and not in_word:
        after = name_end(data, at + 1, end)
        if after > at + 1:
            if to == first + 3 and out[first] == _R and out[first + 1] == _T:  # a retweet's `RT @name:`
                to, after = first, after + (peek(data, after, end) == COLON)
            return to, after + (peek(data, after, end) == BLANK and (to == first or out[to - 1] == BLANK))
    if byte == COLON:
        after = shortcode_end(data, at + 1, end)
        if after > at + 1 and not (in_word and is_alphanumeric(peek(data, after, end))):  # not `1:100:5`
            value = find(table, hash_of(data, at, after, 0))
            if value != MISSING:
                return put_replacement(out, to, table, value), after
    out[to] = byte
    return to + 1, at + 1


@helper
def _put_own_words(
    out: Bytes, first: int, data: Bytes, start: int, end: int, keep_quotes: bool, table: Lookup, scratch: Ints
) -> int:
    """Write a text that has no HTML from `first` on, and return its end."""
    to = first
    line = at = _next_line(data, start, end, keep_quotes)
    while at < end:
        run = at
        while at < end and not _MAY_BE_MARKUP[data[np.uint64(at)]]:
            at += 1
        to = copy(out, to, data, run, at)
        if at == end:
            break
        if data[at] != NEWLINE:
            to, at = _put_markup(out, first, to, data, at, end, table, scratch)
        else:
            following = _next_line(data, at, end, keep_quotes)
            wrapped = at - line > _WRAPPED_LINE and following == at + 1 and is_small(peek(data, following, end))
            to = _put_line_break(out, first, to, wrapped) if following < end else to
            line = at = following
    return _trimmed(out, first, to)


@kernel
def _clean(texts: Spans, table: Lookup) -> tuple[Bytes, Ints]:
    total = longest = 0
    for row in range(len(texts.starts)):
        size = texts.ends[row] - texts.starts[row]
        total, longest = total + size, max(longest, size)
    out, plain = np.empty(GROWTH * total, np.uint8), np.empty(longest, np.uint8)
    bounds, scratch, to = np.empty((2, len(texts.starts)), np.int64), np.empty(SCRATCH, np.int64), 0
    for row in range(len(texts.starts)):
        data, start, end = texts.data, texts.starts[row], texts.ends[row]
        bounds[0, row] = first = to
        html, other = _survey(data, start, end)
        if html:
            data, start, end = plain, 0, strip_html(data, start, end, table, plain)
        if html or other:
            for keep_quotes in (False, True):  # quoted lines count if there is nothing else
                if to == first:
                    to = _put_own_words(out, first, data, start, end, keep_quotes, table, scratch)
        elif start < end and not is_placeholder(data, start, end):
            to = copy(out, to, data, start, end)
        bounds[1, row] = to
    return out[:to], bounds
