"""The Python API: comments in, results out."""

import threading
import time
from collections.abc import Mapping
from typing import Any

import msgspec

from pipeline.context.routing import Routed
from pipeline.job.explanation import Explanation, explain
from pipeline.job.inputs import Inputs, json_batch, raise_first_reject, records_of, settings_of
from pipeline.job.results import encode_results
from pipeline.job.stages import STEP, Corrector, Scorer
from pipeline.messages import Alert, Result
from pipeline.system.gc_pause import gc_paused

_decode_results = msgspec.json.Decoder(Result).decode_lines


class Analyzer:
    """Scores comments as the stream does, and keeps their contexts from call to call.

    Its arguments are the settings of `moodvane score`, such as `rule="paper"` or `keyword=["battery=akku"]`.
    It may be shared between threads: their calls run one after the other.

    >>> Analyzer().analyze([{"text": "I love it", "thread": "launch"}])[0].label
    'positive'
    """

    def __init__(self, **settings: Any) -> None:
        self.settings = settings_of(settings)
        # Where all is carried, a result gets the caller's own dict, which saves encoding and decoding it.
        self._carries_all = self.settings == self.settings.carrying_all()
        self._scorer = Scorer(self.settings, documents=not self._carries_all)
        self._corrector = Corrector(self.settings)
        self._seen = 0
        self._lock, self._last_call = threading.Lock(), threading.local()

    @property
    def alerts(self) -> list[Alert]:
        """Those that this thread's last call of `analyze` raised."""
        return getattr(self._last_call, "alerts", [])

    def analyze(self, comments: Inputs) -> list[Result]:
        """A result for each string, dict or row of a data frame that `where` keeps, taken in the order given.

        A bad comment raises InputError, and then none of the call's comments has entered a context.
        """
        records = records_of(comments, self._scorer.intake.fields.sources["text"])
        with self._lock:
            results, self._last_call.alerts = self._analyze(records)
        return results

    def explain(self, comment: str | Result | Mapping[str, Any], words: int = 10) -> Explanation:
        """Which words moved a text's scores, and how far. Given a result, also what its context added.

        It changes no context. Raises InputError if a result carries no text.
        """
        return explain(self._scorer.model, self.settings, comment, words)

    def _analyze(self, records: list[Any]) -> tuple[list[Result], list[Alert]]:
        parts = [self._score(records, start) for start in range(0, len(records), STEP)]
        self._seen += len(records)
        results, raised = list[Result](), list[Alert]()
        with gc_paused():
            for routed, kept in parts:
                scored = routed.scored
                verdicts, alerts = self._corrector.correct(scored.events, routed.partitions, time.time(), scored.part)
                raised += alerts
                part = _decode_results(encode_results(scored, verdicts).values.data.data)
                for result, comment in zip(part, kept if self._carries_all else (), strict=False):
                    result.comment = comment
                results += part
        return results, raised

    def _score(self, records: list[Any], start: int) -> tuple[Routed, list[Any]]:
        part = records[start : start + STEP]
        routed, dropped = self._scorer.score(json_batch(part, start, self._seen))
        if not dropped:
            return routed, part
        raise_first_reject(dropped, start)
        return routed, [comment for row, comment in enumerate(part) if row not in dropped]
