"""What the live view knows: a bounded summary of the results and alerts so far."""

import time
from collections import deque
from collections.abc import Callable, Iterable
from typing import TypeVar

import msgspec

from pipeline.messages import Alert, Label

T = TypeVar("T")
MOOD_LENGTH = 30  # a mood is a context's latest raw verdicts
MAX_CONTEXTS = 200
MAX_LINES = 12
_RATE_SECONDS = 3.0
_LOOKED_AT = 500  # only this many results of a batch update the moods: earlier ones would scroll away unseen


class ShownResult(msgspec.Struct, gc=False):
    """The part of a result that is shown. Its comment is decoded only if it reaches the screen."""

    label: Label
    negative: float
    raw_label: Label
    raw_negative: float
    context: str | None
    comment: msgspec.Raw


def decoded(values: Iterable[bytes | None], kind: type[T]) -> list[T]:
    """Decode messages of one type, skipping any that another program wrote to the topic."""
    decode, messages = msgspec.json.Decoder(kind).decode, []
    for value in values:
        try:
            messages.append(decode(value or b""))
        except ValueError:
            continue
    return messages


class LiveSummary:
    def __init__(self, clock: Callable[[], float] = time.monotonic) -> None:
        self.comments = self.turns = self.alerts = 0
        self.latest: deque[ShownResult] = deque(maxlen=MAX_LINES)
        self.turned: deque[ShownResult] = deque(maxlen=MAX_LINES)
        self.moods: dict[str, deque[Label]] = {}  # the most recently active is last
        self.alerted: dict[str, Alert] = {}  # likewise
        self._clock, self._start = clock, clock()
        self._arrivals: deque[tuple[float, int]] = deque()

    def add_results(self, verdicts: list[ShownResult]) -> None:
        turned = [verdict for verdict in verdicts if verdict.label != verdict.raw_label]
        self.comments += len(verdicts)
        self.turns += len(turned)
        self.latest.extend(verdicts[-MAX_LINES:])
        self.turned.extend(turned[-MAX_LINES:])
        self._arrivals.append((self._clock(), len(verdicts)))
        for verdict in verdicts[-_LOOKED_AT:]:
            if verdict.context:
                mood = self.moods.get(verdict.context) or deque(maxlen=MOOD_LENGTH)
                mood.append(verdict.raw_label)
                _put_last(self.moods, verdict.context, mood)

    def add_alerts(self, alerts: list[Alert]) -> None:
        self.alerts += len(alerts)
        for alert in alerts:
            _put_last(self.alerted, alert.context, alert)

    def rate(self) -> float:
        """Comments a second, over the last few seconds."""
        now = self._clock()
        while self._arrivals and self._arrivals[0][0] < now - _RATE_SECONDS:
            self._arrivals.popleft()
        return sum(count for _, count in self._arrivals) / min(_RATE_SECONDS, max(now - self._start, 0.1))

    def busiest(self, count: int) -> list[str]:
        """The recent contexts with the most verdicts, sorted by name so that rows do not jump around."""
        return sorted(sorted(self.moods, key=lambda name: len(self.moods[name]))[-count:])


def _put_last(table: dict[str, T], key: str, value: T) -> None:
    table.pop(key, None)
    table[key] = value
    if len(table) > MAX_CONTEXTS:
        del table[next(iter(table))]
