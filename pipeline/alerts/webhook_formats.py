"""An alert as the body that each chat service takes. Nothing that a commenter wrote can ping anyone, or become markup."""

import html
import re
from collections.abc import Callable
from typing import Any
from urllib.parse import quote

import msgspec

from pipeline.alerts.wording import quoted, sentence
from pipeline.messages import Alert, Example
from pipeline.system.text import one_line


def _without_controls(alert: Alert) -> Alert:
    examples = [Example(one_line(each.id, 100), one_line(each.snippet, 200), each.url) for each in alert.examples]
    context, about = one_line(alert.context, 2000), [one_line(phrase) for phrase in alert.about]
    return msgspec.structs.replace(alert, context=context, examples=examples, about=about)


def _link(example: Example) -> str:
    """The example's address, with the characters escaped that would end a link in any markup."""
    return quote(example.url or "", safe="%/:?#=&;,+~@!$")


def _slack(alert: Alert) -> Any:
    def inert(text: str) -> str:
        """Slack's three control characters are escaped. A word joiner after @ stops services that copy its format."""
        return html.escape(text, quote=False).replace("@", "@\u2060")

    def plain(text: str) -> dict[str, Any]:
        return {"type": "plain_text", "text": inert(text), "emoji": False}

    blocks: list[Any] = [{"type": "section", "text": plain(sentence(alert))}]
    for example in alert.examples:
        link = [{"type": "mrkdwn", "text": f"<{html.escape(_link(example))}|open>", "verbatim": True}] * bool(
            example.url
        )
        blocks.append({"type": "context", "elements": [plain(quoted(example)), *link]})
    unfurl = {"unfurl_links": False, "unfurl_media": False}
    return {"text": inert(sentence(alert)), "blocks": blocks, "mrkdwn": False, "parse": "none", **unfurl}


def _teams(alert: Alert) -> Any:
    """An Adaptive Card. A TextRun, unlike a TextBlock, is never read as Markdown."""

    def line(text: str, url: str = "", **style: Any) -> dict[str, Any]:
        link = {"type": "TextRun", "text": " open", "selectAction": {"type": "Action.OpenUrl", "url": url}}
        run = {"type": "TextRun", "text": text.replace("<", "<\u2060"), **style}  # `<at>` would mention someone
        return {"type": "RichTextBlock", "inlines": [run, *[link] * bool(url)]}

    quotes = [line(quoted(example), _link(example), isSubtle=True) for example in alert.examples]
    card = {"type": "AdaptiveCard", "version": "1.2", "body": [line(sentence(alert), weight="Bolder"), *quotes]}
    return {
        "type": "message",
        "attachments": [{"contentType": "application/vnd.microsoft.card.adaptive", "content": card}],
    }


def _discord(alert: Alert) -> Any:
    def inert(text: str) -> str:
        return re.sub(r"([\\*_~`|<>\[\]#])", r"\\\1", text).replace("@", "@\u2060").replace("://", ":\u2060//")

    lines = [inert(sentence(alert))]
    for example in alert.examples:
        link = f" [open](<{_link(example)}>)" if example.url else ""
        if sum(map(len, lines)) + len(line := f"> {inert(quoted(example))}{link}") < 1990:
            lines.append(line)  # a message holds 2,000 characters
    return {"content": "\n".join(lines), "allowed_mentions": {"parse": []}, "flags": 1 << 2}  # the flag: no previews


FORMATS: dict[str, Callable[[Alert], Any]] = {
    "slack": _slack,
    "teams": _teams,
    "discord": _discord,
    "json": lambda alert: msgspec.to_builtins(alert) | {"summary": sentence(alert)},
}


def body(alert: Alert, name: str) -> bytes:
    """The JSON to post in one of the FORMATS."""
    return msgspec.json.encode(FORMATS[name](_without_controls(alert)))
