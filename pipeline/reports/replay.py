"""Labelled comments, scored once and replayed through the second stage as often as wanted."""

import heapq
from collections.abc import Callable, Iterable
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from pipeline.classifier.labels import LABELS, NEGATIVE, ONE, UNKNOWN
from pipeline.columnar.spans import Ints
from pipeline.context.events import EVENT, NO_CONTEXT, VERDICT, StructArray
from pipeline.errors import InputError, SettingsError
from pipeline.files.labelled import Labels
from pipeline.files.ordering import time_order
from pipeline.files.scoring import OnDropped
from pipeline.intake.comments import Batch
from pipeline.intake.fields import paths_in
from pipeline.intake.rejects import Reject
from pipeline.job.stages import Corrector, Scorer
from pipeline.settings import Settings

_STEP = 1 << 16  # events corrected at once
_MAX_DOUBTFUL, _QUOTED_CHARACTERS = 500, 280


class LabelledStream(NamedTuple):
    """Events in stream order. `truth` has a label for each primary event: UNKNOWN if the row had none."""

    events: StructArray
    partitions: Ints
    truth: Ints
    names: dict[tuple[int, int], str]  # of the contexts, by their keys
    model: str
    doubtful: dict[int, tuple[str, str]]  # the id and text of the comments whose raw scores are furthest from the truth

    @property
    def comments(self) -> StructArray:
        return self.events.compress(self.events["is_primary"] == 1)


def confidence_in(labels: Ints, negative: NDArray[np.uint16], neutral: NDArray[np.uint16]) -> NDArray[np.float64]:
    """The probability that fixed-point scores give to each comment's true label; 1 where it has no label."""
    opinion = 1 - neutral / ONE
    shares = [opinion * (1 - negative / ONE), opinion * negative / ONE, neutral / ONE, np.ones(len(labels))]
    return np.asarray(np.choose(labels, shares))


def score_labelled(
    batches: Callable[[int | None], Iterable[Batch]], settings: Settings, on_dropped: OnDropped
) -> LabelledStream:
    """`batches` is as `Source.batches`. Raises InputError if no row is labelled negative or positive."""
    scorer = Scorer(settings.carrying_all())
    labels = Labels(settings, required=False)
    answers = {path for source in labels.fields.sources.values() for path in paths_in(source)}
    for name, source in scorer.intake.fields.sources.items():
        if answers & set(paths_in(source)):
            raise SettingsError(f"--field {name}={source} would give the answer away")
    names: dict[tuple[int, int], str] = {}
    parts = [(np.empty(0, EVENT), np.empty(0, np.int64), np.empty(0, np.int64))]
    doubtful: list[tuple[float, int, str, str]] = []  # confidence, entry, id and text
    count = 0
    for batch in batches(scorer.step):
        comments, dropped = scorer.intake.read(batch)
        (scored, partitions, rows), _ = scorer.score_read(comments, dropped, batch.times)
        truth, keys = np.full(len(rows), UNKNOWN), scored.events[["high", "low"]].tolist()
        for entry in np.flatnonzero(scored.events["is_primary"]).tolist():
            if keys[entry] not in names:
                names[keys[entry]] = scored.part(entry, "context").decode()
            try:
                truth[entry] = LABELS.index(labels.of(scored.part(entry, "comment")) or "unknown")
            except ValueError as error:
                dropped[int(rows[entry])] = Reject("BadField", str(error))
        labels.check_numbers(whole=False)
        on_dropped(batch, dropped)
        kept = ~np.isin(rows, list(dropped))
        events, places = scored.events[kept], np.searchsorted(comments.rows, rows[kept])
        parts.append((events, partitions[kept], truth[kept]))
        confidence = confidence_in(truth[kept], events["negative"], events["neutral"])
        entries = np.argsort(confidence, kind="stable")[: min(_MAX_DOUBTFUL, np.count_nonzero(confidence < 0.5))]
        ids, texts = (column.take(places[entries]).strings() for column in (comments.ids, comments.texts))
        quotes = [(text or "")[:_QUOTED_CHARACTERS] for text in texts]
        doubtful += zip(confidence[entries].tolist(), (count + entries).tolist(), map(str, ids), quotes, strict=True)
        doubtful, count = heapq.nsmallest(_MAX_DOUBTFUL, doubtful), count + len(events)
    labels.check_numbers()
    events = np.concatenate([part[0] for part in parts], dtype=EVENT)
    partitions, truth = np.concatenate([part[1] for part in parts]), np.concatenate([part[2] for part in parts])
    if not (truth <= NEGATIVE).any():
        raise InputError("no row is labelled negative or positive: give the rows a `label`, or `stars` out of five")
    order = time_order(events["time_ms"])
    events = events[order]
    is_comment, numbers = events["is_primary"] == 1, np.empty(len(events), np.int64)
    numbers[order] = is_comment.cumsum() - 1  # each entry's place among the comments, in stream order
    quoted = {int(numbers[entry]): (name, text) for _, entry, name, text in doubtful}
    return LabelledStream(events, partitions[order], truth[order][is_comment], names, scorer.model.name, quoted)


def replay(stream: LabelledStream, settings: Settings) -> StructArray:
    """A verdict for each comment, from a table that starts empty."""
    corrector, verdicts = Corrector(settings), np.empty(len(stream.events), VERDICT)
    for start in range(0, len(verdicts), _STEP):
        step = slice(start, start + _STEP)
        verdicts[step] = corrector.correct(stream.events[step], stream.partitions[step], 0.0)[0]
    return verdicts.compress(stream.events["is_primary"] == 1)


def shuffled(stream: LabelledStream, seed: int = 0) -> LabelledStream:
    """The same comments in the same order, assigned at random to contexts of the same sizes."""
    events, partitions = stream.events.copy(), stream.partitions.copy()
    places = np.flatnonzero((events["kind"] != NO_CONTEXT) & (events["is_primary"] == 1))
    dealt = np.random.default_rng(seed).permutation(places)
    for column in (events["high"], events["low"], events["kind"], partitions):
        column[places] = column[dealt]
    return stream._replace(events=events, partitions=partitions)


def threads_of(comments: StructArray) -> Ints:
    """A number for each comment's context. A comment without one has a number to itself."""
    keys = np.where(comments["kind"] == NO_CONTEXT, np.arange(len(comments), dtype=np.uint64), comments["high"])
    return np.unique(keys, return_inverse=True)[1].astype(np.int64)
