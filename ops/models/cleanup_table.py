"""Writes the clean-up's table of HTML names, emoji shortcodes and common words: `python -m ops.models.cleanup_table`."""

import html.entities
import math
import re
from collections import Counter

import emoji

from ops.corpora import rows
from pipeline.classifier import storage
from pipeline.classifier.cleanup import lookup
from pipeline.classifier.cleanup.cleaner import GROWTH
from pipeline.classifier.cleanup.hashtags import LONGEST_WORD

INLINE_TAGS = "a span b i u s em strong code mark small del ins"
BLOCK_TAGS = "br p div li ul ol tr hr pre blockquote h1 h2 h3 h4 h5 h6"

# Hashtags are split into English words. Words of the other languages are listed so that they stay whole.
ENGLISH = ("tweeteval", "goemotions", "android-apps", "dynasent", "mabsa-en", "amazon-en", "cameras")
OTHERS = ("amazon-de", "amazon-fr", "sb10k-de", "umsab-fr", "tass-es", "mabsa-es", "sentipolc-it", "mabsa-pt")
OTHERS_WEIGHT = 0.2
MAX_WORDS = 55_000
WORST_RANK = {1: 15, 2: 150, 3: 2500, 4: 9000}  # by a word's length: rare short words would fit inside any name


def replacements() -> dict[str, str]:
    entities = {f"&{name};": chr(point) for name, point in {**html.entities.name2codepoint, "apos": 0x27}.items()}
    tags = {f"<{tag}": "" for tag in INLINE_TAGS.split()} | {f"<{tag}": "\n" for tag in BLOCK_TAGS.split()}
    shortcodes = {
        code.lower(): symbol
        for symbol, about in emoji.EMOJI_DATA.items()
        for code in (about["en"], *about.get("alias", ()))
        if about["status"] == emoji.STATUS["fully_qualified"] and re.fullmatch(r":[\w+-]+:", code, re.ASCII)
        if len(symbol.encode()) <= GROWTH * len(code) and "skin_tone" not in code
    }
    return entities | tags | shortcodes | {f":skin-tone-{tone}:": "" for tone in range(2, 7)}


def word_costs() -> dict[str, int]:
    """Each common word's surprisal, in quarters of a bit."""
    counts: Counter[str] = Counter()
    for name in ENGLISH + OTHERS:
        for row in rows(f"{name}/train"):
            for word in re.findall(
                r"(?<![\w#@/'’])[a-z]+(?![\w/])", re.sub(r"(?<=n)['’](?=t)", "", row["text"].lower())
            ):
                counts[word] += 1 if name in ENGLISH else OTHERS_WEIGHT
    total = counts.total()
    return {
        word: round(-4 * math.log2(count / total))
        for rank, (word, count) in enumerate(counts.most_common(MAX_WORDS))
        if rank < WORST_RANK.get(len(word), MAX_WORDS) and len(word) <= LONGEST_WORD and count >= 2
    }


if __name__ == "__main__":
    storage.write(lookup.BUNDLED, "clean-up", lookup.build(replacements(), word_costs())._asdict(), lookup.KIND)
