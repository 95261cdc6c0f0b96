"""Records in a schema registry's frame -> JSON, by each record's own schema.

confluent-kafka reads the frame, and fetches and resolves the schemas. Its deserializers are not called, since they
analyse the schema again for each record.
"""

import io
import time
from collections.abc import Callable
from typing import Any

import fastavro
import msgspec
from confluent_kafka import Message
from confluent_kafka.schema_registry.avro import AvroDeserializer
from confluent_kafka.schema_registry.serde import SchemaId

from pipeline.errors import MoodvaneError, TryAgain
from pipeline.intake.rejects import Reject
from pipeline.kafka.avro_schemas import NAMESPACE, from_avro
from pipeline.kafka.records import SCHEMA_HEADER, ConsumerRecords, headers_of
from pipeline.kafka.registry.client import NotRegistered, Registry
from pipeline.settings import Settings

ToJson = Callable[[bytes, bytes], bytes]  # takes a record's frame and payload, and may raise anything
_FRAME_BYTES = 5  # a zero, and the id
_FORGET_SECONDS = 2  # that a schema is unknown, since it may be registered later
_MAX_SCHEMAS = 1000
_encode = msgspec.json.Encoder().encode


class RegistryDecoder:
    """Belongs to one thread."""

    def __init__(self, settings: Settings) -> None:
        self._settings, self._registry = settings, Registry(settings)
        self._decoders: dict[bytes, ToJson] = {}
        self._unusable: dict[bytes, Reject] = {}
        self._forget_at = 0.0

    def decode(self, records: ConsumerRecords) -> tuple[ConsumerRecords, dict[int, Reject]]:
        """As `registry.Decode`. A record without a schema id is taken for JSON."""
        documents, rejects = records.documents.copy(), {}
        for row, (value, headers) in enumerate(zip(documents, map(Message.headers, records.messages), strict=True)):
            frame = headers_of(records.messages[row]).get(SCHEMA_HEADER) if headers else None
            if value is None or not (frame or (len(value) >= _FRAME_BYTES and value[0] == 0)):
                continue
            frame, payload = (frame, value) if frame else (value[:_FRAME_BYTES], value[_FRAME_BYTES:])
            to_json = self._decoders.get(frame) or self._decoder_for(frame)
            if isinstance(to_json, Reject):
                documents[row], rejects[row] = None, to_json
                continue
            try:
                documents[row] = to_json(frame, payload)
            except Exception as error:  # the libraries raise whatever damaged bytes lead them to
                cause = f"{type(error).__name__}: {error!s:.200}"
                documents[row], rejects[row] = (
                    None,
                    Reject("BadEncoding", f"the record does not fit its schema: {cause}"),
                )
        return records.with_values(documents), rejects

    def _decoder_for(self, frame: bytes) -> ToJson | Reject:
        if time.monotonic() > self._forget_at:
            self._unusable, self._forget_at = {}, time.monotonic() + _FORGET_SECONDS
        if frame in self._unusable:
            return self._unusable[frame]
        named = SchemaId("")
        try:
            named.from_bytes(io.BytesIO(frame))
            with self._registry.client() as client:
                to_json = self._built(client, named)
        except MoodvaneError as error:
            raise error if isinstance(error, TryAgain) else TryAgain(error) from None
        except NotRegistered:
            problem = "is not in the registry, or refers to one that is not"
        except Exception as error:
            problem = f"cannot be used: {type(error).__name__}: {error!s:.200}"
        else:
            self._decoders = {**(self._decoders if len(self._decoders) < _MAX_SCHEMAS else {}), frame: to_json}
            return to_json
        self._unusable[frame] = Reject("BadSchema", f"the record's schema, {named.guid or named.id}, {problem}")
        return self._unusable[frame]

    def _built(self, client: Any, named: SchemaId) -> ToJson:
        try:
            schema = client.get_schema_by_guid(str(named.guid)) if named.guid else client.get_schema(named.id)
        except (ValueError, LookupError, TypeError, AttributeError):
            schema = None
        if schema is None or schema.schema_str is None:  # such as a proxy's login page
            raise TryAgain("what answers at --schema-registry is not a schema registry")
        if schema.schema_type == "JSON":
            return lambda _, payload: payload or b" "  # an empty value would pass for a tombstone
        if schema.schema_type == "PROTOBUF":
            from pipeline.kafka.registry.protobuf import protobuf_decoder

            return protobuf_decoder(client, schema, self._settings)
        return _avro_decoder(AvroDeserializer(client)._get_parsed_schema(schema))


def _avro_decoder(schema: Any) -> ToJson:
    is_result = isinstance(schema, dict) and schema.get("name") == f"{NAMESPACE}.Result"

    def to_json(_: bytes, payload: bytes) -> bytes:
        value: Any = fastavro.schemaless_reader(stream := io.BytesIO(payload), schema, None)
        if stream.tell() != len(payload):
            raise ValueError("bytes are left over")
        return _encode(from_avro(value) if is_result else value)

    return to_json
