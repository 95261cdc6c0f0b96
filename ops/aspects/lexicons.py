"""Makes the tables in `pipeline/aspects/data`: `python -m ops.aspects.lexicons`."""

import gzip
import importlib
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator

from ops import corpora
from pipeline.aspects.english import WORD
from pipeline.aspects.lexicon import DATA, STRONG_SENSE, polarity_of

LEXICONS = corpora.FOLDER.parent / "lexicons"


def write(name: str, credit: str, rows: Iterable[Iterable[object]]) -> None:
    lines = [f"# {credit}", *sorted("\t".join(map(str, row)) for row in rows), ""]
    (DATA / f"{name}.tsv.gz").write_bytes(gzip.compress("\n".join(lines).encode(), mtime=0))


def sentiwordnet() -> Iterator[tuple[object, ...]]:
    senses = defaultdict(list)
    with gzip.open(LEXICONS / "SentiWordNet_3.0.0.txt.gz", "rt") as lines:
        for pos, _, positive, negative, words, *_ in (line.split("\t") for line in lines if line[0] in "anrv"):
            for word, rank in (entry.split("#") for entry in words.split() if "_" not in entry):
                senses[word, pos].append((1 / int(rank), float(positive), float(negative)))
    for (word, pos), own in senses.items():
        positive, negative = (sum(sense[0] * sense[side] for sense in own) / sum(s[0] for s in own) for side in (1, 2))
        first, *later = (p - n for _, p, n in sorted(own, reverse=True))
        two_sided = (
            abs(first) >= STRONG_SENSE and sum(sense * first < 0 and abs(sense) >= STRONG_SENSE for sense in later) >= 2
        )
        if polarity_of(positive, negative, two_sided) != "neutral":
            yield (
                word,
                pos,
                round(positive, 3),
                round(negative, 3),
                ("positive" if first > 0 else "negative") * two_sided,
            )


def opinion() -> dict[str, str]:
    files = {
        sign: (LEXICONS / f"{name}-words.txt").read_text("latin-1")
        for name, sign in (("positive", "+"), ("negative", "-"))
    }
    return {word: sign for sign, text in files.items() for word in text.splitlines() if word and word[0] != ";"}


def languages() -> dict[str, int]:
    """1 for an English word, and 0 for one of the commonest words of another language."""

    def counts(*names: str) -> Counter[str]:
        return Counter(
            word
            for name in names
            for row in corpora.rows(f"{name}/train")
            for word in WORD.findall(row["text"].lower())
        )

    ours, others = (
        counts("imdb", "tweets", "cameras", "amazon-en"),
        [counts(n) for n in ("amazon-de", "amazon-fr", "csfd")],
    )
    scales = [ours.total() / other.total() for other in others]
    english = set(filter(str.isalpha, opinion())) | {
        word
        for word, count in ours.items()
        if count >= 4
        and word.isascii()
        and all(other[word] * scale < 40 * count for other, scale in zip(others, scales, strict=True))
    }
    stops = [
        importlib.import_module(f"spacy.lang.{code}.stop_words").STOP_WORDS
        for code in ("es", "it", "pt", "nl", "pl", "sv")
    ]
    foreign = {word for other in others for word, _ in other.most_common(400)}.union(*stops)
    return dict.fromkeys(filter(str.isalpha, foreign), 0) | dict.fromkeys(english, 1)


if __name__ == "__main__":
    write(
        "sentiwordnet",
        "From SentiWordNet 3.0 (Baccianella, Esuli and Sebastiani), CC BY-SA: see README.md",
        sentiwordnet(),
    )
    write("opinion", "The opinion lexicon of Hu and Liu, CC BY 4.0: see README.md", opinion().items())
    write("english", "Words that tell English (1) from other languages (0)", languages().items())
