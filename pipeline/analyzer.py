"""The Python API: comments in, results out."""

import os
import time
from collections.abc import Iterable
from typing import Any

import msgspec
import numpy as np

from pipeline.context.routing import Routed
from pipeline.errors import InputError
from pipeline.garbage import uncollected
from pipeline.intake.comments import Batch
from pipeline.intake.times import NO_TIME
from pipeline.messages import Alert, Result
from pipeline.results import render
from pipeline.settings import settings_from
from pipeline.spans import Spans
from pipeline.stages import Corrector, Scorer

_STEP = 1024  # comments whose objects fit the processor's cache
_NO_TIMES = np.full(_STEP, NO_TIME)
_encode = msgspec.json.Encoder().encode
_decode_results = msgspec.json.Decoder(Result).decode_lines


class Analyzer:
    """Scores comments as the stream does, and keeps their contexts from call to call. Use it from one thread at a time.

    Its arguments are the settings of `moodvane score`, such as `rule="paper"` or `keyword=["battery=akku"]`.

    >>> Analyzer().analyze([{"text": "I love it", "thread": "launch"}])[0].label
    'positive'
    """

    def __init__(self, **settings: Any) -> None:
        if isinstance(settings.get("model"), os.PathLike):
            settings["model"] = os.fspath(settings["model"])
        self.settings = settings_from(settings)
        # A result can carry the caller's own dict, which spares writing and parsing it again.
        self._whole = self.settings.carry == "all"
        self._scorer = Scorer(msgspec.structs.replace(self.settings, carry="none") if self._whole else self.settings)
        self._corrector = Corrector(self.settings)
        self._seen = 0
        self.alerts: list[Alert] = []  # those that the last call raised

    def analyze(self, comments: Iterable[dict[str, Any]]) -> list[Result]:
        """A result for each comment that `where` keeps, taken in the order given.

        A bad comment raises InputError, and then none of the call's comments has entered a context.
        """
        records = list(comments)
        parts = [self._score(records, start) for start in range(0, len(records), _STEP)]
        self._seen, self.alerts = self._seen + len(records), []
        results: list[Result] = []
        with uncollected():
            for routed, kept in parts:
                scored = routed.scored
                verdicts, alerts = self._corrector.correct(scored.events, routed.partitions, time.time(), scored.part)
                self.alerts += alerts
                part = _decode_results(render(scored, verdicts).values.data.data)
                for result, comment in zip(part, kept if self._whole else (), strict=False):
                    result.comment = comment
                results += part
        return results

    def _score(self, records: list[dict[str, Any]], start: int) -> tuple[Routed, list[dict[str, Any]]]:
        part, first = records[start : start + _STEP], self._seen + start + 1
        values = Spans.of(list(map(_encode, part)))
        routed, dropped = self._scorer.score(
            Batch(values, "", np.arange(first, first + len(part)), _NO_TIMES[: len(part)])
        )
        for row, reject in sorted(dropped.items()):
            if reject:
                raise InputError(f"the comment at index {start + row}: {reject.message}")
        return routed, [comment for row, comment in enumerate(part) if row not in dropped] if dropped else part
