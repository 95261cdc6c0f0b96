"""Reads a file by the recipe that recognises it: its rows gain `text`, `id`, `thread`, `timestamp` and `stars`."""

import functools
import itertools
import re
from collections.abc import Iterable, Iterator, Mapping
from pathlib import PurePath
from typing import Any, NamedTuple

import msgspec
from msgspec import UNSET, Raw

from pipeline.errors import InputError
from pipeline.files.reading import columns
from pipeline.files.reading.batches import Row, Skipped, batched
from pipeline.files.reading.quirks import QUIRKS, without_mojibake
from pipeline.files.reading.recipes import ExportRow, Recipe, recipes_for
from pipeline.intake.comments import Batch
from pipeline.intake.fields import FIELDS, Fields, as_text
from pipeline.intake.json_parts import UNDECODABLE, members_of
from pipeline.settings import Settings

_SAMPLE_VALUES, _STEP = 100, 2048


class Recognised(NamedTuple):
    recipe: Recipe
    as_is: bool  # whether the rows need only the recipe's `fields`


def recognise(first: Batch, settings: Settings, name: str, insist: bool) -> Recognised | None:
    """The recipe for a file that starts with this batch. With `insist`, it raises InputError if --source fits no row."""
    values, names = [], set[str]()
    for value in first.values.take(slice(_SAMPLE_VALUES)).items():
        try:
            names.update(members_of(value or b""))
            values.append(Raw((value or b"").strip()))
        except UNDECODABLE:
            continue
    recipes = recipes_for(settings.source)
    if "raw_label" in names and not settings.source:  # our own results, which carry an export's columns
        return None
    found = next((recipe for recipe in recipes if recipe.recognises(values, names)), None)
    if not settings.source and (settings.records or _has_chosen_text(values, settings)):
        # The flags say where things are. They cannot say how to repair the text.
        return Recognised(Recipe(title=found.title, mojibake=True), False) if found and found.mojibake else None
    if settings.source and recipes and not found and insist:
        found = next((recipe for recipe in recipes if _finds_text(recipe, values)), None)
        if not found:
            fields = columns.listed(sorted(names))
            raise InputError(f"{name} has no text where --source {settings.source} has it: its fields are {fields}")
    return Recognised(found, found.as_is and all(row.at_top for row in found.sample(values))) if found else None


def _has_chosen_text(values: list[Raw], settings: Settings) -> bool:
    chosen = columns.given(settings.field)
    return "text" in chosen and _any_text(chosen["text"], map(bytes, values), str)


def _finds_text(recipe: Recipe, values: list[Raw]) -> bool:
    documents = (msgspec.json.encode(row.members) for row in recipe.sample(values))
    return _any_text(recipe.fields.get("text", "text"), documents, str | list if recipe.quirk else str)


def _any_text(source: str, documents: Iterable[bytes], kind: Any) -> bool:
    fields = Fields((), (), (), {"text": source})
    return any(isinstance(text, kind) for text in fields.column("text", list(map(fields.decode_or_nothing, documents))))


@functools.lru_cache(100)  # an export may have thousands of files
def _fields_of(tests: tuple[str, ...], **sources: str) -> Fields:
    return Fields((), tests, (), sources)


class ExportReader:
    """Reads one file. `place` is its path, and `folder` the folder that holds it within a zip or a folder."""

    def __init__(self, recipe: Recipe, chosen: Mapping[str, str], place: PurePath | None, folder: str | None) -> None:
        own = {name: name for name in FIELDS} | recipe.fields
        own |= {"text": chosen["text"]} if "text" in chosen else {}
        self._recipe, self._fields = recipe, _fields_of(recipe.keep, **own)
        stem = place and re.sub(r"^WhatsApp Chat (with|-) ", "", place.stem)
        self._place_thread = {"file": folder if stem == "_chat" else stem, "folder": folder, None: None}[
            recipe.place_thread
        ]
        self._is_system = re.compile(recipe.system_text).fullmatch if recipe.system_text else lambda _: None
        self._threads: dict[str, Any] = {}  # by id, for replies that name only their parent
        self._count = 0

    def batches(self, batches: Iterable[Batch]) -> Iterator[Batch]:
        for batch in batches:
            rows = self._rows(batch)
            steps = iter(lambda rows=rows: list(itertools.islice(rows, _STEP)), [])  # type: ignore[misc]
            yield from batched((row for step in steps for row in self._completed(step)), batch.origin)

    def _rows(self, batch: Batch) -> Iterator[tuple[int, Any]]:
        """Each row with its number: the file's own for a row at the top, else its place among the rows.

        What is no object is passed on as it is, for the intake to name its fault.
        """
        for position, value in zip(batch.positions.tolist(), batch.values.items(), strict=True):
            self._count, value = max(self._count, position - 1), (value or b"").strip()
            try:
                for row in self._found_in(value, batch, position):
                    yield (count := self._count + 1), row
                    self._count = count
            except UNDECODABLE:
                self._count += 1
                yield self._count, value

    def _found_in(self, value: bytes, batch: Batch, position: int) -> Iterable[Any]:
        if reject := (batch.rejects or {}).get(position):
            return [reject]
        return self._recipe.rows(Raw(value)) if value.startswith((b"{", b"[")) else [value]

    def _completed(self, numbered: list[tuple[int, Any]]) -> Iterator[Row]:
        recipe, rows = self._recipe, [row for _, row in numbered if isinstance(row, ExportRow)]
        documents = [msgspec.json.encode(row.members) for row in rows]
        documents = list(map(without_mojibake, documents)) if recipe.mojibake else documents
        records = list(map(self._fields.decode_or_nothing, documents))
        unwanted, names = set(self._fields.unwanted(records)), list(self._fields.sources)
        found = enumerate(zip(*(self._fields.column(name, records) for name in names), strict=True))
        for number, row in numbered:
            if not isinstance(row, ExportRow):
                yield number, row
                continue
            index, values = next(found)
            if not (recipe.names or recipe.fields) or records[index] is self._fields.nothing:
                yield number, documents[index]  # it was only to be repaired, or is a bad row
                continue
            fields = self._resolved(row, {name: v for name, v in zip(names, values, strict=True) if v is not UNSET})
            members = members_of(documents[index]) if recipe.mojibake else row.members
            document = msgspec.json.encode(members | {n: v for n, v in fields.items() if v is not None or n in members})
            yield number, Skipped(document) if index in unwanted or self._is_no_comment(fields["text"]) else document

    def _resolved(self, row: ExportRow, fields: dict[str, Any]) -> dict[str, Any]:
        recipe, text, outer = self._recipe, fields.get("text"), row.outer_thread
        if recipe.mojibake and outer:
            outer = Raw(without_mojibake(msgspec.json.encode(outer)))
        thread = fields.get("thread")
        thread = (outer or self._place_thread) if thread in (None, "") else thread
        if "parent" in recipe.fields:
            parent, name = fields.pop("parent", None), fields.get("id")
            thread = self._threads[as_text(name)] = thread or (
                self._threads.get(as_text(parent), parent) if parent else name
            )
        text = QUIRKS[recipe.quirk](text) if recipe.quirk and text else text
        return dict.fromkeys(FIELDS) | fields | {"text": text, "thread": thread}

    def _is_no_comment(self, text: Any) -> bool:
        if not self._recipe.names:  # an ordinary file among others
            return False
        return (not text.strip() or bool(self._is_system(text))) if isinstance(text, str) else text in (None, [])
