"""Records -> reviews, with the fields, filters, ids and rejects of the main job."""

from typing import Any

import msgspec
from msgspec import Raw

from pipeline.aspects.review import Review
from pipeline.intake.comments import Batch, Dropped, Intake
from pipeline.settings import Settings


class _Extras(msgspec.Struct):
    """Optional fields. They are decoded one by one, so that a bad value does not reject the review."""

    stars: Raw = Raw()
    rating: Raw = Raw()
    category: Raw = Raw()


_decode_extras = msgspec.json.Decoder(_Extras).decode


class ReviewReader:
    def __init__(self, settings: Settings) -> None:
        self._intake = Intake(settings.carrying_all())

    def read(self, batch: Batch) -> tuple[list[Review], Dropped]:
        """A review for each row that is not dropped, in order."""
        comments, dropped = self._intake.read(batch)
        reviews = []
        rows = zip(comments.ids.strings(), comments.texts.strings(), comments.carried.items(), strict=True)
        for name, text, document in rows:
            extras = _decode_extras(document or b"{}")
            numbers = (_value(raw, float) for raw in (extras.stars, extras.rating))
            stars = next((number for number in numbers if number is not None and 0 <= number <= 5), None)
            reviews.append(Review(name or "", text, stars, _value(extras.category, str) or None))
        return reviews, dropped


def _value(raw: Raw, kind: type) -> Any:
    """The decoded value, or None if it is missing or of another type. A number may be written as a string."""
    try:
        return msgspec.json.decode(raw, type=kind, strict=False) if raw else None
    except msgspec.DecodeError:
        return None
