"""Valence shifters (words that scale or invert an opinion), and emoticons."""

import re

# A positive weight scales an opinion, and a negative one inverts it. Parts of speech are the universal ones.
_TABLE = {
    "ADV": """very 2, really 1.8, extremely 2.5, incredibly 2.5, absolutely 2.5, totally 2, completely 2, utterly 2.5,
        highly 2, so 1.8, too 1.5, super 2, truly 1.8, especially 1.5, particularly 1.5, remarkably 2, exceptionally 2.5,
        seriously 1.8, terribly 2, awfully 2, insanely 2.5, ridiculously 2, definitely 1.5, quite 1.3, most 1.8,
        much 1.5, far 1.5, way 1.8, pretty 1.2, rather 0.9, fairly 0.8, somewhat 0.6, slightly 0.5, barely 0.5,
        mildly 0.5, moderately 0.7, relatively 0.7, kinda 0.6, almost 0.7, partly 0.5, occasionally 0.6, less -0.5,
        least -0.8, hardly -0.8, scarcely -0.8, rarely -0.7, seldom -0.7, never -1.2, nowhere -1.2""",
    "PART": "not -1, n't -1, nt -1",
    "DET": "no -1, neither -1",
    "CCONJ": "nor -1",
    "ADP": "without -1",
    "NOUN": "nothing -1.5, nobody -1.5, none -1.2, lack -1, absence -1, bit 0.6",
    "ADJ": "zero -1, few -0.5, little -0.5, major 1.5, huge 1.8, total 1.8, minor 0.5, slight 0.5",
    "VERB": "lacks -1, fail -1, fails -1, failed -1, stopped -1, doubt -0.8",
}
SHIFTERS = {
    word: (float(weight), pos) for pos, entries in _TABLE.items() for word, weight in map(str.split, entries.split(","))
}
_OPEN_CLASSES = ("ADJ", "ADV", "NOUN", "VERB")
CONTRASTS = frozenset(("but", "however", "although", "though", "yet", "whereas", "except", "while"))
NUMBER_WITH_UNIT = re.compile(
    r"\d[\d.,]{0,9} ?(?:[kmgt]b|mp|mah|[mg]?hz|fps|dpi|[cm]m|kg|lbs?|oz|inch(?:es)?|[xwp%\"])(?!\w)", re.IGNORECASE
)
_EMOTICONS = {
    "positive": re.compile(r"[:;=]-?[)D](?!\w)|<3|[😀-😍😘🙂🥰🤩👍👌👏❤♥💕💖💯🎉]"),
    "negative": re.compile(r"[:=]'?-?[(](?!\w)|[😒😔😕😖😞-😤😩😫😭🙁🙄☹🤬🤢🤮👎💔💩]"),
}


def shift(word: str, pos: str) -> float:
    """A word's weight, or 1. `pretty` scales only as an adverb; taggers disagree on closed classes, so those always count."""
    weight, its_pos = SHIFTERS.get(word, (1.0, pos))
    return weight if pos == its_pos or its_pos not in _OPEN_CLASSES or pos not in _OPEN_CLASSES else 1.0


def emoticons(text: str) -> list[str]:
    """The polarities of the emoticons and emoji in a text."""
    return [polarity for polarity, pattern in _EMOTICONS.items() if pattern.search(text)]
