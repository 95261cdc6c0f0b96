"""Protobuf records -> JSON, with message types that are built from the registry's schemas."""

import base64
import binascii
import io
import subprocess
import sys
import tempfile
from collections.abc import Callable
from pathlib import Path
from typing import Any

import msgspec
from confluent_kafka.schema_registry.protobuf import _init_pool, _is_builtin
from confluent_kafka.schema_registry.serde import SchemaId
from google.protobuf import descriptor_pb2, json_format
from google.protobuf.descriptor_pool import DescriptorPool
from google.protobuf.message_factory import GetMessageClass

from pipeline.intake.fields import Fields, paths_in
from pipeline.settings import Settings

_encode = msgspec.json.Encoder().encode


def protobuf_decoder(client: Any, schema: Any, settings: Settings) -> Callable[[bytes, bytes], bytes]:
    """A function from a record's frame and payload to JSON, in which fields have their names as declared."""
    pool = DescriptorPool()
    _init_pool(pool)  # Google's and Confluent's well-known types
    file = add_schema(pool, client, "moodvane-input.proto", schema)
    sources = Fields(settings.field, ()).sources
    optional = [path.split(".") for name in ("id", "thread", "timestamp") for path in paths_in(sources[name])]
    classes: dict[tuple[int, ...], Any] = {}

    def to_json(frame: bytes, payload: bytes) -> bytes:
        named = SchemaId("PROTOBUF")
        body = named.from_bytes(io.BytesIO(frame + payload)).read()
        indexes = tuple(named.message_indexes or ())
        if indexes not in classes:
            classes[indexes] = GetMessageClass(_message_type(file, indexes))
        value = json_format.MessageToDict(
            classes[indexes].FromString(body),
            always_print_fields_with_no_presence=True,
            preserving_proto_field_name=True,
            descriptor_pool=pool,
        )
        for path in optional:
            _drop_zero(value, path)
        return _encode(value)

    return to_json


def _drop_zero(value: Any, path: list[str]) -> None:
    """Protobuf reads a number that was never set as 0, which must not become a thread, or a time in 1970."""
    for key in path[:-1]:
        value = value.get(key) if isinstance(value, dict) else None
    if isinstance(value, dict) and value.get(path[-1]) in (0, "0"):
        del value[path[-1]]


def _message_type(file: Any, indexes: tuple[int, ...]) -> Any:
    """The frame names a message by its place in the file, and then in each message that it is nested in."""
    declared = descriptor_pb2.FileDescriptorProto.FromString(file.serialized_pb).message_type
    found = file.message_types_by_name[declared[indexes[0]].name]
    for index in indexes[1:]:
        found = found.nested_types[index]
    return found


def add_schema(pool: Any, client: Any, name: str, schema: Any) -> Any:
    """Add a schema to the pool, after those that it imports, and return its file's descriptor."""
    for reference in schema.references or ():
        if not (_is_builtin(reference.name) or _found(pool, reference.name)):
            add_schema(
                pool, client, reference.name, client.get_version(reference.subject, reference.version, True).schema
            )
    try:  # a registry may hand back the descriptor that a producer gave it
        file = descriptor_pb2.FileDescriptorProto.FromString(base64.b64decode(schema.schema_str, validate=True))
    except (binascii.Error, ValueError):
        file = _compiled(pool, schema.schema_str)
    file.name = name
    return pool.AddSerializedFile(file.SerializeToString())


def _found(pool: Any, name: str) -> Any:
    try:
        return pool.FindFileByName(name)
    except KeyError:
        return None


def _compiled(pool: Any, source: str) -> Any:
    """Compile a schema's text with protoc. Its imports come from the pool, never from the disk."""
    imports = descriptor_pb2.FileDescriptorSet()
    # Any quoted name may be an import.
    waiting = [file for name in source.replace("'", '"').split('"') if (file := _found(pool, name))]
    while waiting:
        file = waiting.pop()
        if all(other.name != file.name for other in imports.file):
            file.CopyToProto(imports.file.add())
            waiting += file.dependencies
    with tempfile.TemporaryDirectory() as folder:
        Path(folder, "schema.proto").write_text(source, "utf-8")
        Path(folder, "imports").write_bytes(imports.SerializeToString())
        arguments = ["-I.", "--descriptor_set_in=imports", "--descriptor_set_out=compiled", "schema.proto"]
        command = [sys.executable, "-m", "grpc_tools.protoc", *arguments]
        outcome = subprocess.run(command, cwd=folder, capture_output=True, text=True, stdin=subprocess.DEVNULL)
        if outcome.returncode:
            raise ValueError(outcome.stderr.strip())
        return descriptor_pb2.FileDescriptorSet.FromString(Path(folder, "compiled").read_bytes()).file[0]
