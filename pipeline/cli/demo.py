from pathlib import Path

import click

from pipeline.cli.options import PATH, with_settings
from pipeline.settings import Settings


@click.command("demo")
@click.argument("file", type=PATH, required=False)
@click.option("--exit", "then_exit", is_flag=True, help="End once every comment is through.")
@with_settings("layout", "files", "fields", "scoring")
def command(settings: Settings, file: Path | None, then_exit: bool) -> None:
    """Start a local Kafka and the pipeline, replay a made-up sample or FILE, and show the results.

    A terminal gets a live view. A pipe gets the results as JSON Lines, with alerts on standard error.

    \b
    Example:
      moodvane demo comments.jsonl --exit
    """
    from pipeline.demo.runner import run_demo

    run_demo(settings, file, then_exit)
