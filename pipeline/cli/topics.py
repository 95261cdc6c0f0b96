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
@with_settings("cluster", "layout")
def command(settings: Settings, script: bool, principal: str | None) -> None:
    """Print the topics and ACLs that an administrator must make. It needs no broker.

    \b
    Example:
      moodvane topics --prefix shop --script
    """
    from pipeline.broker.acls import needed_acls, needed_topics
    from pipeline.cli.display import print_json, print_table

    topics, acls = needed_topics(settings), needed_acls(settings)
    principal = principal or f"User:{settings.sasl_username or 'moodvane'}"
    configs = [[f"{key}={value}" for key, value in topic["configs"].items()] for topic in topics]
    if script:
        server = ["--bootstrap-server", settings.brokers]
        for topic, own in zip(topics, configs, strict=True):
            what = ["--topic", topic["name"], "--partitions", str(topic["partitions"]), *(f"--config={c}" for c in own)]
            click.echo(shlex.join(["kafka-topics.sh", *server, "--create", *what]) + ' "$@"')
        for acl in acls:
            what = [f"--{acl.resource}", acl.name, "--resource-pattern-type", acl.pattern]
            allowed = ["--allow-principal", principal, *(f"--operation={operation}" for operation in acl.operations)]
            click.echo(shlex.join(["kafka-acls.sh", *server, "--add", *what, *allowed]) + ' "$@"')
    elif sys.stdout.isatty():
        rows = [[topic["name"], topic["partitions"], " ".join(own)] for topic, own in zip(topics, configs, strict=True)]
        print_table(["topic", "partitions", "configs"], rows)
        print_table(
            [f"ACL for {principal}", "name", "pattern", "allow"], [[*a[:3], ", ".join(a.operations)] for a in acls]
        )
    else:
        print_json([{"kind": "topic", **topic} for topic in topics])
        print_json([{"kind": "acl", "principal": principal, **acl._asdict()} for acl in acls])
