from pathlib import Path

import click

from pipeline.cli.options import PATH, with_settings
from pipeline.files.bad_rows import BadRows
from pipeline.settings import Settings
from pipeline.system.terminal import say


@click.command("publish")
@click.argument("file", type=PATH)
@with_settings("cluster", "layout", "files", "fields")
def command(settings: Settings, file: Path) -> None:
    """Write a file's comments to Kafka, in time order and keyed by thread. `-` is standard input.

    \b
    Example:
      echo '{"text": "Love the new zoom", "thread": "launch"}' | moodvane publish -
    """
    from pipeline.files.publishing import publish_file

    bad_rows = BadRows()
    count = publish_file(settings, file, bad_rows)
    say(f"Published {count:,} {'comment' if count == 1 else 'comments'} to {settings.topic('comments')}.")
    bad_rows.finish()
