import shlex
import sys

import click

from pipeline.cli.options import with_settings
from pipeline.settings import Settings


@click.command("status")
@with_settings("cluster")
def command(settings: Settings) -> None:
    """Show the lag, the workers and the open dead letters.

    \b
    Example:
      moodvane status --brokers kafka:9092
    """
    from pipeline.kafka.status import status
    from pipeline.reports.console import print_json, print_table

    report = status(settings)
    if not sys.stdout.isatty():
        return print_json([report])
    print_table(["stage", "reads", "lag"], [[s["stage"], s["topic"], f"{s['lag']:,}"] for s in report["stages"]])
    workers = [
        [w["name"], w["host"], w["partitions"], w["version"] or "?", w["model"] or "?", _flags(w["settings"] or {})]
        for w in report["workers"]
    ]
    print_table(["worker", "host", "partitions", "version", "model", "settings"], workers or [["none is running"]])
    if not report["workers_agree"]:
        click.secho("The workers differ, so a comment's result depends on which of them gets it.", fg="red")
    letters = report["dead_letters"]
    counts = [[reason, f"{count:,}"] for reason, count in letters["reasons"].items()]
    print_table(
        [f"open dead letters{', among the newest' * (not letters['complete'])}", "count"], counts or [["none", 0]]
    )


def _flags(settings: dict[str, object]) -> str:
    words = []
    for name, value in settings.items():
        for each in value if isinstance(value, list) else [value]:
            words += [f"--{name.replace('_', '-')}", *[str(each)] * (each is not True)]
    return shlex.join(words)
