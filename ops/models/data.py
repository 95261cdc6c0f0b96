"""The labelled texts of the recipes: cleaned, kept apart from every test, and split for training and validation."""

import functools
import json
import re
import zlib
from collections.abc import Iterable
from pathlib import Path
from typing import NamedTuple, get_args

from ops.corpora import FOLDER, rows
from pipeline.classifier.cleanup import clean
from pipeline.classifier.examples import LabelledText, TrueLabel
from pipeline.classifier.teaching import general_check
from pipeline.columnar.spans import Spans

LABELS: tuple[TrueLabel, ...] = get_args(TrueLabel)
WRITTEN = "written"  # the name under which the model-labelled comments stand among the corpora
# No bundled model learns from these, so they show what users get.
LEFT_OUT = ("ss-twitter", "senti4sd", "api-reviews", "fintweets", "germeval17-de", "steam-fm2015", "mallcz")
# Here `neutral` means lukewarm or mixed, not "states no opinion".
LUKEWARM = ("cameras", "amazon-en", "amazon-de", "amazon-fr", "amazon-ja", "csfd", "mallcz", "sst3", "vsfc-vi")
VALIDATION_SHARE, BEHAVIOURAL_SHARE = 25, 10  # one text in this many

_COMMENTS = Path(__file__).with_name("comments")
_REPORTED = Path(__file__).parents[2] / "tests" / "classifier" / "reported.jsonl"


class Written(NamedTuple):
    """A model-labelled comment."""

    language: str
    kind: str
    label: TrueLabel
    text: str


class Split(NamedTuple):
    training: list[LabelledText]
    validation: list[LabelledText]


def cleaned(texts: Iterable[str]) -> list[str]:
    return [text or "" for text in clean(Spans.of(list(texts))).strings()]


def _fingerprint(text: str) -> str:
    """The same for copies of a cleaned text that corpora have cut off, tokenised or put in another case."""
    return re.sub(r"https?|[\s!-/:-@\[-`{-~’…\ufe0f]", "", text.casefold())[:60]


def _is_one_in(share: int, text: str, salt: str) -> bool:
    return zlib.crc32(f"{salt}{_fingerprint(text)}".encode()) % share == 0


def written(*, behavioural: bool) -> list[Written]:
    """The comments that are set aside as the behavioural test, or all the others."""
    files = [*sorted(_COMMENTS.glob("*.tsv")), general_check.COMMENTS]  # the package has some of those set aside
    lines = [line for path in files for line in path.read_text("utf-8").splitlines()]
    comments = [Written(*line.split("\t")) for line in lines]
    return [row for row in comments if _is_one_in(BEHAVIOURAL_SHARE, row.text, "behavioural") == behavioural]


@functools.cache
def _test_fingerprints() -> set[str]:
    """Of all test texts but the shortest, such as "thanks", which any two corpora share; and of all reported ones."""
    texts = [row["text"] for path in FOLDER.glob("*/test.jsonl.gz") for row in rows(f"{path.parent.name}/test")]
    tested = {mark for mark in map(_fingerprint, cleaned(texts)) if len(mark) >= 15}
    reported = (json.loads(line)["text"] for line in _REPORTED.read_text("utf-8").splitlines())
    return tested | set(map(_fingerprint, cleaned(reported)))


def untested(examples: Iterable[LabelledText]) -> list[LabelledText]:
    """Those that are in no test. Corpora overlap: `sb10k-de` trains on tweets that `umsab-de` tests on."""
    return [example for example in examples if _fingerprint(example.text) not in _test_fingerprints()]


def labelled(name: str, part: str) -> list[LabelledText]:
    """A corpus's `train` or `test` rows, as they are, that have one of our three labels."""
    wanted = {*LABELS} - ({"neutral"} if name in LUKEWARM else set())
    return [LabelledText(row["text"], row["label"]) for row in rows(f"{name}/{part}") if row["label"] in wanted]


@functools.cache
def split(name: str) -> Split:
    raw = [LabelledText(row.text, row.label) for row in written(behavioural=False)] if name == WRITTEN else None
    raw = raw or labelled(name, "train")
    texts = cleaned(example.text for example in raw)
    parts = Split([], [])
    for example in untested(LabelledText(text, row.label) for text, row in zip(texts, raw, strict=True) if text):
        parts[_is_one_in(VALIDATION_SHARE, example.text, "validation")].append(example)
    return parts
