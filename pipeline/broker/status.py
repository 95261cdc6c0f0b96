"""How a pipeline is doing, as the cluster sees it."""

import asyncio
import contextlib
from collections import Counter
from typing import Any

from pipeline.broker.cluster import Cluster
from pipeline.broker.dead_letters import describe
from pipeline.broker.reader import Reader
from pipeline.broker.topics import Topic, administrator, ensure
from pipeline.errors import AccessDenied, SettingsError
from pipeline.settings import Settings

_STAGES = (  # each with its input and its job
    ("classifier", "comments", "sentiment"),
    ("context", "scored", "sentiment"),
    ("aspects", "comments", "aspects"),
)
_LETTERS_READ = 100_000


async def status(settings: Settings) -> dict[str, Any]:
    """Lag is in offsets of committed input; one of `scored` holds many comments. The total is the main stream's."""
    with Cluster(settings, patience=5) as cluster:
        await cluster.reach()
        topics = await asyncio.to_thread(ensure, settings, ["comments", "scored", "dead-letters"], create=False)
        offsets, workers = await asyncio.to_thread(_groups, settings)
        stages: list[dict[str, Any]] = []
        for stage, source, job in _STAGES:
            if job not in offsets:
                continue
            lags = []
            for partition in range(topics[source].partitions):
                reader = Reader(cluster, topics[source].name, partition)
                done = max(offsets[job].get((reader.topic, partition), 0), await reader.first_offset())
                lags.append(max(0, await reader.last_offset(committed=True) - done))
            stages.append({"stage": stage, "topic": topics[source].name, "lag": sum(lags), "partitions": lags})
        letters = await _dead_letters(cluster, topics["dead-letters"])
    lag = sum(stage["lag"] for stage in stages if stage["stage"] != "aspects")
    return {"lag": lag, "stages": stages, "workers": workers, "dead_letters": letters}


def _groups(settings: Settings) -> tuple[dict[str, dict[tuple[str, int], int]], list[dict[str, Any]]]:
    """The offsets of each job that has run, and the workers. A user who runs no aspects needs no ACL for them."""
    offsets, groups = {}, settings.groups()
    workers: list[dict[str, Any]] = []
    with contextlib.suppress(SettingsError, AccessDenied):
        ensure(settings, ["aspects"], create=False)
        done, workers = _group(settings, groups["aspects"])
        if done or workers:
            offsets["aspects"] = done
    offsets["sentiment"], main = _group(settings, groups["sentiment"])
    return offsets, sorted([*main, *workers], key=lambda worker: worker["name"])


def _group(settings: Settings, group: str) -> tuple[dict[tuple[str, int], int], list[dict[str, Any]]]:
    workers = []
    with administrator(settings) as admin:
        offsets = {tuple(place): at.offset for place, at in admin.list_group_offsets(group)[group].items()}
        for member in admin.describe_groups([group])[group]["members"]:
            assignment = member["member_assignment"] or {}
            held = sum(len(topic["partitions"]) for topic in assignment.get("assigned_partitions", ()))
            host = member["client_host"].lstrip("/")
            workers.append({"name": member["client_id"], "host": host, "group": group, "partitions": held})
    return offsets, workers


async def _dead_letters(cluster: Cluster, topic: Topic) -> dict[str, Any]:
    """Counts those that the topic still holds, or the newest of them if they are very many."""
    reasons: Counter[str] = Counter()
    complete = True
    for partition in range(topic.partitions):
        reader = Reader(cluster, topic.name, partition)
        first, end = await reader.first_offset(), await reader.last_offset(committed=True)
        reader.position = max(first, end - _LETTERS_READ // topic.partitions)
        complete &= reader.position == first
        async for records in reader.until(end):
            reasons.update(str(describe(None, None, headers or b"\0")["reason"]) for headers in records.headers.items())
    return {"count": reasons.total(), "complete": complete, "reasons": dict(reasons.most_common())}
