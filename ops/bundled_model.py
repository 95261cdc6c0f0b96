"""The recipe of the bundled model: `python ops/bundled_model.py CORPORA`. docs/models.md credits its data.

CORPORA holds `<name>/{train,test}.jsonl.gz` and `sentences/<name>.jsonl.gz`; `lexicons/` lies beside it.
"""

from collections import Counter
from collections.abc import Iterable
from pathlib import Path

import click
import numpy as np

from pipeline.classifier.examples import Example, Label
from pipeline.classifier.model import BUNDLED, Model
from pipeline.classifier.training import train
from pipeline.cli.terminal import say
from pipeline.files.labelled import read_examples
from pipeline.spans import Spans

TABLE_BITS = 20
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
NEGATION_REACH = 4

# The corpora have next to no emoji. These are model-labelled.
SYMBOLS: dict[Label, str] = {
    "positive": """😀 😃 😄 😁 😆 😊 ☺ 🙂 😇 😍 🥰 😘 😗 😙 😚 😋 😎 🤩 🥳 🤗 😌 😂 🤣 😺 😸 😻 ❤ ♥ ♡ ❣ 🧡 💛 💚 💙 💜 🤍 💕 💞
    💓 💗 💖 💘 💝 👍 👌 👏 🙌 💪 🤘 🫶 🎉 🎊 ✨ 🌟 💯 🔥 🏆 🥇 ✅ 🚀 :) :-) :D :-D ;) ;-) =) <3 ^^""",
    "negative": """😞 😔 😟 😕 🙁 ☹ 😣 😖 😫 😩 😢 😭 😤 😠 😡 🤬 😨 😰 😥 😓 😒 🙄 😑 😬 😧 😦 🤢 🤮 👿 😾 😿 💔 👎 🖕 💩 🤡
    🤦 🗑 ❌ 🚫 ⛔ 💢 🥱 :( :-( :/ :-/ =( >:( </3""",
}

# Most corpora have no neutral texts at all, so those that there are count for more.
NEUTRAL_TWEET_WEIGHT, NEUTRAL_SENTENCE_WEIGHT = 1.5, 4.0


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
    sets["tweets"] = balanced(list(read_examples(folder / "tweets" / "train.jsonl.gz")), neutral=NEUTRAL_TWEET_WEIGHT)
    for name in SENTENCES + POLAR_SENTENCES:
        examples = list(read_examples(folder / "sentences" / f"{name}.jsonl.gz"))
        sets[name] = balanced(examples if name in SENTENCES else polar(examples), neutral=NEUTRAL_SENTENCE_WEIGHT)
    return sets


def hints(lexicons: Path) -> list[Example]:
    """The opinion lexicon's words, plain and negated, and the symbols."""
    words, negated, symbols = [], [], []
    sides: tuple[tuple[Label, Label], ...] = (("positive", "negative"), ("negative", "positive"))
    for label, opposite in sides:
        lines = (lexicons / f"{label}-words.txt").read_text("latin-1").splitlines()
        entries = [line for line in lines if line.isalpha()]
        words += [Example(word, label) for word in entries]
        negated += [Example(f"not {word}", opposite) for word in entries]
        symbols += [Example(symbol, label) for symbol in SYMBOLS[label].split()] * 20
    return balanced(words) + balanced(negated, weight=0.5) + symbols


def shifters() -> dict[str, int]:
    return dict.fromkeys(NEGATORS.split(), NEGATION_REACH) | dict.fromkeys(CLAUSE_ENDS.split(), 0)


def report(model: Model, folder: Path) -> None:
    """Print the table of docs/models.md."""
    print("| test file | accuracy | balanced accuracy | calibration error | called neutral | unknown |")
    print("|---|---|---|---|---|---|")
    for name in ("tweets", *REVIEWS, "mallcz"):
        examples = polar(read_examples(folder / name / "test.jsonl.gz"))
        scores = model.score(Spans.of([example.text for example in examples]))
        truth = np.array([example.label == "negative" for example in examples])
        right = (scores.negative > 0.5) == truth
        gaps = np.bincount((scores.negative * 10).astype(int), scores.negative - truth)
        print(
            f"| {name} | {100 * right.mean():.1f} | {50 * (right[truth].mean() + right[~truth].mean()):.1f} "
            f"| {abs(gaps).sum() / len(truth):.3f} | {(scores.neutral > 0.5).mean():.1%} | {1 - scores.known.mean():.1%} |"
        )
    examples = list(read_examples(folder / "tweets" / "test.jsonl.gz"))
    scores = model.score(Spans.of([example.text for example in examples]))
    called = np.select(
        [~scores.known, scores.neutral > 0.5, scores.negative > 0.5], ["", "neutral", "negative"], "positive"
    )
    labels = np.array([example.label for example in examples])
    recall = np.mean([(called[labels == label] == label).mean() for label in np.unique(labels)])
    print(f"\n{model.name}: macro recall over three classes on tweets {100 * recall:.1f}")


@click.command(help=__doc__)
@click.argument("folder", metavar="CORPORA", type=click.Path(exists=True, file_okay=False, path_type=Path))
@click.option("-o", "--output", type=Path, default=BUNDLED, help="Write here instead of into the package.")
def main(folder: Path, output: Path) -> None:
    examples = [example for examples in corpora(folder).values() for example in examples]
    words = hints(folder.resolve().parent / "lexicons")
    model = train(
        examples, "general", hints=words, shifters=shifters(), triples=False, max_bits=TABLE_BITS, progress=say
    ).model
    model.save(output)
    report(model, folder)


if __name__ == "__main__":
    main()
