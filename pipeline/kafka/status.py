"""A pipeline's lag, workers and open dead letters, as read from the cluster."""

import contextlib
from collections import Counter
from collections.abc import Mapping
from typing import Any

import msgspec

from pipeline.errors import AccessDenied, SettingsError
from pipeline.kafka import checkpoints, clients
from pipeline.kafka.groups import Group, describe_group, foreign_input
from pipeline.kafka.open_letters import OpenLetters
from pipeline.kafka.profiles import Profile, name_and_fingerprint, profile_key
from pipeline.kafka.reader import RangeReader
from pipeline.kafka.topics import Topic, existing
from pipeline.settings import Settings

_STAGES = (  # each with its input and its job
    ("classifier", "comments", "sentiment"),
    ("replay", "replays", "sentiment"),
    ("context", "scored", "sentiment"),
    ("aspects", "comments", "aspects"),
)
_LETTERS_READ = 100_000


def status(settings: Settings) -> dict[str, Any]:
    """Lag is in offsets, and an offset of `scored` holds many comments. The total leaves out the aspect stage."""
    clients.reach(settings, timeout=5)
    groups = {"sentiment": describe_group(settings, "sentiment")}
    input_topic = settings.input_topic or foreign_input(settings, groups["sentiment"])
    settings = msgspec.structs.replace(settings, input_topic=input_topic)
    reader, topics = RangeReader(settings), existing(settings, ["comments", "scored", "dead-letters", "checkpoints"])
    for name in ("replays", "aspects"):  # a user who does without them needs no ACL for them
        with contextlib.suppress(SettingsError, AccessDenied):
            topics |= existing(settings, [name])
    with contextlib.suppress(AccessDenied):
        if "aspects" in topics and any(group := describe_group(settings, "aspects")):  # whether they have ever run
            groups["aspects"] = group
    stages: list[dict[str, Any]] = []
    for stage, source, job in _STAGES:
        if job in groups and source in topics:
            held, done = reader.offset_ranges(topics[source].topic_partitions(), wait=False), groups[job].offsets
            lags = [max(0, own.stop - max(own.start, done.get(tp, 0))) for tp, own in held.items()]
            if stage != "replay" or any(lags):
                stages.append({"stage": stage, "topic": settings.topic(source), "lag": sum(lags), "partitions": lags})
    workers = _workers(settings, reader, topics, groups)
    return {
        "lag": sum(stage["lag"] for stage in stages if stage["stage"] != "aspects"),
        "stages": stages,
        "workers": workers,
        "workers_agree": len({(w["group"], w["fingerprint"]) for w in workers}) == len({w["group"] for w in workers}),
        "dead_letters": _dead_letters(OpenLetters(settings, reader, topics, wait=False)),
    }


def _workers(
    settings: Settings, reader: RangeReader, topics: Mapping[str, Topic], groups: Mapping[str, Group]
) -> list[dict[str, Any]]:
    members = [(job, m, *name_and_fingerprint(m.client_id)) for job, group in groups.items() for m in group.members]
    stored = checkpoints.read(reader, topics, {profile_key(own) for *_, own in members if own}, wait=False)
    profiles = {p.fingerprint: p for p in (checkpoints.decode(value, Profile) for value in stored.values())}
    workers = []
    for job, member, name, fingerprint in sorted(members, key=lambda each: each[2]):
        profile = msgspec.to_builtins(profiles.get(fingerprint or "", {}))
        held = sum(count for topic, count in member.partitions.items() if topic != settings.topic("replays"))
        workers.append(
            {"name": name, "host": member.host, "group": settings.groups()[job], "partitions": held}
            | {"fingerprint": fingerprint}
            | {part: profile.get(part) for part in ("version", "model", "settings")}
        )
    return workers


def _dead_letters(letters: OpenLetters) -> dict[str, Any]:
    """Count the open ones by reason: among all that the topic holds, or the newest 100,000."""
    newest = {tp: offsets[-(_LETTERS_READ // len(letters.held)) :] for tp, offsets in letters.held.items()}
    reasons = Counter(letter.reject.reason or "None" for _, batch in letters.read(newest) for _, letter in batch)
    return {"count": reasons.total(), "complete": newest == letters.held, "reasons": dict(reasons.most_common())}
