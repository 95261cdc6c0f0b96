"""Picks the comments of a file that are most worth a person's label, and writes them as a sheet that `train` reads."""

import math
from typing import BinaryIO

import numpy as np

from pipeline.classifier.labels import LABELS, labels_of
from pipeline.classifier.model import Model
from pipeline.columnar.spans import Spans
from pipeline.files.labelled import AT_RANDOM, PICKED
from pipeline.files.reading import Source
from pipeline.files.scoring import OnDropped
from pipeline.files.tables import Columns, write_sheet
from pipeline.intake.comments import Intake

_POOL_FOR_SLOW, _POOL = 15, 100  # comments that are scored for each one that is picked
_LONGEST = 30_000  # characters: a spreadsheet's cell holds 32,767


def review(source: Source, model: Model, count: int, on_dropped: OnDropped) -> Columns:
    """Up to `count` distinct texts, in random order: a third at random, and the others those that the model doubts most."""
    pool = _sample(source, count * (_POOL_FOR_SLOW if model.step else _POOL), on_dropped)
    scores = model.score(Spans.of([text for _, text in pool]))
    logits, readable, at_random = np.sort(scores.logits()), np.flatnonzero(scores.known), math.ceil(count / 3)
    doubtful = at_random + np.argsort((logits[:, 2] - logits[:, 1])[at_random:], kind="stable")[: count - at_random]
    chosen = np.random.default_rng(0).permutation(np.concatenate([np.arange(min(at_random, len(readable))), doubtful]))
    rows, labels = readable[chosen].tolist(), labels_of(*scores)
    return {
        "text": [pool[row][1] for row in rows],
        "label": [""] * len(rows),
        "predicted": [LABELS[labels[row]] for row in rows],
        PICKED: [AT_RANDOM if number < at_random else "doubtful" for number in chosen],
        "id": [pool[row][0] for row in rows],
    }


def write_review(sheet: Columns, file: BinaryIO) -> None:
    write_sheet(dict.fromkeys(sheet, str), [sheet], file)


def _sample(source: Source, size: int, on_dropped: OnDropped) -> list[tuple[str, str]]:
    """Ids and texts in random order, without copies. It is a bottom-k reservoir sample, so any prefix is a sample too."""
    intake = Intake(source.settings.carrying_all(), timed=False, documents=False)
    chance, kept, limit = np.random.default_rng(0), dict[str, tuple[float, str, str]](), 1.0
    for batch in source.batches():
        comments, dropped = intake.read(batch)
        on_dropped(batch, dropped)
        lots = chance.random(len(comments.rows))
        comments, lots = comments.take(np.flatnonzero(lots < limit)), lots[lots < limit]
        for lot, name, text in zip(lots.tolist(), comments.ids.strings(), comments.texts.strings(), strict=True):
            if text and len(text) <= _LONGEST and lot < kept.get(key := " ".join(text.casefold().split()), (1.0,))[0]:
                kept[key] = lot, name or "", text
        if len(kept) > size:
            limit = sorted(lot for lot, _, _ in kept.values())[size]
            kept = {key: entry for key, entry in kept.items() if entry[0] < limit}
    return [(name, text) for _, name, text in sorted(kept.values())]
