"""The pipeline's topics: their required configs, creating those that are missing, and refusing those that are unsafe."""

import contextlib
import functools
import logging
import time
from collections.abc import Collection, Iterable, Mapping
from typing import Any, NamedTuple

from kafka import errors
from kafka.admin import ConfigResource

from pipeline.errors import SettingsError, TryAgain
from pipeline.kafka.admin import admin_client, raise_for_code
from pipeline.kafka.records import TopicPartition
from pipeline.kafka.retention import DAY_MS, retention_configs
from pipeline.settings import Settings

log = logging.getLogger(__name__)

SMALLEST_LIMIT = 16 * 1024  # the least `max.message.bytes` that works
_NEW_TOPIC_SECONDS = 15  # how long a new topic may take to reach every broker's metadata

# The configs that exactly-once delivery depends on.
CONFIGS: dict[str, dict[str, str]] = {
    "comments": {"cleanup.policy": "delete"},
    "scored": {"cleanup.policy": "delete", "retention.ms": "-1", "retention.bytes": "-1"},
    "replays": {"cleanup.policy": "delete", "retention.ms": "-1", "retention.bytes": "-1"},
    "sentiment": {"cleanup.policy": "delete"},
    "alerts": {"cleanup.policy": "delete"},
    "aspects": {"cleanup.policy": "delete"},
    "dead-letters": {"cleanup.policy": "delete"},
    "contexts-changelog": {"cleanup.policy": "compact"},
    "checkpoints": {"cleanup.policy": "compact"},
}
# Configs that help, but that some clusters refuse. Segments are small because the active one is never compacted or
# deleted.
_COMPACTED = {"segment.ms": "3600000", "delete.retention.ms": str(DAY_MS)}
OPTIONAL_CONFIGS: dict[str, dict[str, str]] = {
    "scored": {"segment.bytes": str(128 << 20)},
    "dead-letters": {"retention.ms": str(30 * DAY_MS)},
    "contexts-changelog": {**_COMPACTED, "segment.bytes": str(16 << 20)},
    "checkpoints": {**_COMPACTED, "segment.bytes": str(4 << 20)},
}
CORE_TOPICS = tuple(name for name in CONFIGS if name not in ("aspects", "replays"))  # those that every run needs
PURGED = ("scored", "replays")  # workers delete their records once these are committed


class Topic(NamedTuple):
    name: str
    id: str  # differs once a topic has been deleted and made again; empty on a cluster without ids
    partitions: int
    limit: int  # the largest record batch, in bytes
    replicas: int = 1
    configs: Mapping[str, str] = {}  # empty for --input-topic, whose settings we may not be allowed to read

    def topic_partitions(self) -> list[TopicPartition]:
        return [TopicPartition(self.name, partition) for partition in range(self.partitions)]


def ensure(settings: Settings, names: Iterable[str] = CORE_TOPICS) -> dict[str, Topic]:
    """The topics of these short names, made if need be. Raises SettingsError where one would lose or corrupt data."""
    wanted = {settings.topic(name): name for name in names}
    if settings.input_topic in written_topics(settings.prefix):
        raise SettingsError(f"--input-topic {settings.input_topic} is a topic that the pipeline writes")
    with admin_client(settings) as admin:
        found = _metadata(admin, wanted)
        if missing := [topic for topic in wanted if topic not in found]:
            if settings.input_topic in missing:
                raise SettingsError(f"--input-topic {settings.input_topic} does not exist on {settings.brokers}")
            paired = [found[t]["partitions"] for t in found if wanted[t] in ("scored", "contexts-changelog")]
            for topic in missing:
                _create(admin, topic, wanted[topic], len(paired[0]) if paired else settings.partitions)
        deadline = time.monotonic() + _NEW_TOPIC_SECONDS
        while len(topics := describe_topics(admin, settings, wanted.values())) < len(wanted):
            if time.monotonic() > deadline:
                unknown = ", ".join(topic for topic, name in wanted.items() if name not in topics)
                raise TryAgain(f"Kafka does not describe {unknown}: it is very new, or we lack the ACL DescribeConfigs")
            time.sleep(0.05)
        for name, own in topics.items():
            if own.configs:
                _refuse_unsafe(admin, name, own)
                _keep_tombstones(admin, own)
                _limit_retention(admin, own, retention_configs(settings, name))
    return topics


def existing(settings: Settings, names: Collection[str], configs: bool = False) -> dict[str, Topic]:
    """Topics that must exist, or it raises SettingsError. Without `configs` it needs no right but to read them."""
    with admin_client(settings) as admin:
        found = describe_topics(admin, settings, names, configs)
    if missing := [settings.topic(name) for name in names if name not in found]:
        raise SettingsError(f"there is no topic {missing[0]} on {settings.brokers}: `moodvane run` makes it")
    return found


@functools.cache
def written_topics(prefix: str) -> frozenset[str]:
    """The full names of the topics that the pipeline writes: all but its input."""
    return frozenset(f"{prefix}.{name}" for name in CONFIGS if name != "comments")


def topic_partitions_of(settings: Settings, name: str) -> list[TopicPartition]:
    return existing(settings, [name])[name].topic_partitions()


