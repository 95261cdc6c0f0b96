"""Dead letters: the original key and bytes, with the headers that Kafka Streams gives its own."""

from typing import Any, NamedTuple

from confluent_kafka import Message

from pipeline.intake.rejects import Reject
from pipeline.kafka.records import OVERHEAD

_HEADER = "__streams.errors."
_HEADER_FRAME = 6  # the most bytes that a header's two lengths take
_NOTE_BYTES = 300  # room in the message to say that the record was truncated

Headers = list[tuple[str, bytes]]


class DeadLetter(NamedTuple):
    reject: Reject
    topic: str
    partition: int
    offset: int
    key: bytes | None
    value: bytes | None

    def record(self, limit: int) -> tuple[bytes | None, bytes | None, Headers]:
        """The key, value and headers. Past the topic's limit they are truncated, and the message points to the original."""
        message, key, value = self.reject.message[:1000], self.key, self.value
        room = limit - OVERHEAD - sum(len(name) + len(text) + _HEADER_FRAME for name, text in self._headers(message))
        if len(key or b"") + len(value or b"") > room:
            room -= _NOTE_BYTES + len(self.topic)
            key = key and key[: room // 2]
            value = value and value[: room - len(key or b"")]
            message += f"; this copy is cut, and the whole is at offset {self.offset} of partition {self.partition} of {self.topic}"
        return key, value, self._headers(message)

    def _headers(self, message: str) -> Headers:
        about = {
            "exception": self.reject.reason,
            "message": message,
            "topic": self.topic,
            "partition": self.partition,
            "offset": self.offset,
        }
        return [(_HEADER + name, str(value).encode(errors="replace")) for name, value in about.items()]


def headers_of(message: Message) -> dict[str, bytes]:
    return {name: value for name, value in dict(message.headers() or ()).items() if isinstance(value, bytes)}


def describe_dead_letter(message: Message) -> dict[str, Any]:
    """A dead letter as JSON can show it: bytes that are not UTF-8 are spelled `\\xff`."""
    about = {name.removeprefix(_HEADER): text.decode(errors="replace") for name, text in headers_of(message).items()}
    numbers = {name: int(about[name]) if about.get(name, "").isdecimal() else None for name in ("partition", "offset")}
    parts = {"key": message.key(), "value": message.value()}
    texts = {name: None if data is None else data.decode(errors="backslashreplace") for name, data in parts.items()}
    return {
        "reason": about.get("exception"),
        "message": about.get("message"),
        "topic": about.get("topic"),
        **numbers,
        **texts,
    }
