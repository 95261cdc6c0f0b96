import click

from pipeline.cli.options import with_settings
from pipeline.settings import Settings
from pipeline.system.terminal import say


@click.command("tail")
@click.argument(
    "name", type=click.Choice(["sentiment", "alerts", "aspects", "dead-letters", "comments"]), default="sentiment"
)
@click.option("--from-start", is_flag=True, help="Begin with the oldest message, not with the next.")
@click.option("--count", type=click.IntRange(1), metavar="N", help="End after this many messages.")
@click.option("--exit", "to_end", is_flag=True, help="Show all that the topic holds now, and end.")
@with_settings("cluster", "registry")
def command(settings: Settings, name: str, from_start: bool, count: int | None, to_end: bool) -> None:
    """Show a topic's committed messages; dead letters with their reasons.

    \b
    Example:
      moodvane tail dead-letters --from-start --exit
    """
    from pipeline.kafka.tail import json_lines, read_to_end, tail
    from pipeline.reports.console import Display
    from pipeline.system.signals import until_stopped

    display, lines_of = Display(name, count), json_lines(settings, name)
    with until_stopped():
        for records in read_to_end(settings, name) if to_end else tail(settings, name, from_start, say):
            if records and not display.messages(lines_of(records)):
                break
