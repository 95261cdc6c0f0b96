"""A pipeline's lag, workers and dead letters, as read from the cluster."""

import contextlib
from collections import Counter
from typing import Any

from pipeline.errors import AccessDenied, SettingsError
from pipeline.kafka import clients
from pipeline.kafka.admin import admin_client
from pipeline.kafka.dead_letters import describe_dead_letter
from pipeline.kafka.reader import RangeReader
from pipeline.kafka.records import TopicPartition
from pipeline.kafka.topics import topic_partitions_of
from pipeline.settings import Settings

_STAGES = (  # each with its input and its job
    ("classifier", "comments", "sentiment"),
    ("context", "scored", "sentiment"),
    ("aspects", "comments", "aspects"),
)
_LETTERS_READ = 100_000


def status(settings: Settings) -> dict[str, Any]:
    """Lag is in offsets, and an offset of `scored` holds many comments. The total leaves out the aspect stage."""
    clients.reach(settings, timeout=5)
    reader = RangeReader(settings)
    held = {
        name: reader.offset_ranges(topic_partitions_of(settings, name), wait=False)
        for name in ("comments", "scored", "dead-letters")
    }
    offsets, workers = _groups(settings)
    stages: list[dict[str, Any]] = []
    for stage, source, job in _STAGES:
        if job in offsets:
            lags = [max(0, own.stop - max(own.start, offsets[job].get(tp, 0))) for tp, own in held[source].items()]
            stages.append({"stage": stage, "topic": settings.topic(source), "lag": sum(lags), "partitions": lags})
    letters = _dead_letters(reader, held["dead-letters"])
    lag = sum(stage["lag"] for stage in stages if stage["stage"] != "aspects")
    return {"lag": lag, "stages": stages, "workers": workers, "dead_letters": letters}


def _groups(settings: Settings) -> tuple[dict[str, dict[tuple[str, int], int]], list[dict[str, Any]]]:
    """The offsets of each job that has run, and the workers. A user who runs no aspects needs no ACL for them."""
    offsets, groups = {}, settings.groups()
    workers: list[dict[str, Any]] = []
    with contextlib.suppress(SettingsError, AccessDenied):
        topic_partitions_of(settings, "aspects")
        done, workers = _group(settings, groups["aspects"])
        if done or workers:
            offsets["aspects"] = done
    offsets["sentiment"], main = _group(settings, groups["sentiment"])
    return offsets, sorted([*main, *workers], key=lambda worker: worker["name"])


def _group(settings: Settings, group: str) -> tuple[dict[tuple[str, int], int], list[dict[str, Any]]]:
    workers = []
    with admin_client(settings) as admin:
        offsets = {tuple(tp): at.offset for tp, at in admin.list_group_offsets(group)[group].items()}
        for member in admin.describe_groups([group])[group]["members"]:
            assignment = member["member_assignment"] or {}
            held = sum(len(topic["partitions"]) for topic in assignment.get("assigned_partitions", ()))
            host = member["client_host"].lstrip("/")
            workers.append({"name": member["client_id"], "host": host, "group": group, "partitions": held})
    return offsets, workers


def _dead_letters(reader: RangeReader, held: dict[TopicPartition, range]) -> dict[str, Any]:
    """Count dead letters by reason: all that the topic holds, or the newest 100,000."""
    newest = {tp: offsets[-(_LETTERS_READ // len(held)) :] for tp, offsets in held.items()}
    reasons = Counter(
        str(describe_dead_letter(letter)["reason"]) for _, records in reader.read(newest) for letter in records.messages
    )
    return {"count": reasons.total(), "complete": newest == held, "reasons": dict(reasons.most_common())}
