"""The topics and ACLs that an administrator must create where Moodvane is not allowed to."""

from typing import Any, NamedTuple

from pipeline.kafka.topics import CONFIGS, OPTIONAL_CONFIGS, partitions_for
from pipeline.settings import Settings


class Acl(NamedTuple):
    resource: str
    name: str
    pattern: str
    operations: list[str]


def needed_topics(settings: Settings) -> list[dict[str, Any]]:
    return [
        {"name": settings.topic(name), "partitions": partitions_for(name, settings.partitions), "configs": configs}
        | {"optional_configs": OPTIONAL_CONFIGS.get(name, {})}
        for name, configs in CONFIGS.items()
        if settings.topic(name) != settings.input_topic
    ]


def needed_acls(settings: Settings) -> list[Acl]:
    """Enough for `run`, `publish`, `tail` and `status`. Read and Write imply Describe."""
    own = ["Read", "Write", "DescribeConfigs"]
    return [
        *([Acl("topic", settings.input_topic, "literal", ["Read"])] if settings.input_topic else []),
        *(
            Acl("topic", topic["name"], "literal", own + ["Delete"] * (topic["name"] == settings.topic("scored")))
            for topic in needed_topics(settings)
        ),
        *(Acl("group", group, "literal", ["Read"]) for group in settings.groups().values()),
        Acl("transactional-id", f"{settings.prefix}.", "prefixed", ["Write"]),
    ]
