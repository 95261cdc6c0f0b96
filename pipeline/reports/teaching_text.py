"""What `train --from` says of a taught model."""

from collections.abc import Iterator

import numpy as np

from pipeline.classifier.teaching.lesson import CLASSES, LEAST_ROWS, Comparison, Lesson


def lesson_lines(lesson: Lesson) -> Iterator[str]:
    if held := lesson.held_out:
        yield from _table(f"{len(held.truth):,} held-out rows{', picked at random' * lesson.only_random}", held)
    yield from _table(f"the general check, {len(lesson.check.truth):,} model-labelled comments", lesson.check)
    if not held:
        yield f"Fewer than {LEAST_ROWS} rows teach no weights."
    elif not lesson.strength:
        yield "New weights would have made the model worse, so it gets none."
    elif lesson.only_mistakes:
        yield "Most of these rows are the model's mistakes, so they cannot show a gain on your stream, and it learnt with care."
        yield "It learns far more from a sheet of `moodvane review` with every row labelled."
    if lesson.remembered:
        yield f"It also remembers the labels of {lesson.remembered:,} texts, which count for those very texts alone."


def _table(title: str, comparison: Comparison) -> Iterator[str]:
    sides = comparison.before, comparison.after
    yield f"On {title}:"
    yield f"  {'':17}{'before':>8}{'after':>8}"
    rows = {
        f"{name} recall": [comparison.recalls(side)[number] for side in sides] for number, name in enumerate(CLASSES)
    }
    rows |= {
        "macro-F1": [*map(comparison.macro_f1, sides)],
        "accuracy": [np.mean(side == comparison.truth) for side in sides],
    }
    for name, (before, after) in rows.items():
        yield f"  {name:17}" + (f"{'-':>8}{'-':>8}" if np.isnan(before) else f"{before:8.1%}{after:8.1%}")
