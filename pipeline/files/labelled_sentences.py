"""Reads labelled sentences, for aspect models."""

from collections.abc import Iterable

import msgspec

from pipeline.aspects.examples import LabelledSentence
from pipeline.files.reading import Source
from pipeline.files.scoring import OnDropped
from pipeline.intake.comments import Intake
from pipeline.intake.fields import LABEL_FIELDS, Fields
from pipeline.intake.rejects import Reject


def read_labelled_sentences(sources: Iterable[Source], on_dropped: OnDropped) -> list[LabelledSentence]:
    sentences = []
    for source in sources:
        intake = Intake(source.settings.carrying_all(), timed=False)
        marks = Fields(source.settings.field, (), LABEL_FIELDS)
        for batch in source.batches():
            comments, dropped = intake.read(batch)
            rows = zip(comments.rows.tolist(), comments.texts.strings(), comments.carried.items(), strict=True)
            for row, text, document in rows:
                try:
                    sentences.append(_sentence(text, document or b"", marks))
                except (ValueError, msgspec.DecodeError, RecursionError) as error:
                    dropped[row] = Reject("BadField", str(error))
            on_dropped(batch, dropped)
    return sentences


def _sentence(text: str | None, document: bytes, marks: Fields) -> LabelledSentence:
    members = msgspec.json.decode(document) | {"text": text}
    members["label"] = marks.column("label", [marks.decode(document)])[0] or None
    if isinstance(terms := members.get("aspects"), str):  # a table's cell holds them as JSON
        members["aspects"] = msgspec.json.decode(terms or "null")
    sentence = msgspec.convert(members, LabelledSentence, strict=False)
    for term in sentence.aspects or ():
        if (term.start, term.end) != (None, None) and not 0 <= (term.start or 0) < (term.end or 0) <= len(
            sentence.text
        ):
            raise ValueError(f"the term from {term.start} to {term.end} is not inside the text")
    return sentence
