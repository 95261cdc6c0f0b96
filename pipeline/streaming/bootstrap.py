"""What a worker does before it joins the group: create the topics, check the layout, and store the starting offsets."""

import logging
import random
import time
from collections.abc import Mapping

from pipeline.errors import AccessDenied, Fenced, SettingsError, TryAgain
from pipeline.intake.times import parse_time
from pipeline.kafka import checkpoints, clients
from pipeline.kafka.checkpoints import Checkpoint, Layout, Stored
from pipeline.kafka.offsets import OffsetLookup, Offsets
from pipeline.kafka.profiles import Profile, profile_key
from pipeline.kafka.reader import RangeReader
from pipeline.kafka.topics import CORE_TOPICS, Topic, ensure
from pipeline.kafka.transactions import TransactionalProducer
from pipeline.settings import Settings
from pipeline.streaming.worker_config import WorkerConfig

log = logging.getLogger(__name__)

_ATTEMPTS = 6
START_OVER = "start afresh under another --prefix, with --input-topic and --start TIME to go on where this one stopped"


def prepare(config: WorkerConfig, stage: str, profile: Profile) -> dict[str, Topic]:
    """Returns the topics. Raises SettingsError if these settings would corrupt stored state, and TryAgain if Kafka is away."""
    settings = config.settings
    if settings.start not in (None, "earliest", "latest") and parse_time(settings.start or "") is None:
        raise SettingsError(
            f"--start {settings.start!r} must be earliest, latest, or a time such as 2027-01-31T09:00:00Z"
        )
    clients.reach(settings, config.timeout)
    topics = ensure(settings, [*CORE_TOPICS, *["aspects"] * (config.job == "aspects")])
    try:
        topics |= ensure(settings, ["replays"])
    except (SettingsError, AccessDenied) as error:  # all else works without it
        log.warning("dead letters cannot be replayed: %s", error)
    scored, changelog = topics["scored"], topics["contexts-changelog"]
    if scored.partitions != changelog.partitions:
        raise SettingsError(
            f"{scored.name} has {scored.partitions} partitions and {changelog.name} has {changelog.partitions}, "
            f"but they must match: make them again if they are empty, or {START_OVER}"
        )
    reader = RangeReader(settings)
    for attempts_left in reversed(range(_ATTEMPTS)):  # workers that start together fence each other
        try:
            if records := _missing(settings, reader, topics, stage, profile, wait=False):
                _store_missing(settings, reader, topics, stage, profile)
            if settings.start and config.is_first and _begun_key(stage, topics) not in records:
                log.warning(
                    "--start %s is ignored: the %s stage has read %s before, and goes on where it stopped. "
                    "To read from another place, run under another --prefix, with --input-topic",
                    *(settings.start, stage, topics["comments"].name),
                )
            break
        except (TryAgain, Fenced) as error:
            if not attempts_left or isinstance(error, AccessDenied):
                raise TryAgain(error) if isinstance(error, Fenced) else error from None
            time.sleep(random.random())
    return topics


def _store_missing(
    settings: Settings, reader: RangeReader, topics: Mapping[str, Topic], stage: str, profile: Profile
) -> None:
    """Store the first checkpoints in a transaction. It fences any other worker doing the same before it reads what is there."""
    producer = TransactionalProducer(settings, f"{settings.prefix}.setup", topics["checkpoints"].limit)
    if records := _missing(settings, reader, topics, stage, profile, wait=True):
        producer.begin()
        producer.write([checkpoints.as_write(records, topics)])
        producer.commit()


def _missing(
    settings: Settings, reader: RangeReader, topics: Mapping[str, Topic], stage: str, profile: Profile, wait: bool
) -> dict[str, Stored | Checkpoint]:
    """The records that are yet to be stored. Raises SettingsError if the stored layout differs from the settings."""
    source, records = topics["comments"], dict[str, Stored | Checkpoint]()
    begun, described = _begun_key(stage, topics), profile_key(profile.fingerprint)
    ours = Layout(topics["scored"].partitions, settings.keyword_hours, settings.thread_days)
    stored = checkpoints.read(reader, topics, ["layout", begun, described], wait=wait)
    if described not in stored:
        records[described] = profile
    if "layout" in stored:
        _compare(ours, checkpoints.decode(stored["layout"], Layout), topics)
    else:
        records["layout"] = ours
    if begun not in stored:
        records[begun] = Stored()
        for tp, offset in _first_offsets(reader.lookups, source, settings.start or "earliest").items():
            records[checkpoints.key_of(stage, tp)] = Checkpoint(source.id, offset)
    return records


def _begun_key(stage: str, topics: Mapping[str, Topic]) -> str:
    """The key of the record that says that a stage has its starting offsets for the input topic."""
    return f"{stage}/{topics['comments'].name}"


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
