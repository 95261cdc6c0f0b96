"""The topics and ACLs that an administrator must create where Moodvane is not allowed to."""

from typing import Any, NamedTuple

from pipeline.kafka.retention import retention_configs
from pipeline.kafka.topics import CONFIGS, OPTIONAL_CONFIGS, PURGED, partitions_for
from pipeline.settings import Settings


class Acl(NamedTuple):
    resource: str
    name: str
    pattern: str
    operations: list[str]


def needed_topics(settings: Settings) -> list[dict[str, Any]]:
    return [
        {"name": settings.topic(name), "partitions": partitions_for(name, settings.partitions), "configs": configs}
        | {"optional_configs": {key: value for key, value in optional.items() if key not in configs}}
        for name in CONFIGS
        if settings.topic(name) != settings.input_topic
        for configs, optional in [_configs(settings, name)]
    ]


def _configs(settings: Settings, name: str) -> tuple[dict[str, str], dict[str, str]]:
    """Those that a topic needs, and those that it should have."""
    retention = retention_configs(settings, name)
    needed = {key: value for key, value in retention.items() if key == "retention.ms"}
    return CONFIGS[name] | needed, OPTIONAL_CONFIGS.get(name, {}) | retention


def needed_acls(settings: Settings) -> list[Acl]:
    """Enough for `run`, `publish`, `tail`, `status` and `replay`. Read and Write imply Describe."""
    own = ["Read", "Write", "DescribeConfigs"]
    return [
        *([Acl("topic", settings.input_topic, "literal", ["Read"])] if settings.input_topic else []),
        *(
            Acl("topic", topic["name"], "literal", own + ["Delete"] * (topic["name"] in map(settings.topic, PURGED)))
            for topic in needed_topics(settings)
        ),
        *(Acl("group", group, "literal", ["Read"]) for group in settings.groups().values()),
        Acl("transactional-id", f"{settings.prefix}.", "prefixed", ["Write"]),
    ]
