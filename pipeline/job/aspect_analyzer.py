"""The Python API for aspects: reviews in, what they praise and blame out."""

import threading
from typing import Any

from pipeline.aspects.extractor import AspectExtractor
from pipeline.aspects.reading import ReviewReader
from pipeline.intake.fields import Fields
from pipeline.job.inputs import Inputs, json_batch, raise_first_reject, records_of, settings_of
from pipeline.messages import Aspects


class AspectAnalyzer:
    """Finds sentences and aspects as `moodvane aspects` does. It may be shared between threads.

    Its arguments are that command's settings, such as `aspect=["battery=battery life,charge"]`.

    >>> AspectAnalyzer().analyze(["The zoom is superb but the menu is confusing"])[0].label
    'mixed'
    """

    def __init__(self, **settings: Any) -> None:
        self.settings = settings_of(settings)
        self._reader, self._extractor = ReviewReader(self.settings), AspectExtractor(self.settings)
        self._text_source = Fields(self.settings.field, ()).sources["text"]
        self._seen, self._lock = 0, threading.Lock()

    def analyze(self, reviews: Inputs) -> list[Aspects]:
        """One for each string, dict or row of a data frame that `where` keeps, in order. A bad one raises InputError."""
        records = records_of(reviews, self._text_source)
        with self._lock:
            read, dropped = self._reader.read(json_batch(records, 0, self._seen))
            raise_first_reject(dropped, 0)
            self._seen += len(records)
            return self._extractor.analyze(read)
