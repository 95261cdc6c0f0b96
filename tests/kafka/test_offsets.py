from concurrent.futures import Future
from types import SimpleNamespace

from confluent_kafka import OFFSET_INVALID

from pipeline.kafka import clients
from pipeline.kafka.offsets import OffsetLookup
from pipeline.kafka.records import TopicPartition
from pipeline.settings import Settings


def test_the_invalid_offset_of_a_cut_connection_is_asked_for_again(monkeypatch):
    answers = [7, OFFSET_INVALID]

    def list_offsets(wanted, **_):
        (answer := Future()).set_result(SimpleNamespace(offset=answers.pop()))
        return dict.fromkeys(wanted, answer)

    monkeypatch.setattr(clients, "admin", lambda _: SimpleNamespace(poll=lambda _: 0, list_offsets=list_offsets))
    tp = TopicPartition("changelog", 0)
    assert OffsetLookup(Settings()).end_offsets([tp], committed=False) == {tp: 7}
