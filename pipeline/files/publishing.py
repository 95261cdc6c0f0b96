"""A file's comments as they are published: checked, under the usual field names, and in time order."""

from collections.abc import Iterable, Iterator
from pathlib import Path

import msgspec
import numpy as np

from pipeline.columnar.spans import Ints, Spans
from pipeline.files.ordering import time_order
from pipeline.files.reading import STANDARD_INPUT, open_source
from pipeline.files.scoring import OnDropped
from pipeline.files.spool import Spool
from pipeline.intake.comments import Batch, Comments, Intake
from pipeline.intake.json_parts import members_of
from pipeline.intake.times import NO_TIME
from pipeline.kafka.publish import input_topic, largest_comment, publish
from pipeline.settings import Settings
from pipeline.system.terminal import say

_STEP_BYTES = 2 << 20
Outgoing = tuple[Spans, Spans, Ints]  # threads, records and times


def publish_file(settings: Settings, file: Path, on_dropped: OnDropped, quiet: bool = False) -> int:
    """Write a file's comments to the input topic, and return how many there were. Raises InputError or TryAgain."""
    opened = None if file == STANDARD_INPUT else open_source(file, settings, say, quiet=quiet)
    topic = input_topic(settings)
    source = opened or open_source(file, settings, say)  # connect to Kafka before blocking on standard input
    parts = outgoing(source.batches(), source.settings, largest_comment(topic), on_dropped)
    if file != STANDARD_INPUT:
        parts = in_time_order(parts)
    return publish(settings, topic, ((threads, values) for threads, values, _ in parts))


def outgoing(batches: Iterable[Batch], settings: Settings, limit: int, on_dropped: OnDropped) -> Iterator[Outgoing]:
    intake = Intake(settings.carrying_all(), limit)
    moved = [name for name, source in intake.fields.sources.items() if source != name]
    for batch in batches:
        comments, dropped = intake.read(batch)
        on_dropped(batch, dropped)
        names = [*moved, "timestamp"] if batch.time_parser and batch.time_parser.respelled else moved
        yield comments.threads, _with_usual_names(comments, names) if names else comments.carried, comments.times


def _with_usual_names(comments: Comments, names: list[str]) -> Spans:
    """Add the fields that were found elsewhere, so that a pipeline reads them without `--field`."""
    texts = {"text": comments.texts, "id": comments.ids, "thread": comments.threads, "url": comments.urls}
    columns = {name: texts[name].strings() for name in names if name in texts}
    if "timestamp" in names:
        times = comments.times.tolist()
        columns["timestamp"] = [None if ms == NO_TIME else f"{np.datetime64(ms, 'ms')}Z" for ms in times]
    documents = enumerate(comments.carried.items())
    return Spans.of(
        [
            msgspec.json.encode(members_of(old or b"") | {name: columns[name][row] for name in names})
            for row, old in documents
        ]
    )


def in_time_order(parts: Iterable[Outgoing]) -> Iterator[Outgoing]:
    with Spool() as spool:
        places, all_times = [np.zeros((4, 0), np.int64)], [np.zeros(0, np.int64)]
        for threads, values, times in parts:
            own = []
            for column in (threads, values):
                start = spool.put(column.data).start
                own += [np.where(column.starts < 0, -1, column.starts + start), column.ends - column.starts]
            places.append(np.stack(own))
            all_times.append(times)
        times = np.concatenate(all_times)
        order, table = time_order(times), np.concatenate(places, axis=1)
        del places, all_times
        ends = np.cumsum(table[3, order])
        for rows in np.split(order, np.flatnonzero(np.diff(ends // _STEP_BYTES)) + 1):
            threads, values = (
                Spans.of(
                    [spool.read(start, size) if size else None for start, size in table[i : i + 2, rows].T.tolist()]
                )
                for i in (0, 2)
            )
            yield threads, values, times[rows]
