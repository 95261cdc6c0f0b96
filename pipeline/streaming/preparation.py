"""What a worker settles before it joins the group: the topics, the layout, and where a first run begins."""

import asyncio
from collections.abc import Mapping, Sequence

from pipeline.broker import topics as topic_admin
from pipeline.broker.cluster import Cluster, Refused
from pipeline.broker.reader import Reader
from pipeline.broker.topics import Topic
from pipeline.broker.writer import Writer
from pipeline.errors import SettingsError
from pipeline.intake.times import parse_time
from pipeline.settings import Settings
from pipeline.streaming import checkpoints
from pipeline.streaming.checkpoints import Checkpoint, Layout
from pipeline.streaming.outbox import Outbox

START_OVER = "start afresh under another --prefix, with --input-topic and --start TIME to go on where this one stopped"


async def prepare(
    settings: Settings, stage: str, patience: float, names: Sequence[str] = topic_admin.STREAM
) -> dict[str, Topic]:
    """Raises SettingsError if this worker would corrupt what is stored."""
    if settings.start not in ("earliest", "latest") and parse_time(settings.start) is None:
        raise SettingsError(
            f"--start {settings.start!r} must be earliest, latest, or a time such as 2027-01-31T09:00:00Z"
        )
    with Cluster(settings, patience) as cluster:
        await cluster.reach()
        cluster.patience = max(patience, 20)
        topics = await asyncio.to_thread(topic_admin.ensure, settings, names)
        scored, changelog = topics["scored"], topics["contexts-changelog"]
        if scored.partitions != changelog.partitions:
            raise SettingsError(
                f"{scored.name} has {scored.partitions} partitions and {changelog.name} has {changelog.partitions}, "
                f"but they must match: make them again if they are empty, or {START_OVER}"
            )
        if not await _claim(cluster, topics, stage, None):
            for attempts_left in range(5, -1, -1):  # workers that start together fence each other
                try:
                    await _claim(cluster, topics, stage, Writer(cluster, f"{settings.prefix}.setup"))
                    break
                except Refused:
                    if not attempts_left:
                        raise
    return topics


async def _claim(cluster: Cluster, topics: Mapping[str, Topic], stage: str, writer: Writer | None) -> bool:
    """Check the layout and store what a first run must. Without a writer, only say whether all of it is stored."""
    settings, source, outbox = cluster.settings, topics["comments"], Outbox(topics)
    if writer:
        await writer.open()
    ours = Layout(topics["scored"].partitions, settings.keyword_hours, settings.thread_days)
    if stored := await checkpoints.load(cluster, topics, "layout", Layout, wait=bool(writer)):
        _compare(ours, stored, topics)
    else:
        checkpoints.save(outbox, "layout", ours)
    begun = f"{stage}/{source.name}"
    if not await checkpoints.load(cluster, topics, begun, checkpoints.Stored, wait=bool(writer)):
        checkpoints.save(outbox, begun, checkpoints.Stored())
        for partition in range(source.partitions if writer else 0):
            offset = await _first_offset(Reader(cluster, source.name, partition), settings.start)
            checkpoints.save(outbox, checkpoints.lane_key(stage, source.name, partition), Checkpoint(source.id, offset))
    if writer and outbox.batches:
        await writer.commit(outbox.batches)
    return not outbox.batches


async def _first_offset(reader: Reader, start: str) -> int:
    if start == "latest":
        return await reader.last_offset(committed=True)
    time_ms = parse_time(start)
    return await (reader.first_offset() if time_ms is None else reader.offset_at(time_ms))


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
