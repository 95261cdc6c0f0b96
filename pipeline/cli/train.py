"""`moodvane train`: a model file from labelled comments."""

import os
from collections import Counter
from pathlib import Path
from typing import TYPE_CHECKING

import click

from pipeline.cli.options import PATH, with_settings
from pipeline.errors import InputError
from pipeline.files.bad_rows import BadRows
from pipeline.settings import Settings
from pipeline.system.terminal import say

if TYPE_CHECKING:
    from pipeline.classifier.examples import LabelledText
    from pipeline.classifier.model import Model


@click.command("train")
@click.argument("files", metavar="FILE...", nargs=-1, required=True, type=PATH)
@click.option("-o", "--output", metavar="MODEL", required=True, type=PATH, help="The model file to write.")
@click.option("--from", "base", metavar="MODEL", help="Teach this model: general, fast or a model file.")
@click.option("--balanced", is_flag=True, help="Weigh the labels equally, if their shares are unlike your stream's.")
@click.option("--aspects", is_flag=True, help="Make an aspect model, from labelled sentences.")
@with_settings("files", "fields", "labels")
def command(
    settings: Settings, files: tuple[Path, ...], output: Path, base: str | None, balanced: bool, aspects: bool
) -> None:
    """Teach a model with labelled comments or, without --from, make a new one of the same kind as `fast`.

    Each FILE is any that `score` reads. A row has a `text` and a `label`: negative, neutral or positive. Without
    a label, `stars` decides: up to 2 is negative, from 4 positive, and the rest are left out. The same files always
    give the same model. A new model needs thousands of rows; with --from, a few hundred help.

    \b
    Example:
      moodvane train reviews.jsonl -o shop.safetensors
      moodvane train few.jsonl --from general -o shop.safetensors
      moodvane score comments.jsonl --model shop.safetensors
    """
    _check_output(output, files)
    if aspects:
        if base or balanced:
            raise InputError("--from and --balanced do not apply to --aspects")
        from pipeline.cli.aspect_models import train_aspects

        return train_aspects(files, settings, output)

    from pipeline.classifier.loading import HUB, load_model
    from pipeline.classifier.teaching.model import files_of
    from pipeline.files.labelled import examples_in
    from pipeline.files.reading import open_source
    from pipeline.job.stages import cores

    if base and base.startswith(HUB):
        raise InputError(f"--from cannot teach {base}: give general, fast or a model file")
    start = load_model(base, cores()) if base else None
    if start and output.exists() and output.resolve() in files_of(start, str(base)):
        raise InputError(f"cannot write the model {output}: the new model needs that file as its base")
    bad_rows, sources = BadRows(), (open_source(file, settings, say, labelled=True) for file in files)
    examples = [example for source in sources for example in examples_in(source, bad_rows)]
    counts = Counter(example.label for example in examples)
    say(
        f"Read {counts['negative']:,} negative, {counts['neutral']:,} neutral and {counts['positive']:,} positive texts"
    )
    if start and base:
        _teach(start, base, examples, output, balanced)
    else:
        _train(examples, output, balanced)
    bad_rows.finish()


def _teach(start: "Model", base: str, examples: list["LabelledText"], output: Path, balanced: bool) -> None:
    from pipeline.classifier.teaching.lesson import teach
    from pipeline.reports.teaching_text import lesson_lines

    lesson = teach(start, examples, output.stem, balanced=balanced, progress=say)
    lesson.model.save(output, base)
    for line in lesson_lines(lesson):
        say(line)
    say(f"Wrote {lesson.model.name} to {output}. It needs its base, {start.name}.")


def _train(examples: list["LabelledText"], output: Path, balanced: bool) -> None:
    from pipeline.classifier.ngram.training import train

    model, held_out, accuracy = train(examples, output.stem, balanced=balanced, progress=say)
    counts = Counter(example.label for example in examples)
    polar = counts["negative"] + counts["positive"]
    if not balanced and min(counts["negative"], counts["positive"]) < polar / 4:
        say(
            f"The model expects {counts['negative'] / polar:.0%} of opinions to be negative; if yours differ, try --balanced"
        )
    model.save(output)
    say(
        f"Wrote {model.name} to {output}: {accuracy:.1%} right on {held_out:,} held-out negative and "
        f"positive texts{', weighed equally' if balanced else ''}"
    )


def _check_output(output: Path, files: tuple[Path, ...]) -> None:
    """Raise InputError now, rather than after training, if the model cannot be written."""
    if output.exists() and not output.is_file():
        raise InputError(f"cannot write the model {output}: it is not a regular file")
    if not output.parent.is_dir() or not os.access(output.parent, os.W_OK):
        raise InputError(f"cannot write the model {output}: its folder is missing or read-only")
    if output.resolve() in [file.resolve() for file in files]:
        raise InputError(f"cannot write the model {output}: it is one of the files to learn from")
