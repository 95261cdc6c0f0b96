"""Why a text got its scores. Each word is left out in turn and the rest scored again, which works for every kind of model."""

import re
from collections.abc import Mapping
from typing import Any

import msgspec
import numpy as np

from pipeline.classifier.cleanup import clean
from pipeline.classifier.labels import LABELS, labels_of
from pipeline.classifier.model import Model, Scores
from pipeline.columnar.spans import Doubles, Spans
from pipeline.errors import InputError
from pipeline.intake.fields import Fields
from pipeline.messages import Result
from pipeline.phrases.candidates import words_in
from pipeline.settings import Settings

MAX_CHARACTERS = 20_000
_MAX_TRIALS = 120  # of single words; a text with more has them tried in groups first


class WordEffect(msgspec.Struct):
    """The scores with a word, less those without it, wherever it stands."""

    word: str
    negative: float
    neutral: float
    log_odds: float  # of `negative`; it shows an effect even where that score is near 0 or 1


class ContextEffect(msgspec.Struct):
    context: str | None
    context_size: int
    context_share: float | None
    moved: float  # `negative` less `raw_negative`
    negative: float
    label: str


class Explanation(msgspec.Struct):
    text: str  # as the model reads it
    model: str
    raw_label: str
    raw_negative: float
    neutral: float
    words: list[WordEffect]  # the strongest first
    context: ContextEffect | None


def explain(model: Model, settings: Settings, comment: str | Result | Mapping[str, Any], count: int) -> Explanation:
    """Raises InputError."""
    text, context = _text_and_context(comment, settings, model.name)
    if len(text) > MAX_CHARACTERS:
        raise InputError(f"the text has {len(text):,} characters, and {MAX_CHARACTERS:,} can be explained")
    text = clean(Spans.of([text.encode(errors="replace")])).strings()[0] or ""
    whole = model.score_clean(Spans.of([text]))
    label, spans = LABELS[labels_of(*whole)[0]], words_in(text)
    words = list(dict.fromkeys(span[0].casefold() for span in spans)) if whole.known[0] else []

    def effects(groups: list[list[str]]) -> tuple[Doubles, Doubles]:
        """The columns of `WordEffect`, and how strong each group's effect is for the text's label."""
        moves = _measures(whole) - _measures(
            model.score_clean(Spans.of([_without(text, spans, {*group}) for group in groups]))
        )
        return moves, np.abs(moves[:, 3 if label == "neutral" else 2])

    if len(words) > _MAX_TRIALS:
        groups = [part.tolist() for part in np.array_split(np.array(words, object), _MAX_TRIALS)]
        words = [word for number in np.argsort(-effects(groups)[1]) for word in groups[number]][:_MAX_TRIALS]
    moves, strengths = effects([[word] for word in words])
    spellings = {span[0].casefold(): span[0] for span in reversed(spans)}
    strongest = [
        n for n in np.argsort(-strengths, kind="stable")[:count] if strengths[n] >= max(0.05, strengths.max() / 20)
    ]
    named = [WordEffect(spellings[words[n]], *(moves[n, :3].round(4) + 0.0).tolist()) for n in strongest]
    negative, neutral = _measures(whole)[0, :2].round(4).tolist()
    return Explanation(text, model.name, label, negative, neutral, named, context)


def _measures(scores: Scores) -> Doubles:
    shares = np.column_stack([scores.negative, scores.neutral]).astype(np.float64)
    bounded = shares.clip(1e-6, 1 - 1e-6)
    return np.hstack([shares, np.log(bounded / (1 - bounded))])


def _without(text: str, spans: list[re.Match[str]], words: set[str]) -> str:
    cuts = [edge for span in spans if span[0].casefold() in words for edge in span.span()]
    return re.sub(
        " +", " ", "".join(text[start:end] for start, end in zip([0, *cuts[1::2]], [*cuts[::2], None], strict=True))
    )


def _text_and_context(
    comment: str | Result | Mapping[str, Any], settings: Settings, model: str
) -> tuple[str, ContextEffect | None]:
    if isinstance(comment, str):
        return comment, None
    try:
        result = msgspec.convert(comment, Result)
    except msgspec.ValidationError as error:
        raise InputError(f"this is neither a text nor a result: {error}") from None
    if result.model != model:
        raise InputError(f"this result came from {result.model}, not from {model}: name that model with --model")
    fields = Fields(settings.field, ())
    record = fields.decode(msgspec.json.encode(result.comment, enc_hook=str))
    if not isinstance(text := fields.column("text", [record])[0], str):
        raise InputError("the result carries no text: if it is in another field, add --field text=PATH")
    moved = round(result.negative - result.raw_negative, 4)
    return text, ContextEffect(
        result.context, result.context_size, result.context_share, moved, result.negative, result.label
    )
