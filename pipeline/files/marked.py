"""Reads labelled sentences, for aspect models."""

from collections.abc import Iterable
from pathlib import Path

import msgspec

from pipeline.aspects.labelled import MarkedSentence
from pipeline.errors import InputError
from pipeline.files import reading

_decode = msgspec.json.Decoder(MarkedSentence, strict=False).decode


def read_marked(paths: Iterable[Path]) -> list[MarkedSentence]:
    """Raises InputError, which names the row."""
    rows = []
    for batch in (batch for path in paths for batch in reading.read(path)):
        for position, document in zip(batch.positions.tolist(), batch.values.items(), strict=True):
            try:
                row = _decode((document or b"").removeprefix(b"\xef\xbb\xbf"))
                for term in row.aspects or ():
                    if (term.start, term.end) != (None, None) and not 0 <= (term.start or 0) < (term.end or 0) <= len(
                        row.text
                    ):
                        raise ValueError(f"the term from {term.start} to {term.end} is not inside the text")
            except (ValueError, msgspec.DecodeError, RecursionError) as error:
                raise InputError(f"{batch.origin} row {position}: {error}") from None
            rows.append(row)
    return rows
