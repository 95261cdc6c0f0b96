"""Dead letters: the original key and bytes, with the headers that Kafka Streams gives its own."""

from typing import Any, NamedTuple, Self

from confluent_kafka import Message

from pipeline.intake.rejects import Reject
from pipeline.kafka.records import (
    INPUT_TIME_HEADER,
    OVERHEAD,
    SCHEMA_HEADER,
    Headers,
    TopicPartition,
    headers_of,
    number_in,
)

_HEADER = "__streams.errors."
_HEADER_FRAME = 6  # the most bytes that a header's two lengths take
_NOTE_BYTES = 300  # room in the message to say that the record was truncated


def only_for(stage: str, reject: Reject) -> Reject:
    """The reject of a side stage, whose message says that the comment's result is not affected."""
    return reject._replace(message=f"for the {stage} stage only: {reject.message}")


class DeadLetter(NamedTuple):
    reject: Reject
    topic: str
    partition: int
    offset: int
    key: bytes | None
    value: bytes | None
    time_ms: int = -1  # the record's Kafka timestamp; negative if it had none
    schema: bytes | None = None  # its schema's id, if that came in a header

    @classmethod
    def of(cls, reject: Reject, tp: TopicPartition, offset: int, time_ms: int, message: Message) -> Self:
        schema = headers_of(message).get(SCHEMA_HEADER, b"")[:100] or None
        return cls(reject, *tp, offset, message.key(), message.value(), time_ms, schema)

    @classmethod
    def read(cls, message: Message) -> Self:
        """From its record. What another program's record does not say is empty, or -1."""
        headers = headers_of(message)

        def text(name: str) -> Any:
            return headers.get(_HEADER + name, b"").decode(errors="replace")

        place = text("topic"), number_in(headers, _HEADER + "partition", -1), number_in(headers, _HEADER + "offset", -1)
        time_ms, schema = number_in(headers, INPUT_TIME_HEADER, message.timestamp()[1]), headers.get(SCHEMA_HEADER)
        return cls(Reject(text("exception"), text("message")), *place, message.key(), message.value(), time_ms, schema)

    @property
    def is_cut(self) -> bool:
        return self.reject.message.endswith(self._note())

    def is_only_for(self, stage: str) -> bool:
        return self.reject.message.startswith(only_for(stage, self.reject._replace(message="")).message)

    def record(self, limit: int) -> tuple[bytes | None, bytes | None, Headers]:
        """The key, value and headers. Past the topic's limit they are truncated, and the message points to the original."""
        message, key, value = self.reject.message[:1000], self.key, self.value
        room = limit - OVERHEAD - sum(len(name) + len(text) + _HEADER_FRAME for name, text in self._headers(message))
        if len(key or b"") + len(value or b"") > room:
            room -= _NOTE_BYTES + len(self.topic)
            key = key and key[: room // 2]
            value = value and value[: room - len(key or b"")]
            message += self._note()
        return key, value, self._headers(message)

    def described(self) -> dict[str, Any]:
        """As JSON can show it: bytes that are not UTF-8 are spelled `\\xff`."""
        about = {"reason": self.reject.reason, "message": self.reject.message, "topic": self.topic}
        numbers, parts = {"partition": self.partition, "offset": self.offset}, {"key": self.key, "value": self.value}
        return {
            **{name: text or None for name, text in about.items()},
            **{name: None if number < 0 else number for name, number in numbers.items()},
            **{name: None if data is None else data.decode(errors="backslashreplace") for name, data in parts.items()},
        }

    def _note(self) -> str:
        return f"; this copy is cut, and the whole is at offset {self.offset} of partition {self.partition} of {self.topic}"

    def _headers(self, message: str) -> Headers:
        about = {
            "exception": self.reject.reason,
            "message": message,
            "topic": self.topic,
            "partition": self.partition,
            "offset": self.offset,
        }
        headers = [(_HEADER + name, str(value).encode(errors="replace")) for name, value in about.items()]
        headers += [(INPUT_TIME_HEADER, b"%d" % self.time_ms)] if self.time_ms >= 0 else []
        return headers + ([(SCHEMA_HEADER, self.schema)] if self.schema else [])
