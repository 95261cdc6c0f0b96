"""What a worker does before it joins the group: create the topics, check the layout, and store the starting offsets."""

import random
import time
from collections.abc import Mapping, Sequence

import msgspec

from pipeline.columnar.spans import Spans
from pipeline.errors import AccessDenied, Fenced, SettingsError, TryAgain
from pipeline.intake.times import parse_time
from pipeline.kafka import clients
from pipeline.kafka.offsets import OffsetLookup, Offsets
from pipeline.kafka.reader import RangeReader
from pipeline.kafka.topics import CORE_TOPICS, Topic, ensure
from pipeline.settings import Settings
from pipeline.streaming import checkpoints
from pipeline.streaming.checkpoints import Checkpoint, Layout, Stored
from pipeline.streaming.outbox import Write
from pipeline.streaming.producer import TransactionalProducer

_ATTEMPTS = 6
START_OVER = "start afresh under another --prefix, with --input-topic and --start TIME to go on where this one stopped"


def prepare(settings: Settings, stage: str, timeout: float, names: Sequence[str] = CORE_TOPICS) -> dict[str, Topic]:
    """Returns the topics. Raises SettingsError if these settings would corrupt stored state, and TryAgain if Kafka is away."""
    if settings.start not in ("earliest", "latest") and parse_time(settings.start) is None:
        raise SettingsError(
            f"--start {settings.start!r} must be earliest, latest, or a time such as 2027-01-31T09:00:00Z"
        )
    clients.reach(settings, timeout)
    topics = ensure(settings, names)
    scored, changelog = topics["scored"], topics["contexts-changelog"]
    if scored.partitions != changelog.partitions:
        raise SettingsError(
            f"{scored.name} has {scored.partitions} partitions and {changelog.name} has {changelog.partitions}, "
            f"but they must match: make them again if they are empty, or {START_OVER}"
        )
    reader = RangeReader(settings)
    for attempts_left in reversed(range(_ATTEMPTS)):  # workers that start together fence each other
        try:
            if _missing(settings, reader, topics, stage, wait=False):
                _store_missing(settings, reader, topics, stage)
            break
        except (TryAgain, Fenced) as error:
            if not attempts_left or isinstance(error, AccessDenied):
                raise TryAgain(error) if isinstance(error, Fenced) else error from None
            time.sleep(random.random())
    return topics


def _store_missing(settings: Settings, reader: RangeReader, topics: Mapping[str, Topic], stage: str) -> None:
    """Store the first checkpoints in a transaction. It fences any other worker doing the same before it reads what is there."""
    producer = TransactionalProducer(settings, f"{settings.prefix}.setup", topics["checkpoints"].limit)
    if records := _missing(settings, reader, topics, stage, wait=True):
        keys, values = Spans.of(list(records)), Spans.of([msgspec.json.encode(value) for value in records.values()])
        producer.begin()
        producer.write([Write(topics["checkpoints"].name, checkpoints.PARTITION, keys, values)])
        producer.commit()


def _missing(
    settings: Settings, reader: RangeReader, topics: Mapping[str, Topic], stage: str, wait: bool
) -> dict[str, Stored | Checkpoint]:
    """The records that a first run must store. Raises SettingsError if the stored layout differs from the settings."""
    source, records = topics["comments"], dict[str, Stored | Checkpoint]()
    begun, ours = (
        f"{stage}/{source.name}",
        Layout(topics["scored"].partitions, settings.keyword_hours, settings.thread_days),
    )
    stored = checkpoints.read(reader, topics, ["layout", begun], wait=wait)
    if "layout" in stored:
        _compare(ours, checkpoints.decode(stored["layout"], Layout), topics)
    else:
        records["layout"] = ours
    if begun not in stored:
        records[begun] = Stored()
        for tp, offset in _first_offsets(reader.lookups, source, settings.start).items():
            records[checkpoints.key_of(stage, tp)] = Checkpoint(source.id, offset)
    return records


def _first_offsets(lookups: OffsetLookup, source: Topic, start: str) -> Offsets:
    if start == "latest":
        return lookups.end_offsets(source.topic_partitions(), committed=True)
    time_ms = parse_time(start)
    return (
        lookups.first_offsets(source.topic_partitions())
        if time_ms is None
        else lookups.offsets_at(source.topic_partitions(), time_ms)
    )


def _compare(ours: Layout, stored: Layout, topics: Mapping[str, Topic]) -> None:
    if ours.partitions != stored.partitions:
        raise SettingsError(
            f"the state was built on {stored.partitions} partitions, but {topics['scored'].name} now has "
            f"{ours.partitions}, which would part contexts from their rows: {START_OVER}"
        )
    for name in ("keyword_hours", "thread_days"):
        if getattr(ours, name) != (theirs := getattr(stored, name)):
            flag = f"--{name.replace('_', '-')}"
            raise SettingsError(
                f"the state was built with the window {flag} {theirs:g}, not {getattr(ours, name):g}: "
                f"give every worker {flag} {theirs:g}, or {START_OVER}"
            )
