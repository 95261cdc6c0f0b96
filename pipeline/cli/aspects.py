from pathlib import Path
from typing import TYPE_CHECKING

import click

from pipeline.cli.options import PATH, with_settings
from pipeline.settings import Settings
from pipeline.system.terminal import say

if TYPE_CHECKING:
    from pipeline.aspects.summary import Summary

_STEP = 256  # reviews between writes


@click.command("aspects")
@click.argument("file", type=PATH)
@click.option("-o", "--output", type=PATH, metavar="OUT", help="Write the results to this file.")
@with_settings("files", "fields", "aspects")
def command(settings: Settings, file: Path, output: Path | None) -> None:
    """Say what a file's reviews praise and blame. `-` is standard input.

    \b
    Example:
      moodvane aspects reviews.jsonl --aspect 'battery=battery life,charge'
    """
    import contextlib
    import sys

    import msgspec

    from pipeline.aspects.extractor import AspectExtractor
    from pipeline.aspects.reading import ReviewReader
    from pipeline.aspects.summary import Summary
    from pipeline.files import reading
    from pipeline.files.bad_rows import BadRows
    from pipeline.reports.console import Display
    from pipeline.system.atomic_file import atomic_file

    bad_rows, encode = BadRows(), msgspec.json.Encoder().encode_lines
    with contextlib.ExitStack() as stack:
        write = stack.enter_context(atomic_file(output, [file])).write if output else Display("aspects").lines
        source = reading.open_source(file, settings, say, quiet=not output and sys.stdout.isatty())
        reader = ReviewReader(source.settings)
        extractor = AspectExtractor(settings)
        summary = Summary(extractor.names)
        for batch in source.batches():
            reviews, dropped = reader.read(batch)
            bad_rows(batch, dropped)
            for start in range(0, len(reviews), _STEP):
                results = extractor.analyze(reviews[start : start + _STEP])
                write(encode(results))
                summary.add(results)
    _tell(summary)
    bad_rows.finish()


def _tell(summary: "Summary") -> None:
    from pipeline.reports.console import fit

    total = summary.labels.total()
    labels = ", ".join(f"{count:,} {label}" for label, count in summary.labels.most_common())
    say(f"{total:,} review{'s' * (total != 1)}{': ' * bool(total)}{labels}")
    for heading, leading in (("Most praised", summary.praised()), ("Most blamed", summary.blamed())):
        if leading:
            say(f"{heading:26}{'praise':>10}{'blame':>10}{'neutral':>10}")
        for counts in leading:
            say(f"  {fit(counts.aspect, 24)}{counts.positive:10,}{counts.negative:10,}{counts.neutral:10,}")
    if not summary.exact:
        say("There were too many aspects to count them all: those not named with --aspect may be undercounted.")
