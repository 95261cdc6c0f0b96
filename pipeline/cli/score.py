from pathlib import Path

import click

from pipeline.cli.options import with_settings
from pipeline.cli.terminal import say
from pipeline.settings import Settings


@click.command("score")
@click.argument("file", type=Path)
@click.option("-o", "--output", type=Path, metavar="OUT", help="Write the results to this file.")
@click.option("--alerts", type=Path, metavar="OUT", help="Write the alerts to this file, as JSON Lines.")
@with_settings("layout", "files", "fields", "scoring")
def command(settings: Settings, file: Path, output: Path | None, alerts: Path | None) -> None:
    """Score a file of comments, with no broker. `-` is standard input.

    \b
    Example:
      moodvane score comments.jsonl -o results.jsonl
    """
    import contextlib

    import msgspec

    from pipeline.cli.display import Display
    from pipeline.cli.rows import BadRows
    from pipeline.files import reading, scoring
    from pipeline.files.writing import whole_file
    from pipeline.results import render

    bad_rows = BadRows()
    score = scoring.score_as_it_comes if file == reading.STANDARD_INPUT else scoring.score_in_time_order
    with contextlib.ExitStack() as stack:
        write = stack.enter_context(whole_file(output, [file])).write if output else Display("sentiment").lines
        alerts_file = stack.enter_context(whole_file(alerts, [file])) if alerts else None
        source = reading.open_source(file, settings, notify=say)
        for scored, verdicts, raised in score(source.batches(), source.settings, bad_rows):
            write(render(scored, verdicts).values.data.data)
            if alerts_file:
                alerts_file.write(msgspec.json.Encoder().encode_lines(raised))
    bad_rows.finish()
