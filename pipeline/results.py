"""Writes results as JSON, straight from columns. `messages.Result` describes them, and every interface gets them from here."""

from typing import NamedTuple

import numpy as np

from pipeline.bytework import copy, put, put_integer, put_string
from pipeline.compiled import helper, kernel
from pipeline.context.events import LABELS, Records, Scored
from pipeline.intake.times import NO_TIME
from pipeline.spans import Bytes, Ints, Spans, frozen

FRAME_BYTES = 400  # a result's keys, numbers, labels and model name take no more

_ID, _TIME, _LABEL = frozen(b'{"v":1,"id":'), frozen(b',"time_ms":'), frozen(b',"label":"')
_NEGATIVE, _RAW_LABEL = frozen(b'","negative":'), frozen(b',"raw_label":"')
_RAW_NEGATIVE, _NEUTRAL = frozen(b'","raw_negative":'), frozen(b',"neutral":')
_CONTEXT, _SIZE, _SHARE = frozen(b',"context":'), frozen(b',"context_size":'), frozen(b',"context_share":')
_KEYWORDS, _MODEL, _COMMENT = frozen(b',"keywords":['), frozen(b'],"model":"'), frozen(b'","comment":')
_NULL, _END = frozen(b"null"), frozen(b"}\n")
_LABELS, _LABEL_STARTS = frozen("".join(LABELS).encode()), np.cumsum([0, *map(len, LABELS)])


class Results(NamedTuple):
    """`values.data` is JSON Lines as it stands. A key is the context, else the id."""

    keys: Spans
    values: Spans


def render(scored: Scored, verdicts: Records) -> Results:
    """A result for each entry that carries its comment."""
    data, bounds = _render(scored.events, scored.texts, scored.data, verdicts, frozen(scored.model.encode()))
    return Results(Spans(scored.data, bounds[0], bounds[1]), Spans(frozen(data), bounds[2], bounds[3]))


@helper
def _put_score(out: Bytes, at: int, score: int) -> int:
    rest = np.uint64(score)
    for i in range(at + 5, at + 1, -1):
        out[np.uint64(i)] = np.uint64(0x30) + rest % np.uint64(10)
        rest //= np.uint64(10)
    out[at], out[at + 1] = np.uint64(0x30) + rest, 0x2E
    return at + 6


@helper
def _put_label(out: Bytes, at: int, label: int) -> int:
    return copy(out, at, _LABELS, _LABEL_STARTS[label & 3], _LABEL_STARTS[(label & 3) + 1])


@helper
def _put_on_one_line(out: Bytes, at: int, data: Bytes, start: int, size: int) -> int:
    """In valid JSON a line break can only be white space."""
    for i in range(size):
        byte = data[np.uint64(start + i)]
        out[np.uint64(at + i)] = max(byte, np.uint8(0x20))
    return at + size


@kernel
def _render(events: Records, texts: Records, data: Bytes, verdicts: Records, model: Bytes) -> tuple[Bytes, Ints]:
    count, room = 0, 0
    for entry in range(len(events)):
        if events[entry].whole:
            text = texts[entry]
            count += 1
            room += FRAME_BYTES + 6 * (np.int64(text.context) + text.id) + text.keywords + text.comment
    out, bounds = np.empty(room, np.uint8), np.empty((4, count), np.int64)
    at, row = 0, 0
    for entry in range(len(events)):
        event, text, verdict = events[entry], texts[entry], verdicts[entry]
        if not event.whole:
            continue
        id_start = text.at + text.context
        keywords_start = id_start + text.id + text.snippet
        bounds[0, row], bounds[1, row], bounds[2, row] = text.at, id_start + (0 if text.context else text.id), at
        at = put_string(out, put(out, at, _ID), data, id_start, id_start + text.id)
        at = put(out, at, _TIME)
        at = put(out, at, _NULL) if event.time_ms == NO_TIME else put_integer(out, at, event.time_ms)
        at = _put_label(out, put(out, at, _LABEL), verdict.label)
        at = _put_score(out, put(out, at, _NEGATIVE), verdict.negative)
        at = _put_label(out, put(out, at, _RAW_LABEL), event.label)
        at = _put_score(out, put(out, at, _RAW_NEGATIVE), event.negative)
        at = _put_score(out, put(out, at, _NEUTRAL), event.neutral)
        at = put(out, at, _CONTEXT)
        at = put_string(out, at, data, text.at, id_start) if text.context else put(out, at, _NULL)
        at = put_integer(out, put(out, at, _SIZE), verdict.size)
        at = put(out, at, _SHARE)
        at = _put_score(out, at, verdict.share) if verdict.size else put(out, at, _NULL)
        at = copy(out, put(out, at, _KEYWORDS), data, keywords_start, keywords_start + text.keywords)
        at = put(out, put(out, put(out, at, _MODEL), model), _COMMENT)
        at = put(out, _put_on_one_line(out, at, data, keywords_start + text.keywords, text.comment), _END)
        bounds[3, row] = at - 1
        row += 1
    return out[:at], bounds
