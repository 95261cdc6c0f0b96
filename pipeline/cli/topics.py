import shlex
import sys

import click

from pipeline.cli.options import with_settings
from pipeline.settings import Settings


@click.command("topics")
@click.option("--script", is_flag=True, help="Print them as calls of Kafka's own tools.")
@click.option(
    "--principal", metavar="User:NAME", help="Whom the ACLs are for.  [default: the SASL user, else User:moodvane]"
)
@with_settings("cluster", "layout", "retention")
def command(settings: Settings, script: bool, principal: str | None) -> None:
    """Print the topics and ACLs that an administrator must make. It needs no broker.

    \b
    Example:
      moodvane topics --prefix shop --script
    """
    from pipeline.kafka.acls import needed_acls, needed_topics
    from pipeline.reports.console import print_json, print_table

    topics, acls = needed_topics(settings), needed_acls(settings)
    principal = principal or f"User:{settings.sasl_username or 'moodvane'}"
    configs = [
        [[f"{key}={value}" for key, value in topic[part].items()] for part in ("configs", "optional_configs")]
        for topic in topics
    ]
    if script:
        server = ["--bootstrap-server", settings.brokers]
        for topic, (needed, optional) in zip(topics, configs, strict=True):
            create = [
                "kafka-topics.sh",
                *server,
                "--create",
                "--topic",
                topic["name"],
                "--partitions",
                str(topic["partitions"]),
            ]
            attempts = [needed + optional, needed] if optional else [needed]
            click.echo(
                " || ".join(shlex.join([*create, *(f"--config={c}" for c in own)]) + ' "$@"' for own in attempts)
            )
        for acl in acls:
            what = [f"--{acl.resource}", acl.name, "--resource-pattern-type", acl.pattern]
            allowed = ["--allow-principal", principal, *(f"--operation={operation}" for operation in acl.operations)]
            click.echo(shlex.join(["kafka-acls.sh", *server, "--add", *what, *allowed]) + ' "$@"')
    elif sys.stdout.isatty():
        rows = [
            [topic["name"], topic["partitions"], *map(" ".join, own)]
            for topic, own in zip(topics, configs, strict=True)
        ]
        print_table(["topic", "partitions", "configs", "where the cluster allows"], rows)
        print_table(
            [f"ACL for {principal}", "name", "pattern", "allow"], [[*a[:3], ", ".join(a.operations)] for a in acls]
        )
    else:
        print_json([{"kind": "topic", **topic} for topic in topics])
        print_json([{"kind": "acl", "principal": principal, **acl._asdict()} for acl in acls])
