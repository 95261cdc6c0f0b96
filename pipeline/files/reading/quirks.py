"""The odd ways in which exports write a text."""

import contextlib
import html
import re
from collections.abc import Callable
from typing import Any

import msgspec

_STRING = re.compile(rb'"(?:[^"\\]++|\\.)*+"')
# WhatsApp's notes: <Media omitted> and <This message was edited>, in any language; a file's name; and, on iPhones,
# whatever starts with a left-to-right mark.
_ATTACHMENT = re.compile(
    r"\u200e?<[^\W\d][^<>\n]{3,80}>\s*\Z|\A\u200e?[^\n]{1,120}\.\w{2,4} \([^\W\d][^()\n]{5,30}\)$|\A\u200e.*|\u200e\w+ omitted\Z",
    re.MULTILINE,
)


def without_mojibake(document: bytes) -> bytes:
    """JSON with each string repaired whose characters are the bytes of UTF-8."""

    def repaired(found: re.Match[bytes]) -> bytes:
        if b"\\u00" in found[0] or not found[0].isascii():
            with contextlib.suppress(ValueError):
                return msgspec.json.encode(msgspec.json.decode(found[0]).encode("latin-1").decode())
        return found[0]

    return document if document.isascii() and b"\\u00" not in document else _STRING.sub(repaired, document)


def _parts(text: Any) -> Any:
    """A list of strings, and of objects for what is bold, a link or an emoji."""
    if isinstance(text, dict):
        emoji = text.get("emoji")
        standard = isinstance(emoji, dict) and not emoji.get("isCustomEmoji")
        return text.get("text") or (emoji.get("emojiId", "") if standard and emoji else "")
    return "".join(str(_parts(part)) for part in text) if isinstance(text, list) else text


def _segments(text: Any) -> Any:
    """The same, as JSON in a cell: objects with commas between them, or under `takeoutSegments`."""
    with contextlib.suppress(ValueError, RecursionError):
        if segments := msgspec.json.decode(f"[{text}]", type=list[dict[str, Any]]):
            return _parts(segments[0].get("takeoutSegments", segments))
    return text


def _mrkdwn(text: Any) -> Any:
    """Slack writes <@U01>, <!here> and <https://address|label>, and escapes &, < and >."""

    def plain(found: re.Match[str]) -> str:
        return found[3] or ("@" if found[1] == "!" else found[1]) + found[2]

    return html.unescape(re.sub(r"<([@#!]?)([^<>|]*)(?:\|([^<>]*))?>", plain, text)) if isinstance(text, str) else text


def _attachments(text: Any) -> Any:
    return _ATTACHMENT.sub("", text).strip() if isinstance(text, str) else text


QUIRKS: dict[str, Callable[[Any], Any]] = {
    "parts": _parts,
    "segments": _segments,
    "mrkdwn": _mrkdwn,
    "attachments": _attachments,
}
