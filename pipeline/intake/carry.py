"""`--carry` and `--redact`: what of a comment is passed on."""

from collections.abc import Callable, Mapping

import msgspec
import numpy as np
from msgspec import Raw

from pipeline.columnar.spans import Spans, read_only
from pipeline.errors import SettingsError
from pipeline.intake.fields import URL, Fields, paths_in
from pipeline.intake.json_parts import members_of
from pipeline.intake.redaction import masked, masked_json, pseudonym
from pipeline.settings import Settings

_EMPTY = read_only(b"{}")


class Carry:
    """Each method takes one part of a comment, or a column of such, and returns what may be stored and sent."""

    def __init__(self, settings: Settings) -> None:
        """Raises SettingsError."""
        paths = [] if settings.carry == "none" else [path.strip() for path in settings.carry.split(",")]
        if not all(paths):
            raise SettingsError(f"--carry {settings.carry!r} must be all, none, or names with commas between them")
        self._paths, self._redact = None if settings.carry == "all" else paths, settings.redact
        sources = Fields(settings.field, ()).sources
        self.has_text, self._has_url = self._covers(sources, "text"), self._covers(sources, URL)
        self.is_whole = self._paths is None and not self._redact

    def documents(self, column: Spans) -> Spans:
        """The records, narrowed to the paths that are carried. Values that need no mask stay byte for byte."""
        if self._paths == []:
            return empty_documents(column.size)
        documents = [each or b"" for each in column.items()]
        if self._paths:
            documents = [msgspec.json.encode(_narrow(each, self._paths)) for each in documents]
        return Spans.of(list(map(masked_json, documents)) if self._redact else documents)

    def names(self, column: Spans) -> Spans:
        return _changed(column, pseudonym) if self._redact else column

    def texts(self, column: Spans) -> Spans:
        if not self.has_text:
            return Spans.nulls(column.size)
        return _changed(column, masked) if self._redact else column

    def urls(self, column: Spans) -> Spans:
        return _changed(column, self.url) if self._redact or not self._has_url else column

    def name(self, name: str) -> str:
        """An id or a thread, which a result cannot do without."""
        return pseudonym(name) if self._redact else name

    def text(self, text: str) -> str:
        return "" if not self.has_text else masked(text) if self._redact else text

    def url(self, url: str) -> str | None:
        """A link that would need a mask is left out, since it would lead nowhere."""
        return url if self._has_url and not (self._redact and masked(url, bare_digits=False) != url) else None

    def _covers(self, sources: Mapping[str, str], field: str) -> bool:
        """Whether every path that a field may be read from is carried."""
        return self._paths is None or all(
            any(f"{path}.".startswith(f"{carried}.") for carried in self._paths)
            for path in paths_in(sources.get(field, field))
        )


def empty_documents(count: int) -> Spans:
    starts = np.zeros(count, np.int64)
    return Spans(_EMPTY, starts, starts + len(_EMPTY))


def _changed(column: Spans, change: Callable[[str], str | None]) -> Spans:
    return Spans.of([each and change(each) for each in column.strings()])


def _narrow(document: bytes | Raw, paths: list[str]) -> dict[str, object]:
    kept: dict[str, object] = {}
    for key, value in members_of(document).items():
        inner = [path[len(key) + 1 :] for path in paths if path.startswith(key + ".")]
        if key in paths:
            kept[key] = value
        elif inner and memoryview(value)[0] == ord("{"):
            kept[key] = _narrow(value, inner)
    return kept
