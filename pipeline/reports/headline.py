"""How often the label that users get is right, in all three classes. A neutral or unknown call on an opinion is a miss."""

import numpy as np
from msgspec import Struct

from pipeline.classifier.labels import LABELS, NEGATIVE, NEUTRAL, POSITIVE, UNKNOWN
from pipeline.context.events import StructArray
from pipeline.reports.replay import LabelledStream, confidence_in

MAX_MISSES = 10
_CLASSES = (NEGATIVE, NEUTRAL, POSITIVE)
# The least macro recall of each verdict.
_VERDICTS = (
    (0.85, "Good: single labels can mostly be relied on."),
    (0.70, "Fair: good enough for trends, but read a comment before you act on its label."),
    (0.55, "Weak: only large changes over many comments can be trusted."),
    (0.00, "Poor: do not rely on these labels."),
)


class Miss(Struct):
    id: str
    text: str
    expected: str
    label: str
    confidence: float  # in the expected label


class Headline(Struct):
    """Only the classes that the file has are in `recall`, `confusion` and the two means."""

    rule: str
    labelled: int
    accuracy: float
    macro_recall: float
    macro_f1: float
    majority_share: float  # the accuracy of always giving the commonest label
    recall: dict[str, float]
    confusion: dict[str, dict[str, int]]  # by expected label, then by the label given
    verdict: str
    worst_misses: list[Miss]


def headline(stream: LabelledStream, verdicts: StructArray, rule: str) -> Headline:
    """`verdicts` are the stream's under `rule`."""
    labelled = stream.truth != UNKNOWN
    cells = np.bincount((stream.truth * 4 + verdicts["label"])[labelled], minlength=16).reshape(4, 4)
    classes = [label for label in _CLASSES if cells[label].any()]
    right, sizes, calls = cells.diagonal()[classes], cells.sum(axis=1)[classes], cells.sum(axis=0)[classes]
    recall = {LABELS[label]: float(share) for label, share in zip(classes, right / sizes, strict=True)}
    macro_recall, accuracy = float(np.mean(right / sizes)), float(right.sum() / sizes.sum())
    # A class that is mostly missed, or many misses in all, must not hide behind the mean.
    grade = min(macro_recall, accuracy, min(recall.values()) + 0.2)
    return Headline(
        rule,
        int(sizes.sum()),
        accuracy,
        macro_recall,
        float(np.mean(2 * right / (sizes + calls))),
        float(sizes.max() / sizes.sum()),
        recall,
        {LABELS[row]: {LABELS[call]: int(cells[row, call]) for call in (*_CLASSES, UNKNOWN)} for row in classes},
        next(words for least, words in _VERDICTS if grade >= least),
        _worst_misses(stream, verdicts),
    )


def _worst_misses(stream: LabelledStream, verdicts: StructArray) -> list[Miss]:
    """Those with the least confidence in the expected label, each text once."""
    confidence = confidence_in(stream.truth, verdicts["negative"], stream.comments["neutral"])
    misses: dict[str, Miss] = {}
    for row in sorted(stream.doubtful, key=lambda row: confidence[row]):
        (name, text), expected, label = stream.doubtful[row], stream.truth[row], verdicts["label"][row]
        if label != expected:
            misses.setdefault(text, Miss(name, text, LABELS[expected], LABELS[label], round(confidence[row].item(), 4)))
    return list(misses.values())[:MAX_MISSES]
