"""JSON documents: an array of rows, or rows at the path that `--records` names."""

import re
from collections.abc import Iterator
from typing import Any

import msgspec
from msgspec import Raw

from pipeline.errors import InputError
from pipeline.files.reading.batches import Row, batched
from pipeline.files.reading.streams import InputFile
from pipeline.intake.comments import Batch, without_lone_surrogates
from pipeline.intake.fields import starts_of
from pipeline.intake.json_parts import UNDECODABLE, members_of
from pipeline.intake.rejects import Reject

_items = msgspec.json.Decoder(list[Raw]).decode
_ASSIGNMENT = re.compile(rb"\s*window\.YTD\.[\w.]+\s*=")  # how the files of a Twitter archive start


def document(stream: InputFile, encoding: str, records: str | None) -> Iterator[Batch]:
    data = stream.whole("make JSON Lines of it, as `jq -c '.[]'` does", encoding)
    if found := _ASSIGNMENT.match(data):
        data[: found.end()] = b" " * found.end()
    if b"\\ud" in data or b"\\uD" in data:  # or half an emoji in one row would spoil the whole document
        data = bytearray(without_lone_surrogates(bytes(data)))
    keys = [key for key in (records or "").replace("[]", "").split(".") if key]
    try:
        tops = msgspec.json.Decoder(Raw).decode_lines(data)
        if not any(row is not None for top in tops for row in _walk(top, keys)) and keys:
            if any(row is None for top in tops for row in _walk(top, keys)):
                paths = lists_in(msgspec.json.decode(tops[0]))
                remedy = f": try {' or '.join(f'--records {path}' for path in paths[:5])}" if paths else ""
                raise InputError(f"{stream.name} has nothing at --records {records}{remedy}")
            return
        rows = enumerate((row for top in tops for row in _walk(top, keys)), 1)
        yield from batched((_row(number, row, records) for number, row in rows), stream.origin)
    except UNDECODABLE as error:
        byte = re.search(r"\(byte (\d+)\)", str(error))
        place = f", line {data.count(0x0A, 0, int(byte[1])) + 1}" if byte else ""
        raise InputError(f"{stream.name}{place}: not valid JSON, or cut off: {error}") from None


def _row(number: int, row: Raw | None, records: str | None) -> Row:
    if row is None:
        return number, Reject("MissingText", f"it has nothing at --records {records}")
    return number, msgspec.json.format(row, indent=-1)


def _walk(value: Raw, keys: list[str]) -> Iterator[Raw | None]:
    """The values at a path. Every array on the way is flattened, and an item that lacks the path gives None."""
    start = memoryview(value)[0]
    if start == ord("["):
        for item in _items(value):
            yield from _walk(item, keys)
    elif not keys:
        yield value
    else:
        members = members_of(value) if start == ord("{") else {}
        for count, key in enumerate(starts_of(".".join(keys)), 1):
            if key in members:
                yield from _walk(members[key], keys[count:])
                return
        yield None


def lists_in(value: Any, path: str = "") -> list[str]:
    """The paths to arrays of objects."""
    if isinstance(value, dict):
        return [found for key, inner in value.items() for found in lists_in(inner, f"{path}.{key}".lstrip("."))]
    if isinstance(value, list) and value and isinstance(value[0], dict):
        return [f"{path}[]"] if path else lists_in(value[0])
    return []
