"""The Avro form of a public message, derived from its type in `messages.py`.

Avro has no type for any JSON, so a result's `comment` is a string of JSON. Labels and kinds are strings, not enums, so
that a new one breaks no reader.
"""

from collections.abc import Callable
from typing import Any

import msgspec
from msgspec import Raw, Struct, inspect

NAMESPACE = "moodvane"
_SIMPLE = {inspect.StrType: "string", inspect.DictType: "string", inspect.IntType: "long", inspect.FloatType: "double"}


def avro_schema(kind: type[Struct]) -> Any:
    return _avro_type(inspect.type_info(kind)) | {"namespace": NAMESPACE}


def to_avro(kind: type[Struct]) -> Callable[[bytes], dict[str, Any]]:
    """A function from a message's JSON to the value that an Avro writer takes."""
    members = msgspec.json.Decoder(
        msgspec.defstruct(
            "Members", [(name, Raw if name == "comment" else Any) for name in kind.__struct_fields__], gc=False
        )
    ).decode

    def prepare(message: bytes) -> dict[str, Any]:
        value = msgspec.structs.asdict(members(message))
        if "comment" in value:
            value["comment"] = str(value["comment"], "utf-8")
        return value

    return prepare


def from_avro(value: dict[str, Any]) -> dict[str, Any]:
    """Undoes `to_avro`, for a JSON encoder."""
    return value | {"comment": Raw(value["comment"])} if isinstance(value.get("comment"), str) else value


def _avro_type(kind: inspect.Type) -> Any:
    match kind:
        case inspect.Metadata():
            return _avro_type(kind.type)
        case inspect.LiteralType():
            return "string" if isinstance(kind.values[0], str) else "int"
        case inspect.UnionType():  # ours are all of one type and None
            return ["null", *(_avro_type(each) for each in kind.types if not isinstance(each, inspect.NoneType))]
        case inspect.ListType():
            return {"type": "array", "items": _avro_type(kind.item_type)}
        case inspect.StructType():
            return {"type": "record", "name": kind.cls.__name__, "fields": list(map(_avro_field, kind.fields))}
    return _SIMPLE[type(kind)]


def _avro_field(field: inspect.Field) -> dict[str, Any]:
    described = {"name": field.name, "type": _avro_type(field.type)}
    if isinstance(field.type, inspect.Metadata) and (doc := (field.type.extra_json_schema or {}).get("description")):
        described["doc"] = doc
    if not field.required:
        described["default"] = field.default if field.default_factory is msgspec.NODEFAULT else field.default_factory()
    return described
