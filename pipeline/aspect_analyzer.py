"""The Python API for aspects: reviews in, what they praise and blame out."""

from typing import Any

from pipeline.aspects.method import Method
from pipeline.aspects.reading import ReviewReader
from pipeline.given import Given, batch_of, records_of, refuse_rejects, settings_of
from pipeline.intake.fields import Fields
from pipeline.messages import Aspects


class AspectAnalyzer:
    """Finds sentences and aspects as `moodvane aspects` does. Use it from one thread at a time.

    Its arguments are that command's settings, such as `aspect=["battery=battery life,charge"]`.

    >>> AspectAnalyzer().analyze(["The zoom is superb but the menu is confusing"])[0].label
    'mixed'
    """

    def __init__(self, **settings: Any) -> None:
        self.settings = settings_of(settings)
        self._reader, self._method = ReviewReader(self.settings), Method(self.settings)
        self._text_source = Fields(self.settings.field, ()).sources["text"]
        self._seen = 0

    def analyze(self, reviews: Given) -> list[Aspects]:
        """One for each string, dict or row of a data frame that `where` keeps, in order. A bad one raises InputError."""
        records = records_of(reviews, self._text_source)
        read, dropped = self._reader.read(batch_of(records, 0, self._seen))
        refuse_rejects(dropped, 0)
        self._seen += len(records)
        return self._method.analyze(read)
