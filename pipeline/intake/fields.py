"""`--field` and `--where`: where a record keeps its values, and which records count."""

import operator
from collections.abc import Iterable, Sequence
from typing import Any

import msgspec
from msgspec import UNSET

from pipeline.errors import SettingsError

FIELDS = ("text", "id", "thread", "timestamp")
LABEL_FIELDS = ("label", "stars")  # fields that only `train` and `evaluate` read
URL = "url"  # read only where --field names it


def as_text(value: Any) -> str:
    """A JSON value as a person would type it. A whole number has no point, whichever way it was written."""
    if isinstance(value, float) and value.is_integer():
        value = int(value)
    return value if isinstance(value, str) else msgspec.json.encode(value).decode()


def _present(value: Any) -> bool:
    return value is not UNSET and value is not None and value != ""


def _step(value: Any, key: str) -> Any:
    if isinstance(value, dict):
        return value.get(key, UNSET)
    return value[int(key)] if isinstance(value, list) and key.isdecimal() and int(key) < len(value) else UNSET


def _either(first: Any, second: Any) -> Any:
    return first if _present(first) or second is UNSET else second


class Fields:
    """Decodes only the parts of a record that the settings name, and pulls them out as columns.

    A column holds UNSET where a record lacks the value.
    """

    def __init__(self, mappings: Iterable[str], tests: Iterable[str], wanted: Sequence[str] = FIELDS) -> None:
        self.sources = {name: name for name in wanted}
        for mapping in mappings:
            name, _, source = (part.strip() for part in mapping.partition("="))
            if name not in (known := (*FIELDS, URL, *LABEL_FIELDS)) or not all(paths_in(source)):
                raise SettingsError(f"--field {mapping!r} must be NAME=PATH, with NAME one of {', '.join(known)}")
            if name in wanted or (name == URL and wanted == FIELDS):
                self.sources[name] = source
        self._tests = [_parse_test(test) for test in tests]
        paths = {path for source in (*self.sources.values(), *(t[0] for t in self._tests)) for path in paths_in(source)}
        keys = sorted(paths | {path.partition(".")[0] for path in paths})
        if awkward := [key for key in keys if '"' in key or "\\" in key or not key.isprintable()]:
            raise SettingsError(f"a field's name cannot hold quotes, backslashes or control codes: {awkward[0]!r}")
        names = {f"f{i}": key for i, key in enumerate(keys)}
        record = msgspec.defstruct("Record", [(name, Any, UNSET) for name in names], rename=names, gc=False)
        self._getters = {key: operator.attrgetter(name) for name, key in names.items()}
        self.decode = msgspec.json.Decoder(record).decode
        self.nothing = record()
        # The fast path: a struct that accepts only records whose fields are top-level strings.
        self.plain: Any = None
        if wanted == FIELDS and not self._tests and sorted(self.sources.values()) == keys:
            fields: list[Any] = [("text", str | None), *((name, str | None, None) for name in list(self.sources)[1:])]
            self.plain = msgspec.defstruct("Plain", fields, rename=self.sources, gc=False)

    def column(self, name: str, records: Sequence[Any]) -> list[Any]:
        return self._pull(self.sources[name], records, "\n" if name == "text" else " ")

    def unwanted(self, records: Sequence[Any]) -> Iterable[int]:
        """The rows that fail a `--where`. A missing value counts as null."""
        for source, wanted, values in self._tests:
            for row, value in enumerate(self._pull(source, records, " ")):
                if (("null" if value is UNSET else as_text(value)) in values) != wanted:
                    yield row

    def _pull(self, source: str, records: Sequence[Any], joint: str) -> list[Any]:
        def join(first: Any, second: Any) -> Any:
            if not (_present(first) and _present(second)):
                return _either(first, second)
            odd = [value for value in (first, second) if isinstance(value, dict | list)]
            return odd[0] if odd else as_text(first) + joint + as_text(second)

        for sign, combine in (("|", _either), ("+", join)):
            if sign in source:
                return list(map(combine, *(self._pull(part.strip(), records, joint) for part in source.split(sign, 1))))
        column = list(map(self._getters[source], records))
        if "." not in source:
            return column
        top, *keys = source.split(".")
        nested = list(map(self._getters[top], records))
        for key in keys:
            nested = [_step(value, key) for value in nested]
        return list(map(_either, column, nested))  # a flat export may have the dots in a column's name


def paths_in(source: str) -> list[str]:
    """The paths that a source such as `title+body|text` reads."""
    return [path.strip() for path in source.replace("+", "|").split("|")]


def _parse_test(test: str) -> tuple[str, bool, frozenset[str]]:
    source, sign, values = test.partition("=")
    wanted, source = not source.endswith("!"), source.removesuffix("!").strip()
    if not sign or not all(paths_in(source)):
        raise SettingsError(f"--where {test!r} must be PATH=VALUE or PATH!=VALUE")
    return source, wanted, frozenset(value.strip() for value in values.removeprefix("=").split("|"))
