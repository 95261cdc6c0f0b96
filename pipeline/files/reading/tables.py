"""What CSV files and spreadsheets share: a header somewhere near the top, and rows of cells."""

import re
import statistics
from collections.abc import Sequence
from typing import Any, NamedTuple

import msgspec

from pipeline.files.reading import columns
from pipeline.files.reading.batches import NOT_TEXT
from pipeline.intake.rejects import Reject

TOP_ROWS = 60  # searched for the header


class Header(NamedTuple):
    row: int  # from 0; -1 if the table has none
    names: list[str]
    named: int  # the width without nameless columns at the end
    has_text: bool

    def encode(self, cells: Sequence[Any]) -> bytes | Reject:
        if len(cells) != len(self.names) and (len(cells) < self.named or any(cells[len(self.names) :])):
            counts = f"{len(cells)} cell{'s' * (len(cells) != 1)}, but the header has {self.named}"
            return Reject("BadField", f"the row has {counts}: a cell with a separator or a line break needs quotes")
        try:
            return msgspec.json.encode(dict(zip(self.names, cells, strict=False)))
        except UnicodeEncodeError:
            return NOT_TEXT


def find_header(rows: Sequence[Sequence[Any]], chosen: dict[str, str], no_header: bool = False) -> Header | None:
    """Find the header: the row with the text column and the most other known names, or else the first that is not a title.

    A table has none if it is said not to, or if the text is chosen by a number that its first row does not hold.
    """
    cells = [["" if cell is None else str(cell).strip() for cell in row] for row in rows]
    filled = {number: count for number, row in enumerate(cells) if (count := sum(map(bool, row)))}
    if not filled:
        return None
    usual = statistics.median_low(filled.values())
    wide = [number for number, count in filled.items() if 2 * count > usual]
    texts = [number for number in wide if any(columns.is_text(cell, chosen) for cell in cells[number])]
    numbered = re.fullmatch(r"(column )?\d+([|+](column )?\d+)*", chosen.get("text", ""))
    if no_header or (numbered and wide[0] not in texts and all(cells[wide[0]])):
        width = statistics.mode(len(cells[number]) for number in filled)
        return Header(-1, [f"column {place}" for place in range(1, width + 1)], width, True)
    number = max(texts, key=lambda n: sum(map(columns.is_usual, cells[n]))) if texts else wide[0]
    names: dict[str, None] = {}
    for place, cell in enumerate(cells[number], 1):
        name = cell.encode(errors="replace").decode() or f"column {place}"
        while name in names:
            name = f"{name} ({place})"
        names[name] = None
    named = max(place for place, cell in enumerate(cells[number], 1) if cell)
    return Header(number, list(names), named, bool(texts))
