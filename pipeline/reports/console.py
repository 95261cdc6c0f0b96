"""Messages on standard output: JSON Lines in a pipe, a table on a terminal."""

import shutil
import sys
from collections.abc import Callable, Iterable
from typing import Any

import click
import msgspec

from pipeline.alerts import wording
from pipeline.messages import Alert
from pipeline.system.terminal import printable

COLOURS = {"positive": "green", "negative": "red", "mixed": "yellow"}
_SIGNS = {"positive": "+", "negative": "-", "neutral": "="}
Column = tuple[str, int, Callable[[Any], object]]  # a heading, a width (0 is the rest of the line), and the cell


def comment_text(result: Any) -> str:
    """A result's text on one line; or, if it has no field `text`, the carried fields as JSON."""
    text = result["comment"].get("text")
    return " ".join(text.split()) if isinstance(text, str) else msgspec.json.encode(result["comment"]).decode()


def mentions_in(message: Any) -> str:
    """Each mention of an aspect, behind a sign for praise, blame or neither."""
    return "  ".join(_SIGNS[mention["label"]] + mention["aspect"] for mention in message["aspects"])


TABLES: dict[str, list[Column]] = {
    "sentiment": [
        ("raw", 13, lambda r: f"{r['raw_label']:8} {r['raw_negative']:.2f}"),
        ("corrected", 20, lambda r: f"{r['label']:8} {r['negative']:.2f}{' turned' * (r['label'] != r['raw_label'])}"),
        ("context", 18, lambda r: r["context"] or "-"),
        ("comment", 0, comment_text),
    ],
    "alerts": [
        ("context", 24, lambda alert: alert["context"]),
        ("kind", 9, lambda alert: alert.get("kind", "souring")),
        ("about", 24, lambda alert: ", ".join(alert.get("about", ()))),
        ("evidence", 0, lambda alert: wording.evidence(msgspec.convert(alert, Alert))),
    ],
    "aspects": [
        ("id", 24, lambda message: message["id"]),
        ("opinion", 8, lambda message: message["label"]),
        ("aspects (+ praised, - blamed, = neither)", 0, mentions_in),
    ],
    "dead-letters": [
        ("place", 12, lambda letter: f"{letter['partition']}:{letter['offset']}"),
        ("reason", 13, lambda letter: letter["reason"]),
        ("message", 0, lambda letter: f"{letter['message']}  {letter['value'] or ''}"),
    ],
}


def fit(text: str, width: int) -> str:
    """The text with control characters escaped, padded or cut to exactly `width` terminal cells."""
    from rich.cells import cell_len, set_cell_size

    text = printable(text[: 4 * width + 1])
    return set_cell_size(text, width) if cell_len(text) <= width else set_cell_size(text, width - 1) + "…"


class Display:
    """Shows the messages of one topic, up to `count` of them."""

    def __init__(self, name: str, count: int | None = None) -> None:
        self._name, self.count, self.shown = name, count, 0
        self._terminal, self._headed = sys.stdout.isatty(), False

    def messages(self, lines: list[bytes]) -> bool:
        """Show some messages, and return whether more are wanted."""
        lines = lines[: self.count and self.count - self.shown]
        self.lines(b"\n".join([*lines, b""]))
        self.shown += len(lines)
        return self.shown != self.count

    def lines(self, data: bytes | memoryview) -> None:
        if not self._terminal:
            sys.stdout.buffer.write(data)
            sys.stdout.buffer.flush()
            return
        columns = TABLES.get(self._name, [])
        if columns and not self._headed:
            self._headed = True
            click.secho(self._row(columns, (heading for heading, _, _ in columns)), bold=True)
        for line in bytes(data).splitlines():
            try:
                message = msgspec.json.decode(line)
                row = self._row(columns, (cell(message) for _, _, cell in columns))
            except (ValueError, LookupError, TypeError, AttributeError):  # another program wrote it
                row = ""
            click.echo(row or printable(line.decode(errors="backslashreplace")))

    @staticmethod
    def _row(columns: list[Column], cells: Iterable[object]) -> str:
        rest = max(20, shutil.get_terminal_size().columns - sum(width + 2 for _, width, _ in columns))
        texts = [(fit(str(cell), width or rest), width) for (_, width, _), cell in zip(columns, cells, strict=True)]
        return "  ".join(
            click.style(text, fg=COLOURS.get(text.partition(" ")[0])) if width else text.rstrip()
            for text, width in texts
        )


def print_json(messages: Iterable[object]) -> None:
    click.echo(msgspec.json.Encoder().encode_lines(list(messages)), nl=False)


def print_table(headings: list[str], rows: Iterable[Iterable[object]]) -> None:
    """A small table. Its cells are never taken for markup or escape codes."""
    from rich import box, console, table, text

    shown = table.Table(
        *(table.Column(text.Text(printable(name)), overflow="fold") for name in headings), box=box.SIMPLE_HEAD
    )
    for row in rows:
        shown.add_row(*(text.Text(printable(str(cell))) for cell in row))
    console.Console().print(shown)
