"""The Python API: comments in, results out."""

import time
from typing import Any

import msgspec

from pipeline.context.routing import Routed
from pipeline.garbage import uncollected
from pipeline.given import Given, batch_of, places_of, records_of, refuse_rejects, settings_of
from pipeline.messages import Alert, Result
from pipeline.results import render
from pipeline.stages import STEP, Corrector, Scorer

_decode_results = msgspec.json.Decoder(Result).decode_lines


class Analyzer:
    """Scores comments as the stream does, and keeps their contexts from call to call. Use it from one thread at a time.

    Its arguments are the settings of `moodvane score`, such as `rule="paper"` or `keyword=["battery=akku"]`.

    >>> Analyzer().analyze([{"text": "I love it", "thread": "launch"}])[0].label
    'positive'
    """

    def __init__(self, **settings: Any) -> None:
        self.settings = settings_of(settings)
        # A result can carry the caller's own dict, which spares writing and parsing it again.
        self._whole = self.settings.carry == "all"
        self._scorer = Scorer(msgspec.structs.replace(self.settings, carry="none") if self._whole else self.settings)
        self._corrector = Corrector(self.settings)
        self._seen = 0
        self.alerts: list[Alert] = []  # those that the last call raised

    def analyze(self, comments: Given) -> list[Result]:
        """A result for each string, dict or row of a data frame that `where` keeps, taken in the order given.

        A bad comment raises InputError, and then none of the call's comments has entered a context.
        """
        records = records_of(comments, self._scorer.intake.fields.sources["text"])
        parts = [self._score(records, start) for start in range(0, len(records), STEP)]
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

    def _score(self, records: list[Any], start: int) -> tuple[Routed, list[Any]]:
        part = records[start : start + STEP]
        numbers, times = places_of(len(part), self._seen + start)
        read = self._scorer.intake.read_dicts(part, numbers, times) if self._whole else None
        routed, dropped = self._scorer.score_read(
            *read or self._scorer.intake.read(batch_of(part, start, self._seen)), times
        )
        if not dropped:
            return routed, part
        refuse_rejects(dropped, start)
        return routed, [comment for row, comment in enumerate(part) if row not in dropped]
