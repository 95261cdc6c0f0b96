"""An alert in words, for webhooks, the terminal and reports. The caller escapes what it returns."""

from pipeline.messages import Alert, Example

_HEADLINES = {"souring": "is turning sour", "born_sour": "started sour", "surge": "has a surge of negative comments"}


def headline(alert: Alert) -> str:
    """What happened, to follow the context's name."""
    return _HEADLINES[alert.kind]


def title(alert: Alert) -> str:
    kind, _, name = alert.context.partition(":")
    return f"The {kind} “{name[:200]}” {headline(alert)}" if name else f"The whole stream {headline(alert)}"


def evidence(alert: Alert) -> str:
    """The alert's figures, each with what it was measured on."""
    if surge := alert.surge:
        span = f"{surge.minutes} minutes" if surge.minutes < 120 else f"{surge.minutes // 60} hours"
        days = "the day before" if surge.days == 1 else f"the {surge.days} days before"
        return f"{surge.negatives:,} in {span}, against {surge.usual:,.0f} at that time on {days}"
    now, measured = f"{alert.share:.0%} of", alert.baseline_comments
    if alert.kind == "born_sour":
        return f"{now} its first {alert.comments} opinions are negative, against {alert.baseline:.0%} in other new ones"
    before = f"of the {measured:,} before" if measured else "before"
    return f"{now} its last {alert.comments:,} opinions are negative, against {alert.baseline:.0%} {before}"


def quoted(example: Example) -> str:
    return f"“{example.snippet}” ({example.id})" if example.snippet else f"Comment {example.id}"


def sentence(alert: Alert) -> str:
    about = f" It is about: {', '.join(alert.about)}." if alert.about else ""
    return f"{title(alert)}: {evidence(alert)}.{about}"
