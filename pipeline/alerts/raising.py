"""Signals -> alerts, at most one for each outbreak.

An outbreak is a stretch of event time. A signal whose comments overlap one that was alerted on, or follow it within the
cool-down, only extends it. That holds for every kind of alert, and in whatever order the comments arrive.
"""

import re
from collections import Counter, namedtuple
from collections.abc import Callable
from typing import Any

from pipeline.alerts.notes import KeptComment, Note, Notes
from pipeline.alerts.signals import BORN_SOUR, CALM, SIGNAL, SOURING, STILL_SOUR, SURGE
from pipeline.context.events import StructArray
from pipeline.intake.times import NO_TIME
from pipeline.messages import Alert, AlertKind, Example, Surge
from pipeline.phrases.candidates import shared_phrases

Parts = Callable[[int, str], bytes]  # as `Scored.part`
Raised = list[tuple[int, Alert]]  # each with the entry that set it off

_Signal = namedtuple("_Signal", SIGNAL.names or ())  # type: ignore[misc]
_KINDS: dict[int, AlertKind] = {SOURING: "souring", BORN_SOUR: "born_sour", SURGE: "surge"}
_KEPT, _SHOWN, _PHRASES, _OUTBREAKS = 12, 3, 3, 16
_MINUTE_MS = 60_000
_LINK = re.compile(r"https?://[^\s<>\"|\x00-\x1f\x7f-\x9f]+", re.IGNORECASE)


def raise_alerts(
    signals: StructArray, events: StructArray, parts: Parts, notes: Notes, cooldown_minutes: int
) -> Raised:
    raised = []
    signal: Any
    for signal in map(_Signal._make, signals.tolist()):
        note = notes.edit(signal.high, signal.low, signal.row)
        if signal.kind == CALM:
            note.examples = []
            notes.discard_if_empty(signal.high, signal.low)
            continue
        own_context, _, time_ms, *_ = events[signal.entry].tolist()
        name, snippet, url = (parts(signal.entry, part).decode(errors="replace") for part in ("id", "snippet", "url"))
        link, time_ms = url if _LINK.fullmatch(url) else None, None if time_ms == NO_TIME else time_ms
        kept = KeptComment(name, snippet, link, time_ms, own_context * signal.regular)
        note.examples = [*note.examples[1 - _KEPT :], kept]
        if signal.kind == STILL_SOUR:
            _extend_latest(note)
        elif signal.kind in _KINDS:
            examples = _examples_for(signal, note)
            if _is_new(signal, note, examples, cooldown_minutes * _MINUTE_MS) and not _has_one_cause(signal, examples):
                raised.append(
                    (signal.entry, _alert(signal, parts(signal.entry, "context").decode(errors="replace"), examples))
                )
    return raised


def _examples_for(signal: Any, note: Note) -> list[KeptComment]:
    """The kept comments that belong to the evidence: those of its window of time, or of its run."""
    if not signal.minutes:
        return note.examples[-max(1, signal.negatives) :]
    now, reach = note.examples[-1].time_ms or 0, signal.minutes * _MINUTE_MS
    return [kept for kept in note.examples if kept.time_ms is not None and abs(kept.time_ms - now) <= reach]


def _times(examples: list[KeptComment]) -> list[int]:
    """Their times in order, less the two extremes if there are enough: one comment's time may be wrong."""
    times = sorted(kept.time_ms for kept in examples if kept.time_ms is not None)
    return times[1:-1] if len(times) > 2 else times


def _extend_latest(note: Note) -> None:
    if note.outbreaks and (times := _times(note.examples[-5:])):
        start, end = note.outbreaks[-1]
        note.outbreaks[-1] = min(start, times[0]), max(end, times[-1])


def _is_new(signal: Any, note: Note, examples: list[KeptComment], cooldown_ms: int) -> bool:
    """Record the signal's outbreak, merged with those that it touches. Returns whether it touches none."""
    if not (times := _times(examples)):
        return True
    start, end = times[0], times[-1]
    if signal.minutes:
        end = examples[-1].time_ms or 0
        start = end - signal.span_minutes * _MINUTE_MS
    known = note.outbreaks or [(signal.alert_minute * _MINUTE_MS,) * 2] * bool(signal.alert_minute)
    touched = [(first, last) for first, last in known if start <= last + cooldown_ms and first <= end + cooldown_ms]
    merged = min([start, *(first for first, _ in touched)]), max([end, *(last for _, last in touched)])
    note.outbreaks = [*(other for other in known if other not in touched), merged][-_OUTBREAKS:]
    return not touched


def _has_one_cause(signal: Any, examples: list[KeptComment]) -> bool:
    """Whether a surge of the stream comes from one of its usual contexts, which raises an alert of its own."""
    counts = Counter(kept.context for kept in examples if kept.context)
    return bool(counts) and max(counts.values()) >= 0.75 * len(examples) * (1 - signal.usual / signal.negatives)


def _alert(signal: Any, context: str, examples: list[KeptComment]) -> Alert:
    return Alert(
        1,
        context,
        examples[-1].time_ms,
        baseline=round(signal.baseline, 4),
        share=round(signal.negatives / signal.comments, 4),
        comments=signal.comments,
        examples=[Example(kept.id, kept.snippet, kept.url) for kept in examples[-_SHOWN:] if kept.id],
        kind=_KINDS[signal.kind],
        baseline_of="new_contexts" if signal.kind == BORN_SOUR else "context",
        baseline_comments=round(signal.baseline_size),
        surge=Surge(signal.negatives, signal.minutes, round(signal.usual, 1), signal.days)
        if signal.kind == SURGE
        else None,
        about=shared_phrases([kept.snippet for kept in examples], _PHRASES),
    )
