"""What the aspect method reads."""

from typing import NamedTuple


class Review(NamedTuple):
    id: str
    text: str | None
    stars: float | None = None  # out of five
    category: str | None = None
