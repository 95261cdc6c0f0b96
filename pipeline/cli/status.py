import sys

import click

from pipeline.cli.options import with_settings
from pipeline.settings import Settings


@click.command("status")
@with_settings("cluster")
def command(settings: Settings) -> None:
    """Show the lag, the workers and the dead letters.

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
    workers = [[worker["name"], worker["host"], worker["partitions"]] for worker in report["workers"]]
    print_table(["worker", "host", "partitions"], workers or [["none is running", "", ""]])
    letters = report["dead_letters"]
    counts = [[reason, f"{count:,}"] for reason, count in letters["reasons"].items()]
    print_table(["dead letters" if letters["complete"] else "newest dead letters", "count"], counts or [["none", 0]])
