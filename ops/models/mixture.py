"""What the encoder is trained on: how many texts of each corpus, and their arrangement in batches."""

import itertools
import math
import random
from collections import Counter, defaultdict
from typing import NamedTuple

from ops.models import data, variation
from pipeline.classifier.encoder.vocabulary import Vocabulary
from pipeline.classifier.examples import LabelledText

# Thousands of texts drawn from each. A small corpus is read several times, and of a large one only a part.
DRAWS = {
    data.WRITTEN: 66,
    **{"tweeteval": 100, "goemotions": 36, "dynasent": 14, "android-apps": 12, "github": 7, "sst3": 7},
    **{"vader-tweets": 5, "vader-nyt": 4, "acos-laptop": 2, "mams": 2},
    **{f"umsab-{language}": 7.5 for language in ("ar", "de", "es", "fr", "hi", "it", "pt")},
    **{"tass-es": 9, "sentipolc-it": 10, "sb10k-de": 8, "potts-de": 4, "afrisenti-por": 5, "arsarcasm-ar": 14},
    **{"sentimix-hinglish": 15, "polemo-pl": 9, "movies-tr": 5, "facebook-he": 3, "nsmc-ko": 12, "smsa-id": 5},
    **{"weibo-zh": 9, "shopping-zh": 3, "waimai-zh": 3, "wisesight-th": 10, "vsfc-vi": 4},
    **{f"mabsa-{language}": 2 for language in ("en", "es", "fr", "nl", "pt", "sv", "tr")},
    **{"imdb": 2.5, "cameras": 0.7, "csfd": 3.5, "amazon-en": 1.5, "amazon-de": 1.5, "amazon-fr": 1.5, "amazon-ja": 3},
}
FILLS = {"en": 45, "other": 14}  # of each template with names, places and identity words
SWAPPED_SHARE = 0.6
NO_NEUTRALS = -2.5  # the log-prior of `neutral` in a corpus that has none: it says little against that label
GROUP_TOKENS, GROUPS_IN_BATCH = 320, 5


class Draw(NamedTuple):
    """One reading of a text. The loss adds `log_priors` to the logits, so the network learns no corpus's shares."""

    tokens: list[int]
    label: int
    log_priors: tuple[float, ...]


Group = list[Draw]  # of one length, so that none is padded
Batch = list[Group]


def _drawn(examples: list[LabelledText], count: int, rng: random.Random) -> list[LabelledText]:
    """Rare labels are drawn more often: each by the square root of its share."""
    sides = [side for label in data.LABELS if (side := [row for row in examples if row.label == label])]
    total, drawn = sum(len(side) ** 0.5 for side in sides), []
    for side in sides:
        rng.shuffle(side)
        drawn += itertools.islice(itertools.cycle(side), round(count * len(side) ** 0.5 / total))
    return drawn


def log_priors(examples: list[LabelledText], missing: float = NO_NEUTRALS) -> tuple[float, ...]:
    counts = Counter(example.label for example in examples)
    return tuple(
        math.log(counts[label] * len(counts) / len(examples)) if counts[label] else missing for label in data.LABELS
    )


def _draws(examples: list[LabelledText], vocabulary: Vocabulary, rng: random.Random) -> list[Draw]:
    priors = log_priors(examples)
    texts = (variation.swapped(row.text, rng) if rng.random() < SWAPPED_SHARE else row.text for row in examples)
    tokens = vocabulary.tokens([variation.retyped(text, rng) for text in texts])
    return [Draw(ids, data.LABELS.index(row.label), priors) for ids, row in zip(tokens, examples, strict=True)]


def in_groups(draws: list[Draw]) -> list[Group]:
    by_length = defaultdict(list)
    for draw in draws:
        by_length[len(draw.tokens)].append(draw)
    return [
        same[start : start + GROUP_TOKENS // length]
        for length, same in sorted(by_length.items())
        for start in range(0, len(same), GROUP_TOKENS // length)
    ]


def batches(vocabulary: Vocabulary, scale: float = 1.0) -> list[Batch]:
    """The whole run, the same every time."""
    rng, draws = random.Random(0), []
    for name, thousands in DRAWS.items():
        draws += _draws(_drawn(data.split(name).training, round(1000 * thousands * scale), rng), vocabulary, rng)
    fills = [
        variation.filled(language, template, rng)
        for language, template in variation.templates(tested=False)
        for _ in range(math.ceil(scale * FILLS.get(language, FILLS["other"])))
    ]
    draws += _draws(data.untested(fills), vocabulary, rng)
    rng.shuffle(draws)
    groups = in_groups(draws)
    rng.shuffle(groups)
    return [groups[start : start + GROUPS_IN_BATCH] for start in range(0, len(groups), GROUPS_IN_BATCH)]
