import sys
from collections import Counter
from typing import get_args

import click

from pipeline.cli.options import moment, with_settings
from pipeline.intake.rejects import Reason
from pipeline.settings import Settings
from pipeline.system.terminal import say


@click.command("replay")
@click.option(
    "--reason",
    "reasons",
    type=click.Choice(get_args(Reason), case_sensitive=False),
    metavar="R",
    multiple=True,
    help="Only letters of this reason, such as MissingText.  [repeatable]",
)
@click.option("--before", metavar="TIME", help="Only letters written before 2027-01-31T09:00Z, or 7d for a week ago.")
@click.option("--dismiss", is_flag=True, help="Close the letters for good, without sending them.")
@click.option("--dry-run", is_flag=True, help="Count the letters, and change nothing.")
@with_settings("cluster")
def command(settings: Settings, reasons: tuple[str, ...], before: str | None, dismiss: bool, dry_run: bool) -> None:
    """Send the open dead letters through the running pipeline, each once.

    Mend the cause first, as by starting the workers with another --field.

    \b
    Example:
      moodvane replay --reason MissingText --dry-run
    """
    from pipeline.kafka.groups import describe_group
    from pipeline.kafka.replay import close_letters
    from pipeline.reports.console import print_json

    closed, left = close_letters(settings, reasons, moment("--before", before), dismiss=dismiss, dry_run=dry_run)
    verb = "dismiss" if dismiss else "replay"
    say(f"Would {verb} {_counted(closed)}." if dry_run else f"{verb.capitalize()}ed {_counted(closed)}.")
    if left:
        say(f"Left open, for want of a whole comment to send: {_counted(left)}. --dismiss closes such letters.")
    if closed and not (dismiss or dry_run or describe_group(settings, "sentiment").members):
        say("No worker is running: the letters wait for one.")
    if not sys.stdout.isatty():
        print_json([{"action": verb, "dry_run": dry_run, "count": closed.total(), "reasons": closed, "left": left}])


def _counted(reasons: Counter[str]) -> str:
    each = ", ".join(f"{count:,} {reason}" for reason, count in reasons.most_common())
    return f"{reasons.total():,} dead letter{'s' * (reasons.total() != 1)}" + f" ({each})" * bool(reasons)
