"""Prior polarity: SentiWordNet, joined by Hu and Liu's opinion lexicon. `data/README.md` credits both."""

import functools
import gzip
from collections.abc import Iterator
from pathlib import Path
from typing import Literal, NamedTuple

DATA = Path(__file__).with_name("data")
THETA = 0.15
STRONG_SENSE = 0.5  # a word is `both` if its commonest sense and two others score this much on opposite sides
Polarity = Literal["positive", "negative", "both", "neutral"]
SIGNS = {"positive": 1.0, "negative": -1.0, "both": 0.0, "neutral": 0.0}
_WORDNET_POS = {"ADJ": "a", "NOUN": "n", "VERB": "v", "ADV": "r"}


class Prior(NamedTuple):
    polarity: Polarity
    strong: bool  # strongly subjective: in the opinion lexicon


def polarity_of(positive: float, negative: float, two_sided: bool = False) -> Polarity:
    """From SentiWordNet's two scores."""
    if two_sided and abs(positive - negative) <= 2 * THETA:
        return "both"
    return "positive" if positive - negative > THETA else "negative" if negative - positive > THETA else "neutral"


def read_table(name: str) -> Iterator[list[str]]:
    with gzip.open(DATA / f"{name}.tsv.gz", "rt", encoding="utf-8") as lines:
        yield from (line.rstrip("\n").split("\t") for line in lines if not line.startswith("#"))


@functools.cache
def _tables() -> tuple[dict[tuple[str, str], tuple[Polarity, str]], dict[str, Polarity]]:
    """The two lexicons. For an ambiguous word, SentiWordNet's entry also has the polarity of its commonest sense."""
    rows = read_table("sentiwordnet")
    wordnet = {(word, pos): (polarity_of(float(p), float(n), bool(usual)), usual) for word, pos, p, n, usual in rows}
    return wordnet, {word: "positive" if sign == "+" else "negative" for word, sign in read_table("opinion")}


def _base_forms(word: str) -> Iterator[str]:
    yield word
    for suffix, endings in (("s", ("",)), ("es", ("",)), ("ed", ("e", "")), ("ing", ("e", "")), ("ies", ("y",))):
        if word.endswith(suffix) and len(word) > len(suffix) + 2:
            yield from (word.removesuffix(suffix) + ending for ending in endings)


@functools.lru_cache(maxsize=1 << 16)
def prior(word: str, pos: str) -> Prior | None:
    """The prior polarity of a lower-case word with this universal part of speech, or None if it has none."""
    wordnet, opinion = _tables()
    forms = list(_base_forms(word)) if pos in ("NOUN", "VERB") else [word]
    keys = [(form, _WORDNET_POS.get(pos, "")) for form in forms]
    sensed, usual = next((wordnet[key] for key in keys if key in wordnet), (polarity_of(0, 0), ""))
    listed = next((opinion[form] for form in forms if form in opinion), None)
    if listed and pos not in ("ADP", "SCONJ"):  # a two-sided word stays `both` only where the lexicons disagree
        return Prior("both" if sensed == "both" and usual != listed else listed, True)
    return None if sensed == "neutral" else Prior(sensed, False)
