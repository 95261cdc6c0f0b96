"""Packs entries for `scored`. Those of all input partitions share records, or N partitions would make N² small ones."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np

from pipeline.columnar.spans import Ints, Spans, read_only
from pipeline.context.events import EVENT, TEXT, Scored
from pipeline.context.routing import by_partition
from pipeline.kafka.records import TopicPartition, Write
from pipeline.kafka.topics import Topic
from pipeline.streaming import origins
from pipeline.streaming.scored_format import pack


class RoutedEntries(NamedTuple):
    """Entries from one input partition, each with its partition of `scored` and its comment's offset."""

    scored: Scored
    partitions: Ints
    origin: TopicPartition
    offsets: Ints


def repartitioned(parts: Sequence[RoutedEntries], topic: Topic, limit: int) -> Iterator[Write]:
    """Each input partition's entries keep their order. One model must have scored them all."""
    for source in dict.fromkeys(part.origin.topic for part in parts):
        own = [part for part in parts if part.origin.topic == source]
        scored, counts = _joined([part.scored for part in own]), [len(part.offsets) for part in own]
        partitions, places = np.concatenate([part.partitions for part in own]), np.empty(sum(counts), origins.PLACE)
        places["partition"] = np.repeat([part.origin.partition for part in own], counts)
        places["offset"] = np.concatenate([part.offsets for part in own])
        entries, _ = by_partition(partitions, topic.partitions)
        values, firsts = pack(scored, entries, limit - origins.FIXED_BYTES, origins.ENTRY_BYTES, partitions)
        headers = origins.headers(source, places.take(entries), firsts)
        yield Write(topic.name, partitions[entries[firsts[:-1]]].tolist(), Spans.nulls(values.size), values, headers)


def _joined(parts: list[Scored]) -> Scored:
    if len(parts) == 1:
        return parts[0]
    # Structured arrays are joined as bytes, which is many times as fast.
    events = np.concatenate([part.events.view(np.uint8) for part in parts]).view(EVENT)
    texts = np.concatenate([part.texts.view(np.uint8) for part in parts]).view(TEXT)
    shifts = np.cumsum([0, *(len(part.data) for part in parts[:-1])])
    texts["at"] += np.repeat(shifts, [len(part.events) for part in parts])
    return Scored(events, texts, read_only(np.concatenate([part.data for part in parts])), parts[0].model)
