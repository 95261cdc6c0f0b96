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
@with_settings("cluster")
def command(settings: Settings, name: str, from_start: bool, count: int | None) -> None:
    """Show a topic's committed messages; dead letters with their reasons.

    \b
    Example:
      moodvane tail dead-letters --from-start
    """
    from pipeline.kafka.tail import tail
    from pipeline.reports.console import Display
    from pipeline.system.signals import until_stopped

    display = Display(name, count)
    with until_stopped():
        for records in tail(settings, name, from_start, say):
            if records and not display.records(records):
                break
