"""An evaluation in words and table cells, for the terminal and the page alike."""

from pipeline.reports.evaluation import Estimate, Evaluation
from pipeline.reports.measures import TITLES


def summary(result: Evaluation) -> str:
    return (
        f"Model {result.model}. Comments: {result.comments:,}; labelled negative or positive: {result.polar:,}; "
        f"neutral: {result.neutral:,}; threads: {result.threads:,}; lone dissent: {result.lone_dissent:,}; "
        f"unknown to the model: {result.unknown_share:.1%}. Figures are percentages, with 95% intervals."
    )


def tables(result: Evaluation) -> list[tuple[list[str], list[list[str]]]]:
    """Headings and rows: the stream as it is and, if it has threads, the control."""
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
