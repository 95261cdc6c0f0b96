from pathlib import Path

import click

from pipeline.cli.options import PATH, with_settings
from pipeline.errors import InputError
from pipeline.settings import Settings
from pipeline.system.terminal import say


@click.command("review")
@click.argument("file", type=PATH)
@click.option(
    "-n", "--count", type=click.IntRange(1, 100_000), default=200, show_default=True, metavar="N", help="Rows to pick."
)
@click.option("-o", "--output", type=PATH, metavar="OUT.csv", required=True, help="The sheet to write.")
@with_settings("files", "fields", "scoring")
def command(settings: Settings, file: Path, count: int, output: Path) -> None:
    """Pick the comments that are most worth your label, as a sheet that `train --from` reads.

    A third are picked at random, so that the gain can be measured fairly.

    \b
    Example:
      moodvane review comments.csv -n 200 -o todo.csv
      moodvane train todo.csv --from general -o ours.safetensors
    """
    from pipeline.classifier.loading import load_model
    from pipeline.files.bad_rows import BadRows
    from pipeline.files.reading import open_source
    from pipeline.files.review import review, write_review
    from pipeline.job.stages import cores
    from pipeline.system.atomic_file import atomic_file

    if output.suffix.lower() != ".csv":
        raise InputError(f"cannot tell how to write {output}: its name must end in .csv")
    if output.is_file() and _has_labels(output):
        raise InputError(f"{output} has labels in it already: give the new sheet another name")
    bad_rows = BadRows()
    with atomic_file(output, [file]) as out:
        sheet = review(open_source(file, settings, say), load_model(settings.model, cores()), count, bad_rows)
        if not sheet["text"]:
            raise InputError(f"{file} has no text that the model can read")
        write_review(sheet, out)
    say(
        f"Wrote {len(sheet['text']):,} rows to {output}. Fill in every row's `label` with negative, neutral or positive."
    )
    bad_rows.finish()


def _has_labels(path: Path) -> bool:
    from pipeline.files.reading.batches import sample_of
    from pipeline.files.reading.source import batches_of

    try:
        return any(row.get("label") for batch in batches_of(path, Settings()) for row in sample_of(batch))
    except InputError:
        return False
