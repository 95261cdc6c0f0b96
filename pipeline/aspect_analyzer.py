"""The Python API for aspects: reviews in, what they praise and blame out."""

import json
import os
from collections.abc import Iterable
from typing import Any

import msgspec
import numpy as np

from pipeline.aspects.method import Method
from pipeline.aspects.reading import ReviewReader
from pipeline.aspects.review import Review
from pipeline.errors import InputError
from pipeline.intake.comments import Batch
from pipeline.intake.times import NO_TIME
from pipeline.messages import Aspects
from pipeline.settings import settings_from
from pipeline.spans import Spans


class AspectAnalyzer:
    """Finds sentences and aspects as `moodvane aspects` does. Use it from one thread at a time.

    Its arguments are that command's settings, such as `aspect=["battery=battery life,charge"]`.

    >>> AspectAnalyzer().analyze(["The zoom is superb but the menu is confusing"])[0].label
    'mixed'
    """

    def __init__(self, **settings: Any) -> None:
        if isinstance(settings.get("aspect_model"), os.PathLike):
            settings["aspect_model"] = os.fspath(settings["aspect_model"])
        self.settings = settings_from(settings)
        self._reader = ReviewReader(self.settings)
        self._plain_reader = ReviewReader(msgspec.structs.replace(self.settings, field=(), where=()))
        self._method = Method(self.settings)
        self._seen = 0

    def analyze(self, reviews: Iterable[str | dict[str, Any]]) -> list[Aspects]:
        """One for each string, and for each dict that `where` keeps, in order. A bad review raises InputError."""
        if isinstance(reviews, str | dict):
            raise InputError("analyze takes a list of reviews: put this one in a list")
        records = list(reviews)
        values = Spans.of([_encode(record, index) for index, record in enumerate(records)])
        batch = Batch(values, "", np.arange(len(records)) + self._seen + 1, np.full(len(records), NO_TIME))
        plain = np.array([isinstance(record, str) for record in records], bool)
        kept: dict[int, Review] = {}
        rejects = {}
        for reader, rows in ((self._plain_reader, np.flatnonzero(plain)), (self._reader, np.flatnonzero(~plain))):
            if len(rows):
                read, dropped = reader.read(batch.take(rows))
                rejects.update({int(rows[row]): reject for row, reject in dropped.items() if reject})
                kept.update(zip(np.delete(rows, list(dropped)).tolist(), read, strict=True))
        if rejects:
            raise InputError(f"the review at index {min(rejects)}: {rejects[min(rejects)].message}")
        self._seen += len(records)
        return self._method.analyze([kept[index] for index in sorted(kept)])


def _encode(review: object, index: int) -> bytes:
    record = {"text": review} if isinstance(review, str) else review
    try:
        try:
            return msgspec.json.encode(record)
        except UnicodeEncodeError:  # half a surrogate pair, which the intake mends once it is escaped
            return json.dumps(record).encode()
    except TypeError as error:
        raise InputError(f"the review at index {index}: {error}") from None
