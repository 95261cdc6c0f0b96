import pytest
from confluent_kafka import Message
from kafka.record.default_records import DefaultRecordBatchBuilder

from pipeline.intake.rejects import Reject
from pipeline.kafka.dead_letters import DeadLetter


@pytest.mark.parametrize(
    ("key", "value"), [(b"k", b"v" * 90_000), (b"k" * 90_000, None), (b"k" * 90_000, b"v" * 90_000)], ids=range(3)
)
def test_a_dead_letter_is_cut_to_fit_and_says_where_the_whole_is(key, value):
    key, value, headers = DeadLetter(Reject("TooLarge", "é" * 5000), "t" * 200, 3, 99, key, value).record(16_384)
    batch = DefaultRecordBatchBuilder(2, 0, True, 1, 0, 0, 1 << 20)
    batch.append(0, 0, key, value, headers)
    assert len(batch.build()) <= 16_384
    assert "offset 99 of partition 3" in DeadLetter.read(Message(key=key, value=value, headers=headers)).reject.message
