"""What the first stage hands to the second: an entry for each context that a comment counts toward."""

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from pipeline.compiled import helper
from pipeline.spans import Bytes, Ints

ONE = 10_000  # scores are whole ten-thousandths, so that labels, state and the printed figures always agree
LABELS = ("positive", "negative", "neutral", "unknown")
POSITIVE, NEGATIVE, NEUTRAL, UNKNOWN = range(4)
NO_CONTEXT, THREAD, KEYWORD = range(3)

Records = NDArray[Any]  # an array of one of the structured types
Record = Any

# All that the rules need. `whole` marks the entry that carries the comment and yields its result.
EVENT = np.dtype(
    [
        ("high", "<u8"),
        ("low", "<u8"),
        ("time_ms", "<i8"),
        ("negative", "<u2"),
        ("neutral", "<u2"),
        ("label", "u1"),
        ("kind", "u1"),
        ("whole", "u1"),
    ],
    align=True,
)
# Where an entry's text is: from `at`, the five parts follow each other in this order, with these sizes.
TEXT = np.dtype(
    [
        ("at", "<i8"),
        ("sent_ms", "<i8"),
        ("context", "<u2"),
        ("id", "<u2"),
        ("snippet", "<u2"),
        ("keywords", "<u2"),
        ("comment", "<u4"),
    ],
    align=True,
)
# What the second stage makes of an event. `size` and `share` are the context's, before the comment.
VERDICT = np.dtype([("size", "<i8"), ("negative", "<u2"), ("share", "<u2"), ("label", "u1")], align=True)


class Scored(NamedTuple):
    """Entries, with the bytes that `texts` point into and the name of the model that scored them."""

    events: Records
    texts: Records
    data: Bytes
    model: str

    def take(self, entries: Ints | slice) -> "Scored":
        return Scored(self.events[entries], self.texts[entries], self.data, self.model)

    def part(self, entry: int, name: str) -> bytes:
        """One part of one entry's text."""
        start, size = place_of(self.texts[entry], name)
        return self.data[start : start + size].tobytes()


def place_of(text: Record, name: str) -> tuple[int, int]:
    """The start and size of one part of a text."""
    start, _, *sizes = text.tolist()
    index = ("context", "id", "snippet", "keywords", "comment").index(name)
    return start + sum(sizes[:index]), sizes[index]


@helper
def text_size(text: Record) -> int:
    return int(np.int64(text.context) + text.id + text.snippet + text.keywords + text.comment)


@helper
def units(share: float) -> int:
    return int(min(1.0, max(0.0, share)) * ONE + 0.5)


@helper
def polarity(negative: int) -> int:
    return NEGATIVE if negative > ONE // 2 else POSITIVE
