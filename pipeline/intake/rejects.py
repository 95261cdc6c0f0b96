"""Why a record is not a comment."""

import re
from typing import Literal, NamedTuple

Reason = Literal[
    "TooLarge",
    "NotUtf8",
    "NotJson",
    "NotAnObject",
    "BadSchema",
    "BadEncoding",
    "MissingText",
    "BadField",
    "BadTimestamp",
    "InternalError",
    "InputLost",
    "WebhookRefused",
]


class Reject(NamedTuple):
    """`reason` is for programs and metrics, `message` for people."""

    reason: Reason
    message: str


def _binary_format(value: bytes) -> str | None:
    if value.startswith(b"Obj\x01"):
        return "an Avro container file"
    if value.startswith(b"\xc3\x01"):
        return "single-object Avro"
    if value.startswith((b"\xff\xfe", b"\xfe\xff", b"{\x00", b"\x00{\x00")):
        return "UTF-16 text"
    if value.startswith(b"\x1f\x8b"):
        return "gzip"
    if value.startswith(b"\x00") and len(value) > 5:
        if value[5:].lstrip().startswith(b'{"'):
            return None
        kind = "Protobuf" if len(value) > 6 and value[5] == 0 and value[6] & 7 in (0, 2) else "Avro"
        frame = f"a schema registry's frame (schema {int.from_bytes(value[1:5])})"
        return f"{kind} or another binary format in {frame}; see --schema-registry"
    if not re.match(rb'\s*[{\[]\s*["{\[]', value) and re.search(rb"[\x00-\x08\x0e-\x1a]|\A\n[^\s{]", value[:256]):
        return "Protobuf or Avro"
    return None


def diagnose(value: bytes, document: bytes, error: Exception) -> Reject:
    """Name the cause, given a record's value, the part of it that should be JSON, and what the decoder raised."""
    if looks_like := _binary_format(value):
        return Reject("NotJson", f"the record is not JSON in UTF-8: it looks like {looks_like}")
    try:
        document.decode()
    except UnicodeDecodeError as broken:
        return Reject("NotUtf8", f"the record is not UTF-8: byte {broken.start} is 0x{document[broken.start]:02x}")
    if found := re.fullmatch(r"Expected `object`, got `(\w+)`", str(error)):
        return Reject("NotAnObject", f"the record is a JSON {found[1]}, not an object with a text")
    detail = "it is nested too deeply" if isinstance(error, RecursionError) else str(error)
    return Reject("NotJson", f"the record is not valid JSON: {detail.removeprefix('JSON is malformed: ')}")
