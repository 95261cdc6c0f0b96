"""Telling texts in a language that a model does not read, with CLD2 (Compact Language Detector 2)."""

import unicodedata
from collections.abc import Collection

import numpy as np
import pycld2
from numpy.typing import NDArray

from pipeline.columnar.spans import Spans

_READ_BYTES = 1000  # only the start of a longer text is checked
# CLD2's codes that are out of date, or stand for a variety that it often mistakes for the main one.
_SAME = {"iw": "he", "zh-Hant": "zh", "sco": "en", "ms": "id", "gl": "pt", "nn": "no", "bs": "hr", "sr-ME": "sr"}
_NO_LANGUAGE = ("un", "xx-Qaai", "xx-Zyyy")


def in_other_language(texts: Spans, languages: Collection[str], guess: NDArray[np.bool_]) -> NDArray[np.bool_]:
    """For each text, whether CLD2 is sure of a language outside `languages` (ISO 639-1) or, with `guess`, suspects one.

    It errs on slang and short texts, and takes 6 µs: ask only about texts that look unfamiliar.
    """
    starts = Spans(texts.data, texts.starts, np.minimum(texts.ends, texts.starts + _READ_BYTES))
    codes = map(language_of, starts.items(), guess.tolist())
    return np.array([code is not None and code not in languages for code in codes], bool)


def language_of(text: bytes | None, guess: bool) -> str | None:
    """The language that CLD2 is sure of or, with `guess`, suspects."""
    # A character may have been cut in two, and CLD2 knows accents only in their composed form.
    composed = unicodedata.normalize("NFC", (text or b"").decode(errors="ignore"))
    try:
        code = pycld2.detect(composed, isPlainText=True, bestEffort=guess)[2][0][1]
    except pycld2.error:  # a control character
        code = pycld2.detect("".join(filter(str.isprintable, composed)), isPlainText=True, bestEffort=guess)[2][0][1]
    return None if code in _NO_LANGUAGE else _SAME.get(code, code)
