from pathlib import Path

import click

from pipeline.cli.options import PATH, with_settings
from pipeline.errors import InputError
from pipeline.settings import Settings
from pipeline.system.terminal import say


@click.command("score")
@click.argument("file", type=PATH)
@click.option("-o", "--output", type=PATH, metavar="OUT", help="Write the results to a .jsonl, .csv or .parquet file.")
@click.option("--alerts", type=PATH, metavar="OUT", help="Write the alerts to this file, as JSON Lines.")
@click.option("--report", type=PATH, metavar="OUT", help="Write what `moodvane report` would: a page, or .json.")
@with_settings("layout", "files", "fields", "scoring", "aspects")
def command(settings: Settings, file: Path, output: Path | None, alerts: Path | None, report: Path | None) -> None:
    """Score a file of comments, with no broker. `-` is standard input.

    \b
    Example:
      moodvane score comments.csv -o scored.csv --report mood.html
    """
    import contextlib
    import tempfile
    from collections.abc import Iterator

    import msgspec

    from pipeline.files import reading, scoring
    from pipeline.files.bad_rows import BadRows
    from pipeline.files.tables import WRITERS, write_lines
    from pipeline.job.results import encode_results
    from pipeline.job.stages import Scorer
    from pipeline.reports.console import Display
    from pipeline.system.atomic_file import TEMPORARY, atomic_file, naming_errors

    output = None if output == Path("-") else output
    if not (write := WRITERS.get(output.suffix.lower()) if output else write_lines):
        raise InputError(f"cannot tell how to write {output}: its name must end in .jsonl, .csv or .parquet")
    if len({path.resolve() for path in (output, alerts, report) if path}) < sum(map(bool, (output, alerts, report))):
        raise InputError("each output needs its own name")
    piped, bad_rows = file == reading.STANDARD_INPUT, BadRows()
    with contextlib.ExitStack() as stack:
        results_file, alerts_file, page = (
            stack.enter_context(atomic_file(path, [Path("/dev/stdin") if piped else file])) if path else None
            for path in (output, alerts, report)
        )
        source = reading.open_source(file, settings, notify=say)
        scorer = Scorer(source.settings)
        kept = stack.enter_context(tempfile.NamedTemporaryFile(suffix=".jsonl")) if report else None

        def results() -> Iterator[memoryview]:
            score = scoring.score_as_it_comes if piped else scoring.score_in_time_order
            for corrected in score(source.batches(scorer.step), scorer, source.settings, bad_rows):
                if alerts_file:
                    alerts_file.write(msgspec.json.Encoder().encode_lines(corrected.alerts))
                lines = encode_results(corrected.scored, corrected.verdicts).values.data.data
                if kept:
                    with naming_errors(TEMPORARY):
                        kept.write(lines)
                        kept.flush()
                yield lines

        if results_file:
            write(results(), results_file)
        else:
            display = Display("sentiment")
            for lines in results():
                display.lines(lines)
        if page and report and kept:
            from pipeline.files.reading.source import batches_of
            from pipeline.reports.mood import MoodReport

            batches = batches_of(Path(kept.name), Settings(input_format="jsonl"))
            mood = MoodReport(batches, msgspec.structs.replace(source.settings, where=()), bad_rows)
            page.write(mood.as_file(report, "Standard input" if piped else file.name))
    bad_rows.finish()
