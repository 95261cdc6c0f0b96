"""Tells a file's format from its start and its name, and chooses the reader."""

import codecs
import json
import math
import re
from collections.abc import Iterator
from typing import NamedTuple

import msgspec

from pipeline.errors import InputError, SettingsError
from pipeline.files.reading import columns
from pipeline.files.reading.chats import chat_rows, is_chat
from pipeline.files.reading.delimited import CsvTable, find_dialect
from pipeline.files.reading.documents import document
from pipeline.files.reading.lines import json_lines, plain_lines
from pipeline.files.reading.streams import BLOCK, InputFile
from pipeline.intake.comments import Batch
from pipeline.settings import Settings

_BY_NAME = {".csv": "csv", ".tsv": "csv", ".jsonl": "jsonl", ".ndjson": "jsonl", ".json": "json"}
_JSON = re.compile(r'\s*(\{\s*("|\}|\Z)|\[\s*(\{|\]\s*\Z|\Z)|window\.YTD\.)')
_ENCODINGS = ["utf_8", "utf_16", "utf_32", "cp1252", "cp1251", "cp932"]


class OpenFormat(NamedTuple):
    batches: Iterator[Batch]
    is_table: bool  # every row has every column
    notes: tuple[str, ...] = ()


def open_format(stream: InputFile, settings: Settings) -> OpenFormat:
    if stream.head.startswith(b"PAR1") and b"\x15" in stream.head[4:8]:
        from pipeline.files.reading.parquet import parquet

        return OpenFormat(parquet(stream), True)
    if stream.head.startswith((b"PK\x03\x04", b"\xd0\xcf\x11\xe0")):
        from pipeline.files.reading.sheets import workbook

        return OpenFormat(workbook(stream, settings), True)
    encoding = settings.encoding or json.detect_encoding(stream.head)
    try:
        head = stream.head.decode(encoding, "replace").lstrip("\ufeff")
    except LookupError:
        raise SettingsError(f"--encoding cannot be {encoding!r}: try utf-8, utf-16 or cp1252") from None
    kind = settings.input_format or _BY_NAME.get(stream.suffix)
    if not settings.input_format and kind != "csv" and (settings.source or "whatsapp") == "whatsapp" and is_chat(head):
        return OpenFormat(chat_rows(stream, encoding), True)
    if kind in ("json", "jsonl") or (not kind and (_JSON.match(head) or not head.strip())):
        if (
            settings.records
            or settings.input_format == "json"
            or (not settings.input_format and _is_document(head, kind))
        ):
            return OpenFormat(document(stream, encoding, settings.records), False)
        return OpenFormat(json_lines(stream, encoding), False)
    if settings.records:
        raise SettingsError(f"--records applies to JSON and spreadsheets, and {stream.name} is neither")
    return _text_reader(stream, settings, kind)


def is_export_text(stream: InputFile) -> bool:
    """Whether a file that is neither a table nor JSON by its name is a chat, or part of X's archive."""
    head = stream.head.decode(json.detect_encoding(stream.head), "replace").lstrip("\ufeff")
    return head.lstrip().startswith("window.YTD.") or is_chat(head)


def _is_document(head: str, named: str | None) -> bool:
    first, _, rest = head.lstrip().partition("\n")
    if named == "jsonl":
        return first.strip() in ("{", "[") or (first.startswith("[{") and not rest.lstrip().startswith("{"))
    if not first or not first.startswith("{"):
        return bool(first)
    if not rest.strip():
        return len(first) > BLOCK // 8
    return not _is_json(first) and (first.rstrip()[-1] in "{[," or not _is_json(rest.lstrip().partition("\n")[0]))


def _is_json(line: str) -> bool:
    try:
        msgspec.json.decode(line, type=msgspec.Raw)
    except (msgspec.DecodeError, RecursionError):
        return False
    return True


def _text_reader(stream: InputFile, settings: Settings, kind: str | None) -> OpenFormat:
    chosen = columns.given(settings.field)
    if kind == "csv" or "text" in chosen:
        stream.widen_head()
    encoding = codecs.lookup(settings.encoding or _encoding_of(stream)).name
    guessed = not settings.encoding and not encoding.startswith("utf")
    notes = (f"Reading {stream.name} as {encoding}; if that is wrong, add --encoding.",) * guessed
    head = stream.head.decode(encoding, "replace").lstrip("\ufeff")
    if head.count("\0", 0, 4096) > 2 and not settings.input_format:
        raise InputError(f"{stream.name} is not CSV, JSON, a spreadsheet, Parquet or text: if it is, add --encoding")
    layout = None if kind == "lines" else find_dialect(head, chosen, stream.suffix, settings.no_header)
    if layout and layout.header.row < 0:
        notes += (f"Reading {stream.name} as a table without a header.",)
    if layout and (
        kind
        or "text" in chosen
        or settings.no_header
        or (layout.header.has_text and (layout.header.named > 1 or not layout.header.row))
    ):
        return OpenFormat(CsvTable(stream, encoding, layout).batches(), True, notes)
    if not kind and stream.suffix != ".txt":
        notes += (f"Reading each line of {stream.name} as a comment; if it is a table, add --field text=COLUMN.",)
    return OpenFormat(plain_lines(stream, encoding), True, notes)


def _encoding_of(stream: InputFile) -> str:
    from charset_normalizer import from_bytes

    sample = stream.head
    if len(sample) >= BLOCK or stream.live:  # do not cut a character in two
        sample = sample[: next((end for end in range(len(sample) & ~1, 0, -2) if sample[end - 1] < 0x30), None)]
    matches = from_bytes(sample, cp_isolation=_ENCODINGS, threshold=math.inf, preemptive_behaviour=False)
    # Prefer UTF-8: other text is rarely valid UTF-8 by chance.
    match = min(matches, key=lambda match: match.encoding != "utf_8", default=None)
    if match is None:
        raise InputError(f"{stream.name} is not text in a usual encoding: name its encoding with --encoding")
    return match.encoding
