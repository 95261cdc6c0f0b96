"""The recipe of `fast`, the bundled n-gram model: `python -m ops.models.fast`."""

import random
import re
import tomllib
from collections import Counter
from pathlib import Path
from typing import Any

import numpy as np

from ops import corpora
from ops.models import data, variation
from pipeline.classifier import storage
from pipeline.classifier.examples import LabelledText, TrueLabel
from pipeline.classifier.ngram.fitting import Hyperparameters
from pipeline.classifier.ngram.model import BUNDLED, NgramModel
from pipeline.classifier.ngram.tokens import Uint32s
from pipeline.classifier.ngram.training import train
from pipeline.classifier.ngram.training_set import distinct_keys
from pipeline.system.terminal import say

SETTINGS = Hyperparameters(polarity_cost=0.18, neutral_cost=0.12, contrast=0.5, triples=False, max_bits=21)
LANGUAGES = "ar cs de en es fr he id it ja ko nl pl pt sk sv th tr vi zh"
COMMON_WORDS, COMMON_SLOTS = 2000, 1 << 16
COMMON_SHORT_WORDS = 100  # of three letters
# One of these in a tweet that is full of names spares it the check of its language.
TELLING_WORDS = re.findall(r"\w+", "the and for with that this are was from has have will about they what not his who")
TELLING_WORTH = 5
PHRASES = Path(__file__).with_name("phrases.toml")
PHRASES_PER_TEMPLATE, FILLS_PER_TEMPLATE, PHRASE_WEIGHT = 80, 6, 0.5

# The weight of a text in each corpus.
WEIGHTS = {
    data.WRITTEN: 3.0,
    **{"tweeteval": 1.5, "goemotions": 1.3, "dynasent": 4.0, "vader-tweets": 1.5, "vader-nyt": 1.0},
    **{f"umsab-{language}": 5.0 for language in ("ar", "de", "es", "fr", "hi", "it", "pt")},
    **dict.fromkeys(("tass-es", "sentipolc-it", "sb10k-de", "potts-de", "afrisenti-por", "arsarcasm-ar"), 1.0),
    **dict.fromkeys(("android-apps", "github", "sst3", "acos-laptop", "sentimix-hinglish", "weibo-zh"), 1.0),
    **dict.fromkeys(("polemo-pl", "movies-tr", "facebook-he", "nsmc-ko", "smsa-id", "wisesight-th", "vsfc-vi"), 1.0),
    **dict.fromkeys(("shopping-zh", "waimai-zh"), 1.0),
    **{f"mabsa-{language}": 0.7 for language in ("en", "es", "fr", "nl", "pt", "sv", "tr")},
    **{"imdb": 2.0, "cameras": 1.0, "csfd": 2.5},
    **{f"amazon-{language}": 3.0 for language in ("en", "de", "fr", "ja")},
}
NEUTRAL_WEIGHT = 1.4  # beside each polar label's 1: a label needs over half of the confidence only if it is neutral
NO_NEUTRALS = 0.12  # how far a corpus without neutrals is believed that a text is not neutral

# English, German, French, Czech, Spanish and Portuguese, Italian, Dutch, Swedish, Indonesian, Vietnamese, Arabic, Chinese.
NEGATORS = """not no never cannot cant dont doesnt didnt isnt wasnt arent werent wont wouldnt couldnt shouldnt hasnt
havent hadnt aint nothing nobody neither nor hardly barely without zero
nicht kein keine keinen keiner keinem nie niemals nichts ohne kaum
pas jamais aucun aucune rien sans
není nebyl nebyla nebylo nejsou nikdy
nunca não nem nada sem
non mai senza
niet geen nooit
inte aldrig ingen inga
tidak bukan gak kurang
không chưa
لا ما مش ليس لم
不 没"""
# "Without a doubt" and "no doubt" negate nothing that follows.
CLAUSE_ENDS = '. , ; : ! ? ( ) " but however only just doubt aber sondern nur mais ale pero mas ， 。 但'
NEGATION_REACH = 5

# The corpora have few emoji. These are model-labelled.
SYMBOLS: dict[TrueLabel, str] = {
    "positive": """😀 😃 😄 😁 😆 😊 ☺ 🙂 😇 😍 🥰 😘 😗 😙 😚 😋 😎 🤩 🥳 🤗 😌 😂 🤣 😺 😸 😻 ❤ ♥ ♡ ❣ 🧡 💛 💚 💙 💜 🤍 💕 💞
    💓 💗 💖 💘 💝 👍 👌 👏 🙌 💪 🤘 🫶 🎉 🎊 ✨ 🌟 💯 🔥 🏆 🥇 ✅ 🚀 ⭐ :) :-) :D :-D ;) ;-) =) <3 ^^""",
    "negative": """😞 😔 😟 😕 🙁 ☹ 😣 😖 😫 😩 😢 😭 😤 😠 😡 🤬 😨 😰 😥 😓 😒 🙄 😑 😬 😧 😦 🤢 🤮 👿 😾 😿 💔 👎 🖕 💩 🤡
    🤦 🗑 ❌ 🚫 ⛔ 💢 🥱 :( :-( :/ :-/ =( >:( </3""",
}


