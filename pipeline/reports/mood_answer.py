"""The few sentences that a report opens with."""

from collections.abc import Sequence

from pipeline.reports.mood_periods import Periods, Span
from pipeline.reports.mood_timeline import moment
from pipeline.reports.mood_trends import Data
from pipeline.system.text import one_line

_DAY = 86_400_000


def percent(share: float) -> str:
    return "<1%" if 0 < share < 0.005 else ">99%" if 0.995 < share < 1 else f"{share:.0%}"


def points(change: float) -> str:
    return f"{100 * change:+.1f}".replace("-", "−")


def span_text(span: Span) -> str:
    form = "%d %b %Y" if span.until - span.since > 6 * _DAY else "%d %b %Y, %H:%M"
    return f"{moment(span.since, form)} to {moment(span.until - 1, form)}"


def answer(report: Data, periods: Periods) -> list[str]:
    """`report` has everything else."""
    if not (total := report["comments"]):
        return ["There were no comments in this period."]
    negative, positive = (percent(report["labels"][label] / total) for label in ("negative", "positive"))
    sentences = [f"Of {total:,} comment{'s' * (total != 1)}, {negative} were negative and {positive} positive."]
    if (comparison := report["comparison"]) and periods.now and periods.before:
        sentences += [_comparison(comparison, periods.now, periods.halves), *_drivers(report, comparison)]
    else:
        sentences.append("There is no earlier period to compare with: that needs comments with times.")
    if counted := [f"{_named(theme)} ({theme['comments']:,})" for theme in report["themes"][:3]]:
        sentences.append(f"People complained most about {_listed(counted)}.")
    return sentences


def _comparison(comparison: Data, now: Span, halves: bool) -> str:
    digits = int(percent(comparison["now"]) == percent(comparison["before"]))
    shares = (f"{comparison[side]:.{digits}%}" for side in ("now", "before"))
    wording = (
        "In the second half, from {start}, {} were negative, against {} in the first"
        if halves
        else "That is {} negative, against {} in the period before"
    )
    verdict = "no more of a difference than chance could make"
    if comparison["significant"]:
        verdict = f"{'worse' if comparison['change'] > 0 else 'better'}, by more than chance"
    return f"{wording.format(*shares, start=span_text(now).partition(' to ')[0])}: {verdict}."


def _drivers(report: Data, comparison: Data) -> list[str]:
    """What moved the same way as the whole, by a fair part of it. If the whole did not move, the themes that grew."""
    moved, sign = comparison["significant"], -1 if comparison["significant"] and comparison["change"] < 0 else 1
    least = abs(comparison["change"]) * moved
    themes = [t for t in report["themes"] if t["significant"] and sign * t["change"] > least / 10]
    contexts = [c for c in report["contexts"] if moved and sign * c["effect"] > least / 3]
    sentences = []
    if themes := sorted(themes, key=lambda theme: -abs(theme["change"]))[:3]:
        named = _listed([f"{_named(theme)} ({points(theme['change'])} points)" for theme in themes])
        sentences.append(
            f"{'Above all, there' if moved else 'But there'} were {'more' if sign > 0 else 'fewer'} complaints about {named}."
        )
    if contexts := sorted(contexts, key=lambda context: -abs(context["effect"]))[:2]:
        places = [f"the {kind} “{one_line(name)}”" for c in contexts for kind, _, name in [c["context"].partition(":")]]
        sentences.append(f"Negative comments {'grew' if sign > 0 else 'fell'} most in {_listed(places)}.")
    return sentences or ["No one theme, thread or keyword accounts for it."] * moved


def _named(theme: Data) -> str:
    return f"“{one_line(theme['name'])}”"


def _listed(items: Sequence[str]) -> str:
    return " and ".join(filter(None, [", ".join(items[:-1]), items[-1]]))
