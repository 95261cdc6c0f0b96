"""WhatsApp's text files, in which a message starts with its time and may run over lines."""

import re
from collections.abc import Iterator

import msgspec

from pipeline.files.reading.batches import NOT_TEXT, Row, Skipped, batched
from pipeline.files.reading.streams import InputFile
from pipeline.intake.comments import Batch

_HALF_DAY = r"[ap]\.?\s?m\.?|[上下]午|午[前後]|오[전후]|vorm\.|nachm\."
_AFTERNOON = ("p", "下", "午後", "오후", "nachm")
# `3/25/26, 9:00 PM - Name: text` on Android, and `[25/03/2026, 21:10:07] Name: text` on iPhones.
_START = re.compile(
    rf"""[\ufeff\u200e]?(?P<bracket>\[)?(?P<date>\d{{1,4}}[./-]\ ?\d\d?[./-]\ ?\d{{1,4}})\.?,?\s+(?:(?P<before>{_HALF_DAY})\s?)?
    (?P<hour>\d\d?)[:.](?P<minute>\d\d)(?:[:.](?P<second>\d\d))?(?:\s?(?P<after>{_HALF_DAY}))?
    (?(bracket)\]|\s[-–])\ (?:(?P<author>[^:"“]{{1,100}}):(?:\ |$))?""",
    re.VERBOSE | re.IGNORECASE,
)


def is_chat(head: str) -> bool:
    """Whether someone writes in it, and a message starts on its first line or on most."""
    starts = [_START.match(line) for line in head[:20_000].splitlines() if line.strip()]
    return any(start and start["author"] for start in starts) and bool(
        starts[0] or 2 * starts.count(None) < len(starts)
    )


def chat_rows(stream: InputFile, encoding: str) -> Iterator[Batch]:
    """A message's number is that of its first line. A system's line has no author."""
    return batched(_messages(stream, encoding), stream.origin)


def _messages(stream: InputFile, encoding: str) -> Iterator[Row]:
    start, first, lines = None, 1, list[str]()
    all_lines = (
        line.decode(errors="surrogateescape") for block in stream.lines(encoding) for line in block.splitlines()
    )
    for number, line in enumerate(all_lines, 1):
        if found := _START.match(line):
            yield from _message(first, start, lines)
            start, first, lines = found, number, []
        lines.append(line[found.end() :] if found else line)
    yield from _message(first, start, lines)


def _message(number: int, start: re.Match[str] | None, lines: list[str]) -> Iterator[Row]:
    if start is None:
        yield from [(number, Skipped(b"{}"))] * any(map(str.strip, lines))  # a title above the chat
        return
    hour = int(start["hour"])
    if half := start["before"] or start["after"]:
        hour = hour % 12 + 12 * half.lower().startswith(_AFTERNOON)
    date = start["date"].replace(" ", "")
    row = {"app": "WhatsApp", "timestamp": f"{date} {hour:02}:{start['minute']}:{start['second'] or '00'}"}
    try:
        yield number, msgspec.json.encode(row | {"author": start["author"], "text": "\n".join(lines)})
    except UnicodeEncodeError:
        yield number, NOT_TEXT
