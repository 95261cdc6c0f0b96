"""The pipeline's topics: what each must be like, making those that are missing, and refusing those that are unsafe."""

import contextlib
import time
from collections.abc import Iterable, Iterator
from typing import Any, NamedTuple

from kafka import KafkaAdminClient, errors
from kafka.admin import ConfigResource

from pipeline.broker.access import admin_options
from pipeline.broker.cluster import UNKNOWN_TOPIC, check
from pipeline.errors import BrokerUnavailable, SettingsError
from pipeline.settings import Settings

SMALLEST_LIMIT = 16 * 1024  # of `max.message.bytes`

# The newest segment is never compacted, so segments are small. Transaction markers stay for `delete.retention.ms`.
_COMPACT = {"cleanup.policy": "compact", "segment.ms": "3600000", "delete.retention.ms": "600000"}
CONFIGS: dict[str, dict[str, str]] = {
    "comments": {"cleanup.policy": "delete"},
    "scored": {
        "cleanup.policy": "delete",
        "retention.ms": "-1",
        "retention.bytes": "-1",
        "segment.bytes": str(128 << 20),
    },
    "sentiment": {"cleanup.policy": "delete"},
    "alerts": {"cleanup.policy": "delete"},
    "aspects": {"cleanup.policy": "delete"},
    "dead-letters": {"cleanup.policy": "delete", "retention.ms": str(30 * 86_400_000)},
    "contexts-changelog": {**_COMPACT, "segment.bytes": str(16 << 20)},
    "checkpoints": {**_COMPACT, "segment.bytes": str(4 << 20)},
}
STREAM = tuple(name for name in CONFIGS if name != "aspects")  # those that every run needs


class Topic(NamedTuple):
    name: str
    id: str  # differs once a topic has been deleted and made again
    partitions: int
    limit: int  # of a record batch, in bytes
    policy: str


@contextlib.contextmanager
def administrator(settings: Settings) -> Iterator[Any]:
    """A kafka-python admin client whose errors are ours. Reach the cluster first: `Cluster` names causes better."""
    try:
        servers, options = settings.brokers.replace(" ", "").split(","), admin_options(settings)
        admin = KafkaAdminClient(
            bootstrap_servers=servers, client_id="moodvane", bootstrap_timeout_ms=10_000, **options
        )
        with contextlib.closing(admin):
            yield admin
    except errors.KafkaError as error:
        check(max(0, getattr(error, "errno", 0) or 0), "an administrative request")
        raise BrokerUnavailable(f"Kafka at {settings.brokers} failed an administrative request: {error}") from None


def ensure(settings: Settings, names: Iterable[str] = STREAM, create: bool = True) -> dict[str, Topic]:
    """The topics of these short names, made if need be. Raises SettingsError where one would lose or corrupt data."""
    wanted = {settings.topic(name): name for name in names}
    if settings.input_topic in {f"{settings.prefix}.{name}" for name in CONFIGS.keys() - {"comments"}}:
        raise SettingsError(f"--input-topic {settings.input_topic} is a topic that the pipeline writes")
    with administrator(settings) as admin:
        found = _describe(admin, wanted)
        if missing := [topic for topic in wanted if topic not in found]:
            if not create:
                raise SettingsError(f"there is no topic {missing[0]} on {settings.brokers}: `moodvane run` makes it")
            if settings.input_topic in missing:
                raise SettingsError(f"--input-topic {settings.input_topic} does not exist on {settings.brokers}")
            paired = [found[t]["partitions"] for t in found if wanted[t] in ("scored", "contexts-changelog")]
            _create(
                admin, {topic: wanted[topic] for topic in missing}, len(paired[0]) if paired else settings.partitions
            )
            deadline = time.monotonic() + 10
            while len(found := _describe(admin, wanted)) < len(wanted):
                if time.monotonic() > deadline:
                    raise BrokerUnavailable(f"Kafka has not made {', '.join(wanted.keys() - found.keys())} yet")
                time.sleep(0.05)
        ours = [ConfigResource("topic", topic) for topic in wanted if topic != settings.input_topic]
        configs = admin.describe_configs(ours, config_filter="all")["topic"] if ours else {}
    topics = {name: _topic(found[topic], configs.get(topic)) for topic, name in wanted.items()}
    for name, topic in topics.items():
        if topic.name != settings.input_topic:
            _refuse_unsafe(name, topic)
    return topics


def partitions_for(name: str, usual: int) -> int:
    return 1 if name == "checkpoints" else usual


def _describe(admin: Any, topics: Iterable[str]) -> dict[str, Any]:
    found = {}
    for topic in admin.describe_topics(list(topics)):
        if topic["error_code"] != UNKNOWN_TOPIC:
            check(topic["error_code"], f"topic {topic['name']}")
            found[topic["name"]] = topic
    return found


def _create(admin: Any, topics: dict[str, str], partitions: int) -> None:
    """Replication is left to the cluster's default."""
    specs = {
        topic: {"num_partitions": partitions_for(name, partitions), "configs": CONFIGS[name]}
        for topic, name in topics.items()
    }
    for outcome in admin.create_topics(specs, raise_errors=False)["topics"]:
        if outcome["error_code"] not in (0, errors.TopicAlreadyExistsError.errno):
            raise SettingsError(
                f"topic {outcome['name']} does not exist, and Kafka refused to make it ({outcome['error_message']}): "
                "`moodvane topics` prints what an administrator must make"
            )


def _topic(description: Any, configs: dict[str, Any] | None) -> Topic:
    name = description["name"]
    if configs is not None and "max.message.bytes" not in configs:
        raise BrokerUnavailable(f"Kafka did not tell the settings of topic {name}: reading them needs DescribeConfigs")
    limit = (
        min(int(configs[key]["value"]) for key in ("max.message.bytes", "segment.bytes") if key in configs)
        if configs
        else 0
    )
    policy = configs["cleanup.policy"]["value"] if configs else ""
    return Topic(name, str(description.get("topic_id") or ""), len(description["partitions"]), limit, policy)


def _refuse_unsafe(name: str, topic: Topic) -> None:
    needed = CONFIGS[name]["cleanup.policy"]
    if topic.policy != needed:
        loss = "state would expire" if needed == "compact" else "records that share a key would be lost"
        raise SettingsError(f"topic {topic.name} has cleanup.policy={topic.policy}, so {loss}: set it to {needed}")
    if topic.limit < SMALLEST_LIMIT:
        raise SettingsError(
            f"topic {topic.name} has max.message.bytes={topic.limit}: raise it to {SMALLEST_LIMIT} or more"
        )
