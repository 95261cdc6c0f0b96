"""Dead letters: the original key and bytes, with the headers that Kafka Streams gives its own."""

from typing import Any, NamedTuple

from pipeline.broker.records import OVERHEAD, decode_headers, encode_headers
from pipeline.intake.rejects import Reject

_HEADER = "__streams.errors."
_NOTE_BYTES = 300  # room to say that a record was cut


class DeadLetter(NamedTuple):
    reject: Reject
    topic: str
    partition: int
    offset: int
    key: bytes | None
    value: bytes | None

    def record(self, limit: int) -> tuple[bytes | None, bytes | None, bytes]:
        """Key, value and headers. What would pass the topic's limit is cut, and the message says where the whole is."""
        message, key, value = self.reject.message[:1000], self.key, self.value
        room = limit - OVERHEAD - len(self._headers(message))
        if len(key or b"") + len(value or b"") > room:
            room -= _NOTE_BYTES + len(self.topic)
            key = key and key[: room // 2]
            value = value and value[: room - len(key or b"")]
            message += f"; this copy is cut, and the whole is at offset {self.offset} of partition {self.partition} of {self.topic}"
        return key, value, self._headers(message)

    def _headers(self, message: str) -> bytes:
        about = {
            "exception": self.reject.reason,
            "message": message,
            "topic": self.topic,
            "partition": self.partition,
            "offset": self.offset,
        }
        return encode_headers({_HEADER + name: str(value) for name, value in about.items()})


def describe(key: bytes | None, value: bytes | None, headers: bytes) -> dict[str, Any]:
    """A dead letter as JSON can show it: bytes that are not UTF-8 are spelled `\\xff`."""
    about = {name.removeprefix(_HEADER): text for name, text in decode_headers(headers).items()}
    numbers = {name: int(about[name]) if about.get(name, "").isdecimal() else None for name in ("partition", "offset")}
    parts = {"key": key, "value": value}
    texts = {name: None if data is None else data.decode(errors="backslashreplace") for name, data in parts.items()}
    return {
        "reason": about.get("exception"),
        "message": about.get("message"),
        "topic": about.get("topic"),
        **numbers,
        **texts,
    }
