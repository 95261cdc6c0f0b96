"""The recipes of `exports.toml`: finding an export's rows, and recognising it by them."""

import functools
import itertools
import tomllib
from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path
from typing import Any, Literal, NamedTuple

import msgspec
from msgspec import UNSET, Raw

from pipeline.errors import SettingsError
from pipeline.intake.fields import Fields, paths_in, starts_of
from pipeline.intake.json_parts import UNDECODABLE, members_of

NO_RECIPE = "none"
_SAMPLE_ROWS = 100
_items = msgspec.json.Decoder(list[Raw]).decode


class ExportRow(NamedTuple):
    members: dict[str, Raw]  # without its replies
    outer_thread: Any
    at_top: bool  # whether it is one of the file's own rows, whole


class Recipe(msgspec.Struct, kw_only=True, forbid_unknown_fields=True, dict=True):
    """Paths are written as for `--field`, and tests as for `--where`."""

    names: tuple[str, ...] = ()  # for --source
    title: str = ""
    # How to recognise it.
    marks: tuple[str, ...] = ()  # tests that one of the first rows must pass
    never_at_top: bool = False  # the marks are too common to count in an array or a table of rows
    other_files: str | None = None  # in a zip or a folder, files whose names start so only look like it
    # Where the rows are. An object is a row if it has the marks, or none of the keys of `inside`.
    inside: tuple[str, ...] = ()  # the keys that lead to rows, through any depth of objects and arrays
    replies: tuple[str, ...] = ()  # the keys of a row that lead to more
    # The fields, where their names are not ours. A row that has a `parent` and no thread joins its parent's thread.
    fields: dict[str, str] = {}
    outer_thread: str | None = None  # the thread of rows without one, in the nearest object around them
    place_thread: Literal["file", "folder"] | None = None  # failing that, the name of the file, or of its folder
    # Its quirks. A row without text is skipped too.
    as_is: bool = False  # an array or a table of its rows needs only `fields`, and is carried untouched
    keep: tuple[str, ...] = ()  # tests that a row must pass, or be skipped
    system_text: str | None = None  # a pattern of whole texts that no person wrote
    quirk: str | None = None  # the function of `quirks.py` that gives the text
    mojibake: bool = False  # every string has its UTF-8 bytes as Latin-1 characters

    @functools.cached_property
    def _marks(self) -> Fields:
        return Fields((), self.marks, (), {"thread": self.outer_thread} if self.outer_thread else {})

    @functools.cached_property
    def _mark_keys(self) -> list[set[str]]:
        sources = (mark.partition("=")[0].rstrip("!") for mark in self.marks)
        return [{start for path in paths_in(source) for start in starts_of(path)} for source in sources]

    def rows(self, value: Raw, outer: Any = None, at_top: bool = True) -> Iterator[ExportRow]:
        """The rows in a JSON object or array, each before its replies. Raises one of UNDECODABLE."""
        if _start(value) == b"[":
            for item in _items(value):
                yield from self.rows(item, outer, False)
        if _start(value) != b"{":
            return
        members = members_of(value)
        if (keys := _nested(members, self.inside)) and not (self._may_be_marked(members) and self._is_marked([value])):
            own = self._marks.column("thread", [self._marks.decode(value)])[0] if self.outer_thread else None
            for key in keys:
                yield from self.rows(members[key], outer if own in (UNSET, None, "") else own, False)
            return
        replies = [members.pop(key) for key in _nested(members, self.replies)]
        yield ExportRow(members, outer, at_top and not replies)
        for more in replies:
            yield from self.rows(more, outer, False)

    def sample(self, values: Sequence[Raw]) -> list[ExportRow]:
        rows: list[ExportRow] = []
        for value in values:
            try:
                rows += itertools.islice(self.rows(value), _SAMPLE_ROWS - len(rows))
            except UNDECODABLE:
                continue
            if len(rows) == _SAMPLE_ROWS:
                break
        return rows

    def recognises(self, values: Sequence[Raw], names: set[str]) -> bool:
        """`values` are a file's first, and `names` the keys that they have."""
        if names.isdisjoint(self.inside) and (self.never_at_top or not self._may_be_marked(names)):
            return False
        rows = [row.members for row in self.sample(values) if not (row.at_top and self.never_at_top)]
        return self._is_marked([msgspec.json.encode(row) for row in rows if self._may_be_marked(row)])

    def _may_be_marked(self, keys: Iterable[str]) -> bool:
        """A quick test, by an object's keys alone."""
        return not any(own.isdisjoint(keys) for own in self._mark_keys)

    def _is_marked(self, objects: Sequence[Any]) -> bool:
        """Whether any of them has all the marks."""
        return len(set(self._marks.unwanted(list(map(self._marks.decode_or_nothing, objects))))) < len(objects)


def _start(value: Raw) -> bytes:
    return bytes(memoryview(value)[:1])


def _nested(members: dict[str, Raw], keys: tuple[str, ...]) -> list[str]:
    return [key for key in keys if key in members and _start(members[key]) in b"[{"]


@functools.cache
def _all_recipes() -> list[Recipe]:
    table = tomllib.loads(Path(__file__).with_name("exports.toml").read_text("utf-8"))
    return msgspec.convert(table["recipe"], list[Recipe])


def recipes_for(source: str | None) -> list[Recipe]:
    """Those that `--source` allows. Raises SettingsError."""
    recipes = [recipe for recipe in _all_recipes() if not source or source.casefold() in recipe.names]
    if not recipes and source != NO_RECIPE:
        names = sorted({name for recipe in _all_recipes() for name in recipe.names})
        raise SettingsError(f"--source cannot be {source!r}: use {', '.join(names)} or {NO_RECIPE}")
    return recipes
