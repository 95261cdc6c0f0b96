"""What a sample of the comments praises and blames."""

from collections.abc import Sequence
from typing import NamedTuple

from pipeline.aspects.review import Review
from pipeline.aspects.summary import MentionCounts, Summary
from pipeline.errors import MoodvaneError
from pipeline.settings import Settings

_SENTENCES = 1500
_STEP = 50  # comments


class Opinions(NamedTuple):
    praised: Sequence[MentionCounts] = ()
    blamed: Sequence[MentionCounts] = ()
    comments: int = 0  # that were read
    missing: str = ""  # why none could be


def opinions(texts: Sequence[str], settings: Settings) -> Opinions:
    """Reads from the start of `texts` until it has had enough sentences."""
    if not texts:
        return Opinions()
    try:
        from pipeline.aspects.extractor import AspectExtractor

        extractor = AspectExtractor(settings)
    except ImportError:
        return Opinions(missing="aspects need an extra: run `pip install 'moodvane[aspects]'`")
    except MoodvaneError as error:
        return Opinions(missing=str(error))
    summary, read, sentences = Summary(extractor.names), 0, 0
    while read < len(texts) and sentences < _SENTENCES:
        results = extractor.analyze([Review("", text) for text in texts[read : read + _STEP]])
        summary.add(results)
        read, sentences = read + len(results), sentences + sum(len(result.sentences) for result in results)
    return Opinions(summary.praised(8), summary.blamed(8), read)
