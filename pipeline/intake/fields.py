"""`--field` and `--where`: where a record keeps its values, and which records count."""

import functools
import itertools
import operator
from collections.abc import Iterable, Mapping, Sequence
from typing import Any

import msgspec
from msgspec import UNSET

from pipeline.errors import SettingsError
from pipeline.intake.json_parts import UNDECODABLE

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


def reach(value: Any, keys: Sequence[str]) -> Any:
    """The value at a path that was split at its dots, or UNSET. A key may have dots of its own."""
    if not keys:
        return value
    if isinstance(value, dict):
        if len(keys) == 1:
            return value.get(keys[0], UNSET)
        for count in range(1, len(keys) + 1):
            if (key := ".".join(keys[:count])) in value and (found := reach(value[key], keys[count:])) is not UNSET:
                return found
    elif isinstance(value, list) and keys[0].isdecimal() and int(keys[0]) < len(value):
        return reach(value[int(keys[0])], keys[1:])
    return UNSET


@functools.lru_cache(1000)
def starts_of(path: str) -> tuple[str, ...]:
    """The keys that a path may begin with: `a`, `a.b` and `a.b.c`."""
    return tuple(itertools.accumulate(path.split("."), lambda start, key: f"{start}.{key}"))


def _either(first: Any, second: Any) -> Any:
    return first if _present(first) or second is UNSET else second


class Fields:
    """Decodes only the parts of a record that the settings name, and pulls them out as columns.

    A column holds UNSET where a record lacks the value.
    """

    def __init__(
        self,
        mappings: Iterable[str],
        tests: Iterable[str],
        wanted: Sequence[str] = FIELDS,
        others: Mapping[str, str] = {},
    ) -> None:
        """`others` are the sources of further columns, by any name."""
        self.sources = {name: name for name in wanted} | dict(others)
        for mapping in mappings:
            name, _, source = (part.strip() for part in mapping.partition("="))
            if name not in (known := (*FIELDS, URL, *LABEL_FIELDS)) or not all(paths_in(source)):
                raise SettingsError(f"--field {mapping!r} must be NAME=PATH, with NAME one of {', '.join(known)}")
            if name in wanted or (name == URL and wanted == FIELDS):
                self.sources[name] = source
        self._tests = [_parse_test(test) for test in tests]
        paths = {path for source in (*self.sources.values(), *(t[0] for t in self._tests)) for path in paths_in(source)}
        keys = sorted({start for path in paths for start in starts_of(path)})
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

    def decode_or_nothing(self, document: bytes) -> Any:
        try:
            return self.decode(document)
        except UNDECODABLE:
            return self.nothing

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
        for start in starts_of(source)[:-1]:
            outer, rest = list(map(self._getters[start], records)), source[len(start) + 1 :].split(".")
            if outer.count(UNSET) < len(outer):
                column = list(map(_either, column, [reach(value, rest) for value in outer]))
        return column


def paths_in(source: str) -> list[str]:
    """The paths that a source such as `title+body|text` reads."""
    return [path.strip() for path in source.replace("+", "|").split("|")]


def _parse_test(test: str) -> tuple[str, bool, frozenset[str]]:
    source, sign, values = test.partition("=")
    wanted, source = not source.endswith("!"), source.removesuffix("!").strip()
    if not sign or not all(paths_in(source)):
        raise SettingsError(f"--where {test!r} must be PATH=VALUE or PATH!=VALUE")
    return source, wanted, frozenset(value.strip() for value in values.removeprefix("=").split("|"))
