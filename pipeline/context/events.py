"""What the first stage hands to the second: an entry for each pair of a comment and a context that it counts toward."""

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from pipeline.columnar.compiled import helper
from pipeline.columnar.spans import Bytes, Ints

NO_CONTEXT, THREAD, KEYWORD, STREAM = range(4)  # an entry of the whole stream has the key of its comment's own context
NO_SCORE = 0xFFFF  # a null in a column of scores
PARTS = ("context", "id", "snippet", "keywords", "comment", "url")

StructArray = NDArray[Any]  # a NumPy structured array
Struct = Any

# An entry's numbers. `high` and `low` are the hash of its context. The primary entry carries the comment, and yields
# its result.
EVENT = np.dtype(
    [
        ("high", "<u8"),
        ("low", "<u8"),
        ("time_ms", "<i8"),
        ("negative", "<u2"),
        ("neutral", "<u2"),
        ("label", "u1"),
        ("kind", "u1"),
        ("is_primary", "u1"),
    ],
    align=True,
)
# Where an entry's text is: the PARTS follow each other from `at`, with these sizes. `sent_ms` is the Kafka
# timestamp.
TEXT = np.dtype(
    [
        ("at", "<i8"),
        ("sent_ms", "<i8"),
        ("context", "<u2"),
        ("id", "<u2"),
        ("snippet", "<u2"),
        ("keywords", "<u2"),
        ("comment", "<u4"),
        ("url", "<u2"),
    ],
    align=True,
)
# The corrected score and label of an entry, with its context's size and negative share before the comment.
VERDICT = np.dtype([("size", "<i8"), ("negative", "<u2"), ("share", "<u2"), ("label", "u1")], align=True)


class Scored(NamedTuple):
    """Entries, with the bytes that `texts` point into and the name of the model that scored them."""

    events: StructArray
    texts: StructArray
    data: Bytes
    model: str

    def take(self, entries: Ints | slice) -> "Scored":
        return Scored(self.events[entries], self.texts[entries], self.data, self.model)

    def part(self, entry: int, name: str) -> bytes:
        """One part of one entry's text."""
        start, size = part_bounds(self.texts[entry], name)
        return self.data[start : start + size].tobytes()


def part_bounds(text: Struct, name: str) -> tuple[int, int]:
    """The start and size of one part of a text."""
    start, _, *sizes = text.tolist()
    index = PARTS.index(name)
    return start + sum(sizes[:index]), sizes[index]


@helper
def find_parts(text: Struct, starts: Ints) -> None:
    """Fill in where each of the PARTS starts, and where the last ends."""
    starts[0] = text.at
    starts[1] = starts[0] + text.context
    starts[2] = starts[1] + text.id
    starts[3] = starts[2] + text.snippet
    starts[4] = starts[3] + text.keywords
    starts[5] = starts[4] + text.comment
    starts[6] = starts[5] + text.url


@helper
def text_size(text: Struct) -> int:
    return int(np.int64(text.context) + text.id + text.snippet + text.keywords + text.comment + text.url)