def balanced(examples: list[LabelledText], weight: float) -> list[LabelledText]:
    """Weigh the labels alike, within limits, so that a corpus's subject or language says nothing of the label."""
    counts = Counter(example.label for example in examples)
    factors = {label: min(3, len(examples) / len(counts) / count) for label, count in counts.items()}
    for_neutral = {"neutral": NEUTRAL_WEIGHT} if counts["neutral"] else dict.fromkeys(counts, NO_NEUTRALS)
    return [
        row._replace(weight=weight * factors[row.label], neutral_weight=for_neutral.get(row.label, 1.0))
        for row in examples
    ]


def examples() -> list[LabelledText]:
    """A linear model cannot tell where a name matters, so it sees none: a word that it never saw has no weight."""
    rng, anonymous = random.Random(0), variation.without_names()
    return [
        example._replace(text=variation.retyped(anonymous(example.text), rng))
        for name, weight in WEIGHTS.items()
        for example in balanced(data.split(name).training, weight)
    ]


def opinion_words(lexicons: Path) -> dict[str, TrueLabel]:
    sides: tuple[TrueLabel, ...] = ("positive", "negative")
    return {
        line: label
        for label in sides
        for line in (lexicons / f"{label}-words.txt").read_text("latin-1").splitlines()
        if line.isalpha() and line not in variation.IDENTITY_WORDS
    }


def hints(words: dict[str, TrueLabel]) -> list[LabelledText]:
    """The opinion lexicon's words, plain and negated, and the symbols."""
    opposite: dict[TrueLabel, TrueLabel] = {"positive": "negative", "negative": "positive"}
    plain = [LabelledText(word, label) for word, label in words.items()]
    negated = [LabelledText(f"not {word}", opposite[label]) for word, label in words.items()]
    symbols = [LabelledText(symbol, label, weight=30) for label in SYMBOLS for symbol in SYMBOLS[label].split()] * 2
    return balanced(plain, weight=0.4) + balanced(negated, weight=0.2) + symbols


def phrases(language: dict[str, Any]) -> list[LabelledText]:
    """A language's templates, each filled in at random, the same way every time."""
    rng = random.Random(0)

    def fill(match: re.Match[str]) -> str:
        return str(rng.choice(language["words"][match[1]].split("|")))

    return [
        LabelledText(re.sub(r"\{(\w+)\}", fill, template), label, weight=PHRASE_WEIGHT)
        for label, templates in language["templates"].items()
        for template in templates
        for _ in range(PHRASES_PER_TEMPLATE)
    ]


def shifters() -> dict[str, int]:
    return dict.fromkeys(NEGATORS.split(), NEGATION_REACH) | dict.fromkeys(CLAUSE_ENDS.split(), 0)


def common_words(model: NgramModel) -> Uint32s:
    """The keys of each corpus's commonest words. The shortest words are common in other languages too."""
    tokens_only, table = {**model.arrays, "families": np.array([1])}, np.zeros(COMMON_SLOTS, np.uint32)
    ranked = []
    for name in WEIGHTS:
        texts = " ".join(row.text for row in data.split(name).training[:5000]).lower()
        words = Counter(re.findall(r"[\u0e00-\u0e7f\u3040-\u9fff]|[^\W\d_]{3,}", texts))
        ranked += [(rank, word) for rank, (word, _) in enumerate(words.most_common(COMMON_WORDS))]
    ranked = [(rank, word) for rank, word in ranked if len(word) != 3 or rank < COMMON_SHORT_WORDS]
    for _, word in sorted(
        ranked + [(-1, word) for word in TELLING_WORDS], reverse=True
    ):  # the commoner word takes the slot
        for key in distinct_keys(word, tokens_only)[:1]:
            table[key % COMMON_SLOTS] = key - key % COMMON_SLOTS + (TELLING_WORTH if word in TELLING_WORDS else 1)
    return table


def build() -> NgramModel:
    words = opinion_words(corpora.FOLDER.resolve().parent / "lexicons")
    templates = [row for language in tomllib.loads(PHRASES.read_text("utf-8")).values() for row in phrases(language)]
    rng = random.Random(0)
    templates += [
        variation.filled(*template, rng)._replace(weight=PHRASE_WEIGHT)
        for template in variation.templates(tested=False)
        for _ in range(FILLS_PER_TEMPLATE)
    ]
    model = train(
        examples(),
        "fast",
        hints=hints(words)
        + [row._replace(text=variation.without_names()(row.text)) for row in data.untested(templates)],
        shifters=shifters(),
        lexicon=words | {symbol: label for label in SYMBOLS for symbol in SYMBOLS[label].split()},
        settings=SETTINGS,
        progress=say,
    ).model
    return NgramModel("fast", {**model.arrays, "languages": storage.as_array(LANGUAGES), "common": common_words(model)})


if __name__ == "__main__":
    build().save(BUNDLED)
