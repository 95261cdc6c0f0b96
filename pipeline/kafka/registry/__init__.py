"""Records in a schema registry's formats. The other modules here need the extra `registry`; this one does not."""

import importlib.util
from collections.abc import Callable

from pipeline.errors import SettingsError
from pipeline.intake.rejects import Reject
from pipeline.kafka.records import ConsumerRecords
from pipeline.settings import Settings

# Gives the records with JSON values. One that is bad has a null value, and its reject by its row. Raises TryAgain.
Decode = Callable[[ConsumerRecords], tuple[ConsumerRecords, dict[int, Reject]]]
Encode = Callable[[bytes], bytes]  # a message's JSON -> its record's value


def undecoded(records: ConsumerRecords) -> tuple[ConsumerRecords, dict[int, Reject]]:
    return records, {}


def decoder(settings: Settings) -> Decode:
    """Without a registry, it leaves records as they are. Raises SettingsError."""
    if not settings.schema_registry:
        return undecoded
    _need_extra()
    from pipeline.kafka.registry.decoding import RegistryDecoder

    return RegistryDecoder(settings).decode


def encoders(settings: Settings) -> dict[str, Encode]:
    """By the short name of each topic that is not to hold JSON. It registers their schemas. Raises MoodvaneError."""
    if settings.output_format == "json":
        return {}
    if not settings.schema_registry:
        raise SettingsError("--output-format avro needs --schema-registry")
    _need_extra()
    from pipeline.kafka.registry.encoding import avro_encoders

    return avro_encoders(settings)


def _need_extra() -> None:
    if not all(map(importlib.util.find_spec, ("fastavro", "grpc_tools", "authlib"))):
        raise SettingsError("--schema-registry needs more libraries: install the extra moodvane[registry]")
