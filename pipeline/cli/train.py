"""`moodvane train`: a model file from labelled comments."""

import os
from collections import Counter
from pathlib import Path

import click

from pipeline.cli.options import PATH, with_settings
from pipeline.errors import InputError
from pipeline.files.bad_rows import BadRows
from pipeline.settings import Settings
from pipeline.system.terminal import say


@click.command("train")
@click.argument("files", metavar="FILE...", nargs=-1, required=True, type=PATH)
@click.option("-o", "--output", metavar="MODEL", required=True, type=PATH, help="The model file to write.")
@click.option("--from", "base", metavar="MODEL", help="Adapt this model file, or a bundled model: general or fast.")
@click.option("--balanced", is_flag=True, help="Weigh the labels equally, if their shares are unlike your stream's.")
@click.option("--aspects", is_flag=True, help="Make an aspect model, from labelled sentences.")
@with_settings("files", "fields")
def command(
    settings: Settings, files: tuple[Path, ...], output: Path, base: str | None, balanced: bool, aspects: bool
) -> None:
    """Make an n-gram model, of the same kind as `fast`, from labelled comments.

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

    from pipeline.classifier.loading import FAST, GENERAL, HUB
    from pipeline.classifier.ngram.adapting import adapt
    from pipeline.classifier.ngram.model import NgramModel
    from pipeline.classifier.ngram.training import train
    from pipeline.files.labelled import examples_in
    from pipeline.files.reading import open_source

    if base and base.startswith(HUB):
        raise InputError(f"--from cannot adapt {base}: give general, fast or a model file")
    if base == GENERAL:
        say(
            "Adapting the n-gram half of general, which is `fast`: compare the result with general by `moodvane evaluate`"
        )
    start = None if base is None else NgramModel.load(None if base in (GENERAL, FAST) else Path(base))
    bad_rows, sources = BadRows(), (open_source(file, settings, say, labelled=True) for file in files)
    examples = [example for source in sources for example in examples_in(source, bad_rows)]
    counts = Counter(example.label for example in examples)
    say(
        f"Read {counts['negative']:,} negative, {counts['neutral']:,} neutral and {counts['positive']:,} positive texts"
    )
    if start is None:
        model, held_out, accuracy = train(examples, output.stem, balanced=balanced, progress=say)
        comparison = ""
    else:
        model, held_out, before, accuracy = adapt(start, examples, output.stem, balanced=balanced, progress=say)
        comparison = f" ({before:.1%} before)"
    polar = counts["negative"] + counts["positive"]
    if not balanced and min(counts["negative"], counts["positive"]) < polar / 4:
        say(
            f"The model expects {counts['negative'] / polar:.0%} of opinions to be negative; if yours differ, try --balanced"
        )
    model.save(output)
    say(
        f"Wrote {model.name} to {output}: {accuracy:.1%} right{comparison} on {held_out:,} held-out negative and "
        f"positive texts{', weighed equally' if balanced else ''}"
    )
    bad_rows.finish()


def _check_output(output: Path, files: tuple[Path, ...]) -> None:
    """Raise InputError now, rather than after training, if the model cannot be written."""
    if output.exists() and not output.is_file():
        raise InputError(f"cannot write the model {output}: it is not a regular file")
    if not output.parent.is_dir() or not os.access(output.parent, os.W_OK):
        raise InputError(f"cannot write the model {output}: its folder is missing or read-only")
    if output.resolve() in [file.resolve() for file in files]:
        raise InputError(f"cannot write the model {output}: it is one of the files to learn from")
