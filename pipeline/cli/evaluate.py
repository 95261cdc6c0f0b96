import sys
from pathlib import Path

import click

from pipeline.cli.options import PATH, with_settings
from pipeline.settings import Settings
from pipeline.system.terminal import say


@click.command("evaluate")
@click.argument("file", type=PATH)
@click.option("--json", "as_json", is_flag=True, help="Print JSON, even on a terminal.")
@click.option("--report", type=PATH, metavar="OUT.html", help="Also write a page with plots.")
@click.option("--aspects", is_flag=True, help="Measure an aspect model, on labelled sentences.")
@with_settings("layout", "files", "fields", "labels", "scoring", "aspects")
def command(settings: Settings, file: Path, as_json: bool, report: Path | None, aspects: bool) -> None:
    """Say how often the labels are right, on comments that you have labelled.

    Rows have a `label` or `stars`. The headline is for the label that --model and --rule deliver; below it, every
    rule is compared.

    \b
    Example:
      moodvane evaluate labelled.jsonl --report accuracy.html
    """
    if aspects:
        if report:
            raise click.UsageError("--report does not apply to --aspects")
        from pipeline.cli.aspect_models import evaluate_aspects

        return evaluate_aspects(file, settings, as_json)

    import contextlib
    import shutil

    from pipeline.files import reading
    from pipeline.files.bad_rows import BadRows
    from pipeline.reports.console import print_json, print_table
    from pipeline.reports.evaluation import evaluate
    from pipeline.reports.evaluation_page import evaluation_page
    from pipeline.reports.evaluation_text import headline_tables, summary, two_class_note, two_class_tables
    from pipeline.reports.replay import score_labelled
    from pipeline.system.atomic_file import atomic_file

    bad_rows = BadRows()
    with atomic_file(report, [file]) if report else contextlib.nullcontext() as page:
        source = reading.open_source(file, settings, say, labelled=True)
        source.check_labels()
        result = evaluate(score_labelled(source.batches, source.settings, bad_rows), settings)
        if page:
            page.write(evaluation_page(result, file.name).encode(errors="replace"))
    if as_json or not sys.stdout.isatty():
        print_json([result])
    else:
        for words, tables in ((summary, headline_tables), (two_class_note, two_class_tables)):
            click.echo(click.wrap_text(words(result), shutil.get_terminal_size().columns))
            for headings, rows in tables(result):
                print_table(headings, rows)
    bad_rows.finish()
