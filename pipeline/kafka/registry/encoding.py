"""Results and alerts as Avro, under the subjects `TOPIC-value`."""

import json
from collections.abc import Callable

from confluent_kafka.schema_registry import Schema, topic_subject_name_strategy
from confluent_kafka.schema_registry.avro import AvroSerializer
from confluent_kafka.serialization import MessageField, SerializationContext
from msgspec import Struct

from pipeline.kafka.avro_schemas import avro_schema, to_avro
from pipeline.kafka.registry.client import Registry
from pipeline.messages import Alert, Result
from pipeline.settings import Settings


def avro_encoders(settings: Settings) -> dict[str, Callable[[bytes], bytes]]:
    """Raises TryAgain or SettingsError. The encoders themselves never call the registry."""
    registry = Registry(settings)
    return {
        name: _encoder(registry, settings.topic(name), kind)
        for name, kind in (("sentiment", Result), ("alerts", Alert))
    }


def _encoder(registry: Registry, topic: str, kind: type[Struct]) -> Callable[[bytes], bytes]:
    schema, context = Schema(json.dumps(avro_schema(kind)), "AVRO"), SerializationContext(topic, MessageField.VALUE)
    with registry.client() as client:
        client.register_schema(f"{topic}-value", schema)  # the serializer then finds it in the client's cache
    serialize, prepare = (
        AvroSerializer(client, schema, conf={"subject.name.strategy": topic_subject_name_strategy}),
        to_avro(kind),
    )
    return lambda message: serialize(prepare(message), context) or b""
