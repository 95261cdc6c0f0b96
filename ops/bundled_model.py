"""The recipe of the bundled model: `python ops/bundled_model.py CORPORA`. docs/models.md credits its data.

CORPORA holds `<name>/train.jsonl.gz` and `sentences/<name>.jsonl.gz`; `lexicons/` lies beside it.
"""

import random
import re
import tomllib
from collections import Counter
from collections.abc import Iterable
from pathlib import Path
from typing import Any

import click

from pipeline.classifier.examples import Example, Label
from pipeline.classifier.fitting import Settings
from pipeline.classifier.model import BUNDLED, Model
from pipeline.classifier.training import train
from pipeline.cli.terminal import say
from pipeline.files.labelled import read_examples

SETTINGS = Settings(polarity_cost=0.15, neutral_cost=0.1, contrast=0.5, triples=False, max_bits=20)
PHRASES = Path(__file__).with_name("model_phrases.toml")
PHRASES_PER_TEMPLATE, PHRASE_WEIGHT = 120, 0.5
REVIEWS = ("imdb", "cameras", "amazon-en", "amazon-de", "amazon-fr", "amazon-ja", "csfd")
SENTENCES = ("rated-amazon", "tackstrom")
POLAR_SENTENCES = ("ding",)  # whose "neutral" only means that no aspect was marked

# English, German, French and Czech, in that order.
NEGATORS = """not no never cannot cant dont doesnt didnt isnt wasnt arent werent wont wouldnt couldnt shouldnt hasnt
havent hadnt aint nothing nobody neither nor hardly barely without
nicht kein keine keinen keiner keinem nie niemals nichts ohne kaum
pas jamais aucun aucune rien sans
není nebyl nebyla nebylo nejsou nikdy"""
CLAUSE_ENDS = '. , ; : ! ? ( ) " but however only just aber sondern nur mais ale'
NEGATION_REACH = 5

# The corpora have next to no emoji. These are model-labelled.
SYMBOLS: dict[Label, str] = {
    "positive": """😀 😃 😄 😁 😆 😊 ☺ 🙂 😇 😍 🥰 😘 😗 😙 😚 😋 😎 🤩 🥳 🤗 😌 😂 🤣 😺 😸 😻 ❤ ♥ ♡ ❣ 🧡 💛 💚 💙 💜 🤍 💕 💞
    💓 💗 💖 💘 💝 👍 👌 👏 🙌 💪 🤘 🫶 🎉 🎊 ✨ 🌟 💯 🔥 🏆 🥇 ✅ 🚀 :) :-) :D :-D ;) ;-) =) <3 ^^""",
    "negative": """😞 😔 😟 😕 🙁 ☹ 😣 😖 😫 😩 😢 😭 😤 😠 😡 🤬 😨 😰 😥 😓 😒 🙄 😑 😬 😧 😦 🤢 🤮 👿 😾 😿 💔 👎 🖕 💩 🤡
    🤦 🗑 ❌ 🚫 ⛔ 💢 🥱 :( :-( :/ :-/ =( >:( </3""",
}

# Most corpora have no neutral texts at all, so those that there are count for more.
NEUTRAL_TWEET_WEIGHT, NEUTRAL_SENTENCE_WEIGHT = 1.3, 3.5
TWEET_WEIGHT = 2.0  # short texts are the commonest input; this costs a point or two on long reviews


def polar(examples: Iterable[Example]) -> list[Example]:
    return [example for example in examples if example.label != "neutral"]


def balanced(examples: list[Example], weight: float = 1.0, neutral: float = 1.0) -> list[Example]:
    """Give negative and positive the same weight, so that a corpus's subject or language says nothing of polarity."""
    counts = Counter(example.label for example in examples)
    half = (counts["negative"] + counts["positive"]) / 2
    factors = {"negative": half / counts["negative"], "positive": half / counts["positive"], "neutral": neutral}
    return [example._replace(weight=weight * factors[example.label]) for example in examples]


def corpora(folder: Path) -> dict[str, list[Example]]:
    sets = {name: balanced(polar(read_examples(folder / name / "train.jsonl.gz"))) for name in REVIEWS}
    sets["tweets"] = balanced(
        list(read_examples(folder / "tweets" / "train.jsonl.gz")), TWEET_WEIGHT, NEUTRAL_TWEET_WEIGHT
    )
    for name in SENTENCES + POLAR_SENTENCES:
        examples = list(read_examples(folder / "sentences" / f"{name}.jsonl.gz"))
        sets[name] = balanced(examples if name in SENTENCES else polar(examples), neutral=NEUTRAL_SENTENCE_WEIGHT)
    return sets


def opinion_words(lexicons: Path) -> dict[str, Label]:
    sides: tuple[Label, ...] = ("positive", "negative")
    return {
        line: label
        for label in sides
        for line in (lexicons / f"{label}-words.txt").read_text("latin-1").splitlines()
        if line.isalpha()
    }


def hints(words: dict[str, Label]) -> list[Example]:
    """The opinion lexicon's words, plain and negated, and the symbols."""
    opposite: dict[Label, Label] = {"positive": "negative", "negative": "positive"}
    plain = [Example(word, label) for word, label in words.items()]
    negated = [Example(f"not {word}", opposite[label]) for word, label in words.items()]
    symbols = [Example(symbol, label, weight=30) for label in SYMBOLS for symbol in SYMBOLS[label].split()] * 2
    return balanced(plain, weight=0.4) + balanced(negated, weight=0.2) + symbols


def phrases(language: dict[str, Any]) -> list[Example]:
    """A language's templates, each filled in at random, the same way every time."""
    rng = random.Random(0)

    def fill(match: re.Match[str]) -> str:
        return str(rng.choice(language["words"][match[1]].split("|")))

    return [
        Example(re.sub(r"\{(\w+)\}", fill, template), label, weight=PHRASE_WEIGHT)
        for label, templates in language["templates"].items()
        for template in templates
        for _ in range(PHRASES_PER_TEMPLATE)
    ]


def shifters() -> dict[str, int]:
    return dict.fromkeys(NEGATORS.split(), NEGATION_REACH) | dict.fromkeys(CLAUSE_ENDS.split(), 0)


def build(sets: dict[str, list[Example]], languages: dict[str, Any], words: dict[str, Label]) -> Model:
    symbols = {symbol: label for label in SYMBOLS for symbol in SYMBOLS[label].split()}
    return train(
        [example for examples in sets.values() for example in examples],
        "general",
        hints=hints(words) + [example for language in languages.values() for example in phrases(language)],
        shifters=shifters(),
        lexicon=words | symbols,
        settings=SETTINGS,
        progress=say,
    ).model


@click.command(help=__doc__)
@click.argument("folder", metavar="CORPORA", type=click.Path(exists=True, file_okay=False, path_type=Path))
@click.option("-o", "--output", type=Path, default=BUNDLED, help="Write here instead of into the package.")
def main(folder: Path, output: Path) -> None:
    words = opinion_words(folder.resolve().parent / "lexicons")
    model = build(corpora(folder), tomllib.loads(PHRASES.read_text("utf-8")), words)
    model.save(output)
    say(f"Wrote {model.name} to {output}")


if __name__ == "__main__":
    main()