def describe_topics(
    admin: Any, settings: Settings, names: Iterable[str], with_configs: bool = True
) -> dict[str, Topic]:
    """The topics of these short names as they are now, less those that a broker does not know."""
    wanted = {settings.topic(name): name for name in names}
    found = _metadata(admin, wanted)
    ours = [ConfigResource("topic", topic) for topic in found if with_configs and topic != settings.input_topic]
    described = admin.describe_configs(ours, config_filter="all")["topic"] if ours else {}
    topics = {}
    for topic, about in found.items():
        configs = {key: entry["value"] for key, entry in (described.get(topic) or {}).items()}
        if not with_configs or topic == settings.input_topic or "max.message.bytes" in configs:
            limit = min(
                (int(configs[key]) for key in ("max.message.bytes", "segment.bytes") if configs.get(key)), default=0
            )
            partitions = about["partitions"]
            replicas = max(len(partition["replica_nodes"]) for partition in partitions)
            topics[wanted[topic]] = Topic(
                topic, known_id(about.get("topic_id")), len(partitions), limit, replicas, configs
            )
    return topics


def known_id(topic_id: object) -> str:
    """A topic id as text, or empty if it is missing or all zeros."""
    return str(topic_id) if str(topic_id or "").strip("0-") else ""


def is_another_topic(one_id: str, other_id: str) -> bool:
    """Whether two ids belong to different topics. An empty id is unknown, not different: an upgrade may assign ids."""
    return bool(known_id(one_id) and known_id(other_id)) and one_id != other_id


def partitions_for(name: str, usual: int) -> int:
    return 1 if name in ("checkpoints", "replays") else usual


def _metadata(admin: Any, topics: Iterable[str]) -> dict[str, Any]:
    found = {}
    for topic in admin.describe_topics(list(topics)):
        if topic["error_code"] not in (errors.UnknownTopicOrPartitionError.errno, errors.LeaderNotAvailableError.errno):
            raise_for_code(topic["error_code"], f"topic {topic['name']}")
            found[topic["name"]] = topic
    return found


def _create(admin: Any, topic: str, name: str, partitions: int) -> None:
    """Replication is left to the cluster's default."""
    for configs in (CONFIGS[name] | OPTIONAL_CONFIGS.get(name, {}), CONFIGS[name]):
        spec = {"num_partitions": partitions_for(name, partitions), "configs": configs}
        (outcome,) = admin.create_topics({topic: spec}, raise_errors=False)["topics"]
        if outcome["error_code"] in (0, errors.TopicAlreadyExistsError.errno):
            return
    raise SettingsError(
        f"topic {topic} does not exist, and Kafka refused to make it ({outcome['error_message']}): "
        "`moodvane topics` prints what an administrator must make"
    )


def _refuse_unsafe(admin: Any, name: str, topic: Topic) -> None:
    """Raise SettingsError for an unsafe config. A retention that is only the cluster's default is lifted instead, if allowed."""
    for key, needed in CONFIGS[name].items():
        if (value := topic.configs.get(key, needed)) != needed:
            if key != "cleanup.policy" and _is_inherited(admin, topic, key) and _set(admin, topic, key, needed):
                continue
            loss = "state would expire" if needed == "compact" else "records that share a key would be lost"
            loss = loss if key == "cleanup.policy" else "comments could expire between the two stages"
            raise SettingsError(f"topic {topic.name} has {key}={value}, so {loss}: set it to {needed}")
    if topic.limit < SMALLEST_LIMIT:
        raise SettingsError(
            f"topic {topic.name} has max.message.bytes={topic.limit}: raise it to {SMALLEST_LIMIT} or more"
        )


def _keep_tombstones(admin: Any, topic: Topic) -> None:
    """Raise `delete.retention.ms` to a day. A replica that is offline for longer misses tombstones, and restores deleted rows."""
    key = "delete.retention.ms"
    if topic.configs["cleanup.policy"] != "compact" or int(topic.configs.get(key) or DAY_MS) >= DAY_MS:
        return
    if not _set(admin, topic, key, str(DAY_MS)):
        log.warning(
            "may not raise %s of %s: set it to %d, or a replica's outage can corrupt state", key, topic.name, DAY_MS
        )


def _limit_retention(admin: Any, topic: Topic, configs: Mapping[str, str]) -> None:
    """Raises SettingsError if data would be kept for longer than was asked. The other configs only make that exact."""
    for key, value in configs.items():
        if topic.configs.get(key) != value and not _set(admin, topic, key, value):
            problem = f"may not set {key} of {topic.name} to {value}, which --retention-days needs"
            if key == "retention.ms" and not 0 <= int(topic.configs.get(key, -1)) <= int(value):
                raise SettingsError(f"{problem}: have an administrator set it")
            log.warning("%s", problem)


def _is_inherited(admin: Any, topic: Topic, key: str) -> bool:
    described = admin.describe_configs([ConfigResource("topic", topic.name)], config_filter="all")["topic"]
    return "TOPIC" not in str(described[topic.name].get(key, {}).get("config_source"))


def _set(admin: Any, topic: Topic, key: str, value: str) -> bool:
    """Returns whether Kafka allowed it."""
    with contextlib.suppress(errors.KafkaError):
        outcome = admin.alter_configs([ConfigResource("topic", topic.name, {key: value})], raise_on_unknown=False)
        if outcome["topic"][topic.name] == "OK":
            log.info("set %s of %s to %s", key, topic.name, value)
            return True
    return False
