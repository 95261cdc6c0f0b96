"""A pipeline's consumer groups: their members, and how far they have read."""

from typing import NamedTuple

from kafka.admin import MemberToRemove

from pipeline.kafka.admin import admin_client
from pipeline.kafka.records import TopicPartition
from pipeline.kafka.topics import written_topics
from pipeline.settings import Settings


class Member(NamedTuple):
    """A worker, which has joined as several of Kafka's members."""

    client_id: str
    host: str
    partitions: dict[str, int]  # how many it holds of each topic


class Group(NamedTuple):
    offsets: dict[TopicPartition, int]
    members: list[Member]


def describe_group(settings: Settings, job: str) -> Group:
    """Raises TryAgain. A group that does not exist is empty."""
    group, held = settings.groups()[job], dict[tuple[str, str], dict[str, int]]()
    with admin_client(settings) as admin:
        offsets = {TopicPartition(*tp): at.offset for tp, at in admin.list_group_offsets(group)[group].items()}
        for member in admin.describe_groups([group])[group]["members"]:
            assigned = (member["member_assignment"] or {}).get("assigned_partitions", ())
            worker = held.setdefault((member["client_id"], member["client_host"].lstrip("/")), {})
            worker |= {topic["topic"]: len(topic["partitions"]) for topic in assigned}
    return Group(offsets, [Member(*worker, partitions) for worker, partitions in held.items()])


def remove_members(settings: Settings, job: str, client_id: str) -> int:
    """Remove a client's members from a group, and return how many there were. Raises TryAgain."""
    group = settings.groups()[job]
    with admin_client(settings, seconds=5) as admin:
        members = admin.describe_groups([group])[group]["members"]
        own = [MemberToRemove(member["member_id"]) for member in members if member["client_id"] == client_id]
        admin.remove_group_members(group, own)
    return len(own)


def foreign_input(settings: Settings, group: Group) -> str | None:
    """The --input-topic that the workers read in place of PREFIX.comments or, if none is running, have always read."""
    read = {topic for member in group.members for topic in member.partitions} or {tp.topic for tp in group.offsets}
    return None if f"{settings.prefix}.comments" in read else min(read - written_topics(settings.prefix), default=None)
