from pathlib import Path

import click

from pipeline.cli.options import PATH, with_settings
from pipeline.cli.rows import BadRows
from pipeline.cli.terminal import say
from pipeline.settings import Settings


def publish_file(settings: Settings, file: Path, bad_rows: BadRows, quiet: bool = False) -> int:
    """Returns how many comments were written."""
    from pipeline.files import outgoing, reading
    from pipeline.kafka.publish import input_topic, largest_comment, publish

    opened = None if file == reading.STANDARD_INPUT else reading.open_source(file, settings, say, quiet=quiet)
    topic = input_topic(settings)
    source = opened or reading.open_source(file, settings, say)  # standard input is waited for once Kafka has answered
    parts = outgoing.outgoing(source.batches(), source.settings, largest_comment(topic), bad_rows)
    if file != reading.STANDARD_INPUT:
        parts = outgoing.in_time_order(parts)
    return publish(settings, topic, ((threads, values) for threads, values, _ in parts))


@click.command("publish")
@click.argument("file", type=PATH)
@with_settings("cluster", "layout", "files", "fields")
def command(settings: Settings, file: Path) -> None:
    """Write a file's comments to Kafka, in time order and keyed by thread. `-` is standard input.

    \b
    Example:
      echo '{"text": "Love the new zoom", "thread": "launch"}' | moodvane publish -
    """
    bad_rows = BadRows()
    count = publish_file(settings, file, bad_rows)
    say(f"Published {count:,} {'comment' if count == 1 else 'comments'} to {settings.topic('comments')}.")
    bad_rows.finish()
