"""Draws the summary as lines that fit a terminal. All text from comments goes through `fit`, which escapes it."""

from collections.abc import Sequence

import msgspec
from rich.text import Text

from pipeline.alerts import wording
from pipeline.demo.summary import MAX_LINES, MOOD_LENGTH, LiveSummary, ShownResult
from pipeline.messages import Alert, Label
from pipeline.reports.console import COLOURS, comment_text, fit

_WIDE = 100  # columns from which verdicts are spelled out, with their scores
_MARKS = {"positive": "+", "negative": "-"}  # the mood can be read without colour
_ALARM = "bold white on red"


def frame(summary: LiveSummary, status: str, width: int, height: int) -> list[Text]:
    """At most `height` lines of at most `width` cells."""
    gap = [Text()] * (height >= 26)
    top = [_totals(summary), *gap]
    contexts = summary.busiest(min(8, max(2, height // 4)))
    if contexts:
        top += [
            _heading(_name("thread", width), "mood, by raw verdicts"),
            *(_mood(summary, c, width) for c in contexts),
        ]
        top += gap
    if summary.alerted:
        top += [*_alert(next(reversed(summary.alerted.values())), width), *gap]
    room = max(2, height - len(top) - 2 * len(gap) - 3)
    turned = min(len(summary.turned), 4, room // 2)
    lines = [
        *top,
        *_verdicts("turned by the context", list(summary.turned), turned, width),
        *gap * bool(turned),
        *_verdicts("latest comments", list(summary.latest), min(MAX_LINES, room - turned), width),
        *gap,
    ]
    lines = [*lines[: max(0, height - 1)], Text(fit(status, max(1, width - 3)), "dim")]  # room for an echoed ^C
    for line in lines:
        line.rstrip()
        line.truncate(width, overflow="ellipsis")
    return lines


def alert_line(alert: Alert) -> str:
    return f"Alert ({alert.kind}): {wording.sentence(alert)}"


def _evidence(alert: Alert) -> str:
    """Shorter than the webhook's."""
    if alert.surge:
        return f"{alert.surge.negatives:,} in {alert.surge.minutes} min, usually {alert.surge.usual:,.0f}"
    before = "other new ones" if alert.kind == "born_sour" else "was"
    return f"{alert.share:.0%} of {alert.comments:,} negative, {before} {alert.baseline:.0%}"


def _totals(summary: LiveSummary) -> Text:
    return Text.assemble(
        (f"{summary.rate():,.0f}/s", "bold cyan"),
        f"  {summary.comments:,} comment{'s' * (summary.comments != 1)}  {summary.turns:,} turned  ",
        (f"{summary.alerts:,} alert{'s' * (summary.alerts != 1)}", "bold red" if summary.alerts else ""),
    )


def _heading(*cells: str) -> Text:
    return Text("  ".join(cells), "bold")


def _name(context: str | None, width: int) -> str:
    return fit((context or "-").removeprefix("thread:"), 18 if width >= _WIDE else 11)


def _mood(summary: LiveSummary, context: str, width: int) -> Text:
    name = _name(context, width)
    length = max(4, min(MOOD_LENGTH, width - 28))
    mood = list(summary.moods[context])
    opinions = [label for label in mood if label in _MARKS]
    share = f"{opinions.count('negative') / len(opinions):4.0%} neg" if opinions else ""
    marks = [(_MARKS.get(label, "·"), f"black on {COLOURS[label]}" if label in _MARKS else "dim") for label in mood]
    padding = " " * (length - len(mood) + 1)
    return Text.assemble(
        name, "  ", *marks[-length:], padding or " ", share, (" ALERT" * (context in summary.alerted), "bold red")
    )


def _alert(alert: Alert, width: int) -> list[Text]:
    name = fit(alert.context.removeprefix("thread:"), max(8, min(40, width - 24))).rstrip()
    title = Text.assemble((" ALERT ", _ALARM), (f" {name} {wording.headline(alert)}", "bold red"))
    quotes = [Text(fit(f"  “{' '.join(example.snippet.split())}”", width), "italic") for example in alert.examples[-1:]]
    about = [Text(fit(f"  about: {', '.join(alert.about)}", width))] if alert.about else []
    quotes, whole = about + quotes, Text.assemble(title, f": {_evidence(alert)}")
    return [whole, *quotes] if whole.cell_len <= width else [title, Text(f"  {_evidence(alert)}"), *quotes]


def _verdicts(title: str, verdicts: Sequence[ShownResult], count: int, width: int) -> list[Text]:
    if not count or not verdicts:
        return []
    threads = width >= 70
    labels = "raw             corrected    " if width >= _WIDE else "raw   now"
    lines = [_heading(labels, *[_name("thread", width)] * threads, title)]
    for verdict in verdicts[-count:]:
        line = Text.assemble(
            _label(verdict.raw_label, verdict.raw_negative, width),
            (" → " if verdict.label != verdict.raw_label else "   ", "bold yellow"),
            _label(verdict.label, verdict.negative, width),
            (f"  {_name(verdict.context, width)}" * threads, "dim"),
            "  ",
        )
        lines.append(line.append(fit(_said(verdict), max(1, width - line.cell_len))))
    return lines


def _label(label: Label, negative: float, width: int) -> tuple[str, str]:
    return f"{label:8} {negative:.2f}" if width >= _WIDE else label[:3], COLOURS.get(label, "dim")


def _said(verdict: ShownResult) -> str:
    try:
        return comment_text({"comment": msgspec.json.decode(verdict.comment, type=dict)})
    except (ValueError, RecursionError):  # carried fields may hold what Python cannot, such as 1e999
        return bytes(verdict.comment).decode(errors="backslashreplace")
