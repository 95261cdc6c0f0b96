"""The public messages. `schemas/` is generated from these types."""

from typing import Annotated, Any, Literal

from msgspec import Meta, Struct

MAX_COMMENT_BYTES = 512 * 1024
MAX_NAME_BYTES = 1024  # of an id or a thread

Label = Literal["positive", "negative", "neutral", "unknown"]
Confidence = Annotated[float, Meta(ge=0, le=1)]


class Comment(Struct):
    """What producers write. Other fields are carried through to the result untouched."""

    text: Annotated[str | None, Meta(description="What was said. Null or blank gives `unknown`.")]
    id: Annotated[str | float | None, Meta(description="Passed on as a string, and not de-duplicated.")] = None
    thread: Annotated[str | float | None, Meta(description="The discussion, product or film.")] = None
    timestamp: Annotated[
        str | float | None, Meta(description="RFC 3339, or epoch seconds, milliseconds or microseconds.")
    ] = None


class Result(Struct, gc=False):
    """A comment's verdict from its text alone (`raw_`), and corrected by its context."""

    v: Annotated[Literal[1], Meta(description="The version of this format.")]
    id: str
    time_ms: Annotated[int | None, Meta(description="The comment's own time, in epoch milliseconds.")]
    label: Label
    negative: Annotated[Confidence, Meta(description="`raw_negative`, corrected by the context.")]
    raw_label: Label
    raw_negative: Annotated[Confidence, Meta(description="Confidence that the text is negative rather than positive.")]
    neutral: Annotated[Confidence, Meta(description="Confidence that the text states no opinion.")]
    context: Annotated[str | None, Meta(description="`thread:NAME` or `keyword:NAME`: what corrected the comment.")]
    context_size: Annotated[int, Meta(ge=0, description="Earlier positive and negative comments in the context.")]
    context_share: Annotated[Confidence | None, Meta(description="The negative share of those; null without any.")]
    keywords: Annotated[list[str], Meta(description="The keywords mentioned, in the order in which they were set.")]
    model: str
    comment: Annotated[dict[str, Any], Meta(description="The comment as it came, or the part that `--carry` names.")]


class Example(Struct):
    id: str
    snippet: Annotated[str, Meta(description="The first 160 bytes of the text.")]


class Alert(Struct):
    """A thread or keyword is turning sour, by its raw verdicts."""

    v: Annotated[Literal[1], Meta(description="The version of this format.")]
    context: str
    time_ms: Annotated[int | None, Meta(description="The time of the comment that set it off.")]
    baseline: Annotated[Confidence, Meta(description="The negative share that the context had before.")]
    share: Annotated[Confidence, Meta(description="The negative share of `comments`.")]
    comments: Annotated[int, Meta(ge=1, description="The positive and negative comments that make the evidence.")]
    examples: Annotated[list[Example], Meta(max_length=3, description="The latest negative ones, oldest first.")]


class SentenceVerdict(Struct):
    start: int
    end: int
    label: Literal["positive", "negative", "neutral", "mixed"]


class Mention(Struct):
    """One place where a text speaks of an aspect."""

    term: Annotated[str, Meta(description="`text[start:end]`.")]
    aspect: Annotated[str, Meta(description="The name that was set for the term, else the term in its plain form.")]
    start: int
    end: int
    label: Literal["positive", "negative", "neutral"]
    score: Annotated[float, Meta(ge=-1, le=1, description="From -1, blame, to 1, praise.")]


class Aspects(Struct):
    """What a comment praises and blames. Offsets are in characters (code points), and ends are exclusive."""

    v: Annotated[Literal[1], Meta(description="The version of this format.")]
    id: str
    label: Literal["positive", "negative", "neutral", "mixed", "unknown"]
    sentences: list[SentenceVerdict]
    aspects: list[Mention]
    cut: Annotated[bool, Meta(description="Whether the lists were cut short to fit the topic.")] = False


PUBLIC: dict[str, type[Struct]] = {"comment": Comment, "result": Result, "alert": Alert, "aspects": Aspects}
