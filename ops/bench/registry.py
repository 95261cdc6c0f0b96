"""Comments a second in each of a schema registry's formats, and with --redact: `python -m ops.bench.registry`."""

import io
import json

import fastavro
import msgspec
from confluent_kafka.schema_registry import Schema, SchemaRegistryClient

from ops import apicurio
from ops.bench import rig

NAMES = ("id", "text", "thread")
AVRO = {"type": "record", "name": "Comment", "fields": [{"name": name, "type": "string"} for name in NAMES]}
PROTOBUF = 'syntax = "proto3"; message Comment { string id = 1; string text = 2; string thread = 3; }'
JSON = {"$schema": "http://json-schema.org/draft-07/schema#", "type": "object"}


def formats(url: str, tweets: rig.Comments) -> dict[str, rig.Comments]:
    from google.protobuf.descriptor_pool import DescriptorPool
    from google.protobuf.message_factory import GetMessageClass

    from pipeline.kafka.registry.protobuf import add_schema

    client, schemas = (
        SchemaRegistryClient({"url": url}),
        {"AVRO": json.dumps(AVRO), "PROTOBUF": PROTOBUF, "JSON": json.dumps(JSON)},
    )
    frames = {
        kind: b"\0" + client.register_schema(kind, Schema(text, kind)).to_bytes(4) for kind, text in schemas.items()
    }
    file = add_schema(DescriptorPool(), client, "comment.proto", Schema(PROTOBUF, "PROTOBUF"))
    message, parsed = GetMessageClass(file.message_types_by_name["Comment"]), fastavro.parse_schema(AVRO)

    def avro(number: int) -> bytes:
        fastavro.schemaless_writer(stream := io.BytesIO(), parsed, msgspec.json.decode(tweets(number)))
        return frames["AVRO"] + stream.getvalue()

    def protobuf(number: int) -> bytes:
        return frames["PROTOBUF"] + b"\0" + message(**msgspec.json.decode(tweets(number))).SerializeToString()

    return {"Avro": avro, "Protobuf": protobuf, "JSON Schema": lambda number: frames["JSON"] + tweets(number)}


def main() -> None:
    tweets = rig.corpus_comments("tweets/test")
    with rig.broker() as kafka, apicurio.registry() as url:
        inputs = formats(url, tweets)
        runs = [(inputs, ["--schema-registry", url]), ({"JSON": tweets}, ["--redact"])]
        runs.append(({"Avro": inputs["Avro"]}, ["--schema-registry", url, "--output-format", "avro"]))
        for own, flags in runs:
            with rig.running(kafka, rig.moodvane(*flags)) as job:
                for name, comments in own.items():
                    rig.drain(job, comments, 20_000)
                    print(
                        f"{name}, with {' '.join(flags)}: {rig.drain(job, comments, 200_000):,.0f} a second", flush=True
                    )


if __name__ == "__main__":
    main()
