"""The public messages. `schemas/` is generated from these types."""

from typing import Annotated, Any, Literal

from msgspec import Meta, Struct

VERSION = 1  # of every message: its field `v`
MAX_COMMENT_BYTES = 512 * 1024
MAX_NAME_BYTES = 1024  # of an id or a thread

Label = Literal["positive", "negative", "neutral", "unknown"]
AlertKind = Literal["souring", "born_sour", "surge"]
Confidence = Annotated[float, Meta(ge=0, le=1)]


class Comment(Struct):
    """What producers write. Other fields are carried through to the result untouched."""

    text: Annotated[str | None, Meta(description="What was said. Null or blank gives `unknown`.")]
    id: Annotated[str | float | None, Meta(description="Passed on as a string, and not de-duplicated.")] = None
    thread: Annotated[str | float | None, Meta(description="The discussion, product or film.")] = None
    timestamp: Annotated[
        str | float | None, Meta(description="RFC 3339, or epoch seconds, milliseconds or microseconds.")
    ] = None


def _field(source: str, description: str | None = None, **limits: Any) -> Meta:
    """`source` is the column that `job/results.py` writes the field from."""
    return Meta(description=description, extra={"source": source}, **limits)


class Result(Struct, gc=False):
    """A comment's verdict from its text alone (`raw_`), and corrected by its context."""

    v: Annotated[Literal[1], _field("version", "The version of this format.")]
    id: Annotated[str, _field("text.id")]
    time_ms: Annotated[int | None, _field("event.time_ms", "The comment's own time, in epoch milliseconds.")]
    label: Annotated[Label, _field("verdict.label")]
    negative: Annotated[Confidence, _field("verdict.negative", "`raw_negative`, corrected by the context.")]
    raw_label: Annotated[Label, _field("event.label")]
    raw_negative: Annotated[
        Confidence, _field("event.negative", "Confidence that the text is negative rather than positive.")
    ]
    neutral: Annotated[Confidence, _field("event.neutral", "Confidence that the text states no opinion.")]
    context: Annotated[
        str | None, _field("text.context", "`thread:NAME` or `keyword:NAME`: what corrected the comment.")
    ]
    context_size: Annotated[int, _field("verdict.size", "Earlier positive and negative comments in the context.", ge=0)]
    context_share: Annotated[
        Confidence | None, _field("verdict.share", "The negative share of those; null without any.")
    ]
    keywords: Annotated[
        list[str], _field("text.keywords", "The keywords mentioned, in the order in which they were set.")
    ]
    model: Annotated[str, _field("model")]
    comment: Annotated[
        dict[str, Any], _field("text.comment", "The comment as it came, or the part that `--carry` names.")
    ]


class Example(Struct, omit_defaults=True):
    id: str
    snippet: Annotated[str, Meta(description="The first 160 bytes of the text; empty if that is not carried.")]
    url: Annotated[str | None, Meta(description="The comment's http(s) link, where `--field url=` names one.")] = None


class Surge(Struct):
    """How fast negative comments came."""

    negatives: Annotated[int, Meta(ge=1, description="The negative comments in the window.")]
    minutes: Annotated[int, Meta(ge=1, description="The window, which ends with the ten minutes that hold `time_ms`.")]
    usual: Annotated[float, Meta(ge=0, description="The mean of such a window at that time of day, outliers capped.")]
    days: Annotated[int, Meta(ge=1, description="The earlier days that `usual` was measured on.")]


class Alert(Struct):
    """A thread, a keyword or the whole stream has become more negative, by its raw verdicts."""

    v: Annotated[Literal[1], Meta(description="The version of this format.")]
    context: Annotated[str, Meta(description="`thread:NAME`, `keyword:NAME`, or `stream` for all comments together.")]
    time_ms: Annotated[int | None, Meta(description="The time of the comment that set it off.")]
    baseline: Annotated[Confidence, Meta(description="The earlier negative share: `baseline_of` says whose.")]
    share: Annotated[Confidence, Meta(description="The negative share of `comments`.")]
    comments: Annotated[int, Meta(ge=1, description="The positive and negative comments that make the evidence.")]
    examples: Annotated[list[Example], Meta(max_length=3, description="The latest negative ones, oldest first.")]
    kind: AlertKind = "souring"
    baseline_of: Annotated[
        Literal["context", "new_contexts"],
        Meta(description="The context's own past, or other contexts' first comments."),
    ] = "context"
    baseline_comments: Annotated[int, Meta(ge=0, description="The comments that `baseline` was measured on.")] = 0
    surge: Annotated[Surge | None, Meta(description="Null unless the kind is `surge`.")] = None
    about: Annotated[list[str], Meta(max_length=3, description="Phrases from the comments that raised it.")] = []


class SentenceVerdict(Struct):
    start: int
    end: int
    label: Literal["positive", "negative", "neutral", "mixed"]


class Mention(Struct):
    """One place where a text speaks of an aspect."""

    term: Annotated[str, Meta(description="`text[start:end]`; empty if the text is not carried.")]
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
