"""Generates `schemas/` from the message types: `python -m ops.schemas`."""

import json
from pathlib import Path

import msgspec

from pipeline.job.results import RESULT_FIELDS
from pipeline.kafka.avro_schemas import avro_schema
from pipeline.messages import PUBLIC

FOLDER = Path(__file__).parent.parent / "schemas"
_PLACE = {"kafka_topic": str, "kafka_partition": int, "kafka_offset": int}
_TYPES = {  # for a whole number, a fraction, a string, a list of strings, and any JSON
    "postgresql": ("bigint", "double precision", "text", "text[]", "jsonb"),
    "bigquery": ("INT64", "FLOAT64", "STRING", "ARRAY<STRING>", "JSON"),
    "snowflake": ("NUMBER", "FLOAT", "VARCHAR", "ARRAY", "VARIANT"),
}


def schemas() -> dict[str, str]:
    """Each file's name and text."""
    dialect = {"$schema": "https://json-schema.org/draft/2020-12/schema"}
    documents = {f"{name}.json": dialect | msgspec.json.schema(kind) for name, kind in PUBLIC.items()}
    documents |= {f"{name}.avsc": avro_schema(PUBLIC[name]) for name in ("result", "alert")}
    texts = {name: json.dumps(document, indent=2) + "\n" for name, document in documents.items()}
    return texts | {f"result.{warehouse}.sql": table(warehouse) for warehouse in _TYPES}


def table(warehouse: str) -> str:
    """A table of results. An `id` may repeat, so a row is known by its place in Kafka."""
    types = dict(zip((int, float, str, list, dict), _TYPES[warehouse], strict=True))
    columns = [(name, kind, False) for name, kind in _PLACE.items()]
    columns += [(field.name, field.type, field.nullable) for field in RESULT_FIELDS]
    lines = [
        f"{name} {types[kind]}{' NOT NULL' * (not nullable and kind is not list)}" for name, kind, nullable in columns
    ]
    lines += [f"PRIMARY KEY ({', '.join(_PLACE)})"] * (warehouse == "postgresql")
    return "CREATE TABLE IF NOT EXISTS moodvane_results (\n    " + ",\n    ".join(lines) + "\n);\n"


if __name__ == "__main__":
    for name, text in schemas().items():
        (FOLDER / name).write_text(text)
