"""Model-labelled comments in many languages, on which no bundled model was trained.

Teaching learns from some, so that a model keeps what it knew. The others are the general check, which shows whether it did.
"""

from pathlib import Path
from typing import cast

from pipeline.classifier.examples import LabelledText, TrueLabel

COMMENTS = Path(__file__).with_name("general_comments.tsv")
_ANCHORS = 400


def anchors_and_check() -> tuple[list[LabelledText], list[LabelledText]]:
    rows = [line.split("\t") for line in COMMENTS.read_text("utf-8").splitlines()]
    examples = [LabelledText(text, cast(TrueLabel, label)) for _language, _kind, label, text in rows]
    return examples[:_ANCHORS], examples[_ANCHORS:]
