"""An evaluation in words and table cells, for the terminal and the page alike."""

from pipeline.reports.evaluation import Estimate, Evaluation
from pipeline.reports.metrics import TITLES

TextTable = tuple[list[str], list[list[str]]]  # headings, and rows


def summary(result: Evaluation) -> str:
    """The answer, in three or four sentences."""
    head = result.headline
    weakest = min(head.recall, key=lambda label: head.recall[label])
    misses = {label: count for label, count in head.confusion[weakest].items() if label != weakest}
    usual = max(misses, key=lambda label: misses[label])
    sentences = [
        f"The label that {result.model} delivers is right for {head.accuracy:.0%} of {head.labelled:,} labelled comments;",
        f"always giving the commonest label would be right for {head.majority_share:.0%}.",
        head.verdict,
    ]
    if misses[usual]:
        sentences.append(
            f"It is weakest on {weakest} comments: it finds {head.recall[weakest]:.0%} of them, "
            f"and calls {misses[usual] / sum(head.confusion[weakest].values()):.0%} {usual}."
        )
    return " ".join(sentences)


def headline_tables(result: Evaluation) -> list[TextTable]:
    """Each class's recall and confusion, and the worst misses if there are any."""
    head = result.headline
    calls = list(next(iter(head.confusion.values())))
    rows = [
        [label, f"{head.recall[label]:.1%}", *(f"{count:,}" for count in counts.values())]
        for label, counts in head.confusion.items()
    ]
    rows.append(["mean", f"{head.macro_recall:.1%}", *[""] * len(calls)])
    misses = [[miss.id, miss.expected, miss.label, " ".join(miss.text.split())] for miss in head.worst_misses]
    found = [(["labelled", "recall", *(f"called {call}" for call in calls)], rows)]
    return found + [(["worst misses", "labelled", "called", "text"], misses)] * bool(misses)


def two_class_note(result: Evaluation) -> str:
    return (
        f"Below, as in the context paper, the {result.polar:,} negative and positive comments are judged by their "
        "`negative` score alone. That forgives neutral calls, so it compares the rules and flatters the labels. "
        f"Threads: {result.threads:,}; lone dissent: {result.lone_dissent:,}; "
        f"unknown to the model: {result.unknown_share:.1%}. Figures are percentages, with 95% intervals."
    )


def two_class_tables(result: Evaluation) -> list[TextTable]:
    """A table for the stream in order and, if it has threads, one for the control with shuffled threads."""
    streams = {"in stream order": result.rules} | ({"threads shuffled": result.shuffled} if result.threads else {})
    titles = TITLES | {"gain": "gain in accuracy"}
    names = [name for name in titles if result.rules["raw"].measures[name]]
    return [
        ([title, *rules], [[titles[name], *(_cell(each.measures[name]) for each in rules.values())] for name in names])
        for title, rules in streams.items()
    ]


def _cell(estimate: Estimate | None) -> str:
    if estimate is None:
        return "-"
    if estimate.low is None or estimate.high is None:
        return f"{100 * estimate.value:z.1f}"
    return f"{100 * estimate.value:z.1f} [{100 * estimate.low:z.1f},{100 * estimate.high:z.1f}]"
