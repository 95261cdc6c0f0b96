import time
from pathlib import Path

import click

from pipeline.cli.options import PATH, moment, with_settings
from pipeline.errors import InputError
from pipeline.settings import Settings
from pipeline.system.terminal import say

_HISTORY_MS = 8 * 86_400_000  # that alerts look back on


@click.command("report")
@click.argument("file", type=PATH, required=False)
@click.option(
    "--since", metavar="TIME", help="Start of the period: 2027-01-31, 2027-01-31T09:00Z, or 7d for a week ago."
)
@click.option("--until", metavar="TIME", help="End of the period, which is not part of it.")
@click.option("-o", "--output", type=PATH, metavar="OUT", required=True, help="The .html or .json file to write.")
@with_settings("cluster", "registry", "layout", "files", "fields", "scoring", "aspects")
def command(settings: Settings, file: Path | None, since: str | None, until: str | None, output: Path) -> None:
    """Say how the mood has changed, and what people complain about and praise.

    It reads results: from a FILE that `score` wrote or, without one, from the topic PREFIX.sentiment.

    \b
    Example:
      moodvane report scored.csv -o mood.html
      moodvane report --since 7d -o week.json
    """
    from pipeline.files.bad_rows import BadRows
    from pipeline.files.reading.source import batches_of
    from pipeline.reports.mood import MoodReport
    from pipeline.system.atomic_file import atomic_file
    from pipeline.system.text import one_line

    start, end, bad_rows = moment("--since", since), moment("--until", until), BadRows()
    if start is not None and end is not None and start >= end:
        raise InputError("--since must be before --until")
    if output.suffix.lower() not in (".html", ".htm", ".json"):
        raise InputError(f"cannot tell how to write {output}: its name must end in .html or .json")
    with atomic_file(output, [file] if file else []) as out:
        if file:
            batches = batches_of(file, settings)
        else:
            from pipeline.kafka.results import result_batches

            # A result is written after its comment, so the period before and its history lie after this.
            first = None if start is None else 2 * start - (end or int(time.time() * 1000)) - _HISTORY_MS
            batches = result_batches(settings, first)
        report = MoodReport(batches, settings, bad_rows, start, end)
        out.write(report.as_file(output, file.name if file else settings.topic("sentiment")))
    say(one_line(report.data["answer"], 2000))
    if (start, end) != (None, None) and report.data["without_time"]:
        say(f"Results without a time, which are in no period: {report.data['without_time']:,}")
    bad_rows.finish()
