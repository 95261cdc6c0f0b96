"""Signals -> alerts. The examples of an alert that may be coming are kept with the table, so a restart changes none."""

from collections.abc import Callable

import msgspec

from pipeline.alerts.cusum import ALERT, CALM, FIRST_EXAMPLE
from pipeline.context.events import StructArray
from pipeline.context.notes import Notes
from pipeline.intake.times import NO_TIME
from pipeline.messages import Alert, Example

Parts = Callable[[int, str], bytes]  # as `Scored.part`
Raised = list[tuple[int, Alert]]  # each with the entry that set it off

_decode = msgspec.json.Decoder(list[Example]).decode


def raise_alerts(signals: StructArray, events: StructArray, parts: Parts, notes: Notes) -> Raised:
    raised = []
    for entry, row, kind, baseline, comments, negatives in signals.tolist():
        high, low, time_ms, *_ = events[entry].tolist()
        held = notes.take(high, low)
        if kind == CALM:
            continue
        examples = _decode(held) if held and kind != FIRST_EXAMPLE else []
        examples.append(Example(parts(entry, "id").decode(), parts(entry, "snippet").decode()))
        if kind == ALERT:
            context, shares = parts(entry, "context").decode(), (round(baseline, 4), round(negatives / comments, 4))
            raised.append(
                (entry, Alert(1, context, None if time_ms == NO_TIME else time_ms, *shares, comments, examples))
            )
        else:
            notes.put(high, low, row, msgspec.json.encode(examples[-2:]))
    return raised
