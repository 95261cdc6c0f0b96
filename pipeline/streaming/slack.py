"""An alert as a Slack message. Nothing that a commenter wrote can ping anyone, or become markup."""

import html
from typing import Any

from pipeline.messages import Alert


def _inert(text: str) -> str:
    """Slack's three control characters are escaped. A word joiner after @ stops services that copy its format."""
    return html.escape(" ".join(text.split()), quote=False).replace("@", "@\u2060")


def _plain(text: str) -> dict[str, Any]:
    return {"type": "plain_text", "text": text, "emoji": False}


def message(alert: Alert) -> dict[str, Any]:
    kind, _, name = alert.context.partition(":")
    summary = (
        f"The {kind} “{_inert(name[:200])}” is turning sour: {alert.share:.0%} of its last {alert.comments} opinions "
        f"are negative, against {alert.baseline:.0%} before."
    )
    examples = [f"“{_inert(example.snippet)}” ({_inert(example.id[:100])})" for example in alert.examples]
    blocks = [
        {"type": "section", "text": _plain(summary)},
        *({"type": "context", "elements": [_plain(e)]} for e in examples),
    ]
    return {
        "text": summary,
        "blocks": blocks,
        "mrkdwn": False,
        "parse": "none",
        "unfurl_links": False,
        "unfurl_media": False,
    }
