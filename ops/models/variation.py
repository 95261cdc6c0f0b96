"""Changes to a text that leave its label as it is. Training on them teaches a model to ignore them."""

import functools
import random
import re
import tomllib
from collections import Counter
from collections.abc import Callable
from pathlib import Path

from ops.models import data
from pipeline.classifier.examples import LabelledText

_SWAPS = tomllib.loads(Path(__file__).with_name("swaps.toml").read_text("utf-8"))
_ENGLISH: dict[str, list[str]] = _SWAPS["words"]["any"] | _SWAPS["words"]["en"]
# In real texts these mostly mean something else ("my account was disabled"), so only templates swap them.
_AMBIGUOUS = {"straight", "white", "Black", "deaf", "blind", "disabled", "young", "old", "trans", "male", "locals"}
IDENTITY_WORDS = {word.lower() for word in _ENGLISH["identity"]}
_KINDS = {
    word: kind
    for kind in ("name", "figure", "place", "brand", "identity", "group")
    for word in _ENGLISH[kind]
    if word not in _AMBIGUOUS
}
_SWAPPABLE = re.compile(rf"\b(?:{'|'.join(map(re.escape, sorted(_KINDS, key=len, reverse=True)))})\b")
_OTHER_LANGUAGES = (data.WRITTEN, "sb10k-de", "tass-es", "sentipolc-it", "umsab-fr", "umsab-pt", "sentimix-hinglish")
_TESTED_TEMPLATES = 5  # one in this many is kept from training


def swapped(text: str, rng: random.Random) -> str:
    """The text with each listed name, place and identity word replaced by another of its kind."""
    return _SWAPPABLE.sub(lambda word: rng.choice([w for w in _ENGLISH[_KINDS[word[0]]] if w in _KINDS]), text)


@functools.cache
def without_names() -> Callable[[str], str]:
    """A function that deletes listed words of all languages, and words that English tweets nearly always capitalise."""
    middles = (re.findall(r"(?<=[a-z,] )[A-Za-z][a-z]{2,}\b", row.text) for row in data.split("tweeteval").training)
    counts = Counter(word for words in middles for word in words)
    common = Counter(
        word for name in _OTHER_LANGUAGES for row in data.split(name).training for word in re.findall(r"\w+", row.text)
    )
    names = {
        word.lower()
        for word, count in counts.items()
        if word.istitle() and count >= max(4, 6 * counts[word.lower()], common[word.lower()])
    }
    names |= {word.lower() for lists in _SWAPS["words"].values() for words in lists.values() for word in words}
    names -= {word.lower() for word in _AMBIGUOUS} - {"deaf", "blind", "young", "trans", "male"}
    return lambda text: re.sub(r"\w+", lambda word: "" if word[0].lower() in names else word[0], text)


def retyped(text: str, rng: random.Random) -> str:
    """The text as someone else might have typed it: in small letters, or with another final stop."""
    if rng.random() < 0.15:
        text = text.lower()
    bare = text.rstrip(" .!")
    if bare[-1:].isalpha() and len(text) - len(bare) <= 2 and rng.random() < 0.5:
        return bare + rng.choice(["", "", "", ".", ".", ".", "!"])
    return text


def templates(*, tested: bool) -> list[tuple[str, LabelledText]]:
    """The templates that are kept for testing, or all the others, each with its language."""
    return [
        (language, LabelledText(template, label))
        for language, sets in _SWAPS["templates"].items()
        for label in data.LABELS
        for number, template in enumerate(sets[label])
        if (number % _TESTED_TEMPLATES == 2) == tested
    ]


def filled(language: str, template: LabelledText, rng: random.Random) -> LabelledText:
    words = _SWAPS["words"]["any"] | _SWAPS["words"][language]
    text = re.sub(r"\{(\w+)\}", lambda slot: rng.choice(words[slot[1]]), template.text)
    if language == "en":
        text = re.sub(r"\b([Aa]) (?=[AEIOaeio])(?!Euro|one)", r"\1n ", text)
    return template._replace(text=text)
