"""The labelled texts that sentiment models are trained on."""

from typing import Literal, NamedTuple

TrueLabel = Literal["negative", "neutral", "positive"]


class LabelledText(NamedTuple):
    """A labelled text. `neutral` means that it states no opinion, not that it is lukewarm."""

    text: str
    label: TrueLabel
    thread: str | None = None  # a thread is held out whole, or not at all
    weight: float = 1.0
    neutral_weight: float = 1.0  # scales `weight` for the neutral head: small if the source has no neutral label
    at_random: bool = False  # whether `moodvane review` picked it at random
