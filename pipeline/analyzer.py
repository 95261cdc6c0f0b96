"""The Python API: comments in, results out."""

import os
import time
from collections.abc import Iterable, Mapping
from typing import Any

import msgspec
import numpy as np

from pipeline.errors import InputError
from pipeline.intake.comments import Batch
from pipeline.intake.times import NO_TIME
from pipeline.messages import Result
from pipeline.results import render
from pipeline.settings import settings_from
from pipeline.spans import Spans
from pipeline.stages import Corrector, Scorer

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
        self._scorer, self._corrector = Scorer(self.settings), Corrector(self.settings)
        self._seen = 0

    def analyze(self, comments: Iterable[Mapping[str, Any]]) -> list[Result]:
        """A result for each comment that `where` keeps, taken in the order given.

        A bad comment raises InputError, and then none of the call's comments has entered a context.
        """
        values = Spans.of(list(map(_encode, comments)))
        positions = np.arange(self._seen + 1, self._seen + 1 + values.size)
        routed, dropped = self._scorer.score(Batch(values, "", positions, np.full(values.size, NO_TIME)))
        for row, reject in sorted(dropped.items()):
            if reject:
                raise InputError(f"the comment at index {row}: {reject.message}")
        self._seen += values.size
        verdicts = self._corrector.correct(routed.scored.events, routed.partitions, time.time())
        return _decode_results(render(routed.scored, verdicts).values.data.data)
