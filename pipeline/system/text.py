"""Makes users' text safe to show."""

import re

_CONTROLS = re.compile("[\x00-\x1f\x7f-\x9f\u2028-\u202e\u2066-\u2069\ud800-\udfff]+")


def one_line(text: str, longest: int = 80) -> str:
    """The text cut to length, with a space in place of control characters and of codes that reorder text."""
    return _CONTROLS.sub(" ", text if len(text) <= longest else text[: longest - 1] + "…")
