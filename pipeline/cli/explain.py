import sys
from typing import TYPE_CHECKING

import click

from pipeline.cli.options import with_settings
from pipeline.settings import Settings

if TYPE_CHECKING:
    from pipeline.job.explanation import ContextEffect, WordEffect


@click.command("explain")
@click.argument("text")
@click.option("--json", "as_json", is_flag=True, help="Print JSON, even on a terminal.")
@with_settings("fields", "scoring")
def command(settings: Settings, text: str, as_json: bool) -> None:
    """Say which words moved a text's score, and how far. `-` reads the text from standard input.

    If TEXT is a result, as JSON, it also says what the context added.

    \b
    Example:
      moodvane explain "The screen is lovely, but it crashes all day"
    """
    import contextlib

    import msgspec

    from pipeline.classifier.loading import load_model
    from pipeline.files.reading.columns import find, given
    from pipeline.job.explanation import explain
    from pipeline.job.stages import cores
    from pipeline.messages import Result
    from pipeline.reports.console import print_json, print_table
    from pipeline.system.terminal import printable

    comment: str | Result = sys.stdin.buffer.read(1 << 21).decode("utf-8-sig", "replace") if text == "-" else text
    with contextlib.suppress(ValueError, RecursionError):
        comment = msgspec.json.decode(str(comment), type=Result)
    if isinstance(comment, Result) and (
        found := find("the result", [*comment.comment], given(settings.field), ["text"])
    ):
        settings = msgspec.structs.replace(settings, field=(f"text={found['text']}", *settings.field))
    why = explain(load_model(settings.model, cores()), settings, comment, 10)
    if as_json or not sys.stdout.isatty():
        return print_json([why])
    click.echo(
        f"From its text alone it is {why.raw_label}: negative {why.raw_negative:.2f}, neutral {why.neutral:.2f}."
    )
    if why.words:
        rows = [_row(word, why.raw_label, why.raw_negative, why.neutral) for word in why.words]
        print_table(
            [
                "word",
                "pushes toward",
                f"{'neutral' if why.raw_label == 'neutral' else 'negative'} without it",
                "moved by",
            ],
            rows,
        )
    else:
        click.echo("The model cannot read it." if why.raw_label == "unknown" else "No single word moves it much.")
    if why.context:
        click.echo(printable(_context_sentence(why.context)))


def _row(word: "WordEffect", label: str, negative: float, neutral: float) -> list[str]:
    if label == "neutral":
        return [
            word.word,
            "neutral" if word.neutral > 0 else "an opinion",
            f"{neutral - word.neutral:.3f}",
            f"{word.neutral:+.3f}",
        ]
    return [
        word.word,
        "negative" if word.log_odds > 0 else "positive",
        f"{negative - word.negative:.3f}",
        f"{word.negative:+.3f}",
    ]


def _context_sentence(effect: "ContextEffect") -> str:
    if effect.context_share is None:
        return "It had no context with earlier opinions, so that is its label."
    earlier = f"In {effect.context}, {effect.context_share:.0%} of the {effect.context_size:,} earlier opinions were negative."
    return (
        f"{earlier} That moved the score by {effect.moved:+.2f}, to {effect.negative:.2f}: its label is {effect.label}."
    )
