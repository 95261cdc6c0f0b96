"""`moodvane train`: a model file from labelled comments."""

import os
from pathlib import Path

import click

from pipeline.cli.terminal import say
from pipeline.errors import InputError


@click.command("train")
@click.argument("files", metavar="FILE...", nargs=-1, required=True, type=Path)
@click.option("-o", "--output", metavar="MODEL", required=True, type=Path, help="The model file to write.")
def command(files: tuple[Path, ...], output: Path) -> None:
    """Make a model from labelled comments.

    Each FILE is JSON Lines, gzipped or not. A row has a `text` and a `label`: negative, neutral or positive. Without
    a label, `stars` decides: up to 2 is negative, from 4 positive, and the rest are left out. The same files always
    give the same model.

    \b
    Example:
      moodvane train reviews.jsonl -o shop.safetensors
      moodvane score comments.jsonl --model shop.safetensors
    """
    _check_output(output, files)

    from pipeline.classifier.training import train
    from pipeline.files.labelled import read_examples

    examples = [example for file in files for example in read_examples(file)]
    model, held_out, accuracy = train(examples, output.stem, progress=say)
    model.save(output)
    say(f"Wrote {model.name} to {output}: {accuracy:.1%} right on {held_out:,} held-out negative and positive texts")


def _check_output(output: Path, files: tuple[Path, ...]) -> None:
    """Refuse before the work is done, not after."""
    if output.exists() and not output.is_file():
        raise InputError(f"cannot write the model {output}: it is not a regular file")
    if not output.parent.is_dir() or not os.access(output.parent, os.W_OK):
        raise InputError(f"cannot write the model {output}: its folder is missing or read-only")
    if output.resolve() in [file.resolve() for file in files]:
        raise InputError(f"cannot write the model {output}: it is one of the files to learn from")
