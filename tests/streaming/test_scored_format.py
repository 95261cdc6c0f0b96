import numpy as np
import pytest
from confluent_kafka import Message
from hypothesis import given
from hypothesis import strategies as st

from pipeline.columnar.spans import Spans
from pipeline.errors import SettingsError
from pipeline.job.stages import Scorer
from pipeline.kafka.records import OVERHEAD, TopicPartition
from pipeline.kafka.topics import Topic
from pipeline.settings import Settings
from pipeline.streaming import origins
from pipeline.streaming.repartition import RoutedEntries, repartitioned
from pipeline.streaming.scored_format import pack, unpack
from tests.support import batch_of, made_up, seeded

SCORED = Scorer(Settings(model="fast", keyword=("battery", "zoom"))).score(batch_of(*made_up(60)))[0].scored
ALL = np.arange(len(SCORED.events))


def contents(scored):
    parts = ("context", "id", "snippet", "keywords", "comment")
    return [
        (scored.model, event, [scored.part(i, part) for part in parts])
        for i, event in enumerate(scored.events.tolist())
    ]


@seeded
@given(st.integers(600, 20_000))
def test_entries_survive_and_values_keep_to_the_limit(limit):
    values, firsts = pack(SCORED, ALL, limit, extra=8)
    assert max(values.ends - values.starts + 8 * np.diff(firsts)) <= limit - OVERHEAD
    assert [entry for _, scored in unpack(values) for entry in contents(scored)] == contents(SCORED)


def test_models_stay_apart_and_foreign_records_are_singled_out():
    ours, other = (pack(SCORED._replace(model=name), ALL, 1 << 20)[0].item(0) for name in ("aa", "bb"))
    runs = unpack(Spans.of([ours, ours, other, b"junk", None, ours[:-1], ours]))
    assert [(rows.start, scored and scored.model) for rows, scored in runs] == [
        (0, "aa"),
        (2, "bb"),
        (3, None),
        (4, None),
        (5, None),
        (6, "aa"),
    ]


@pytest.mark.parametrize("name", [b"\xff" * 64, b'a"b', b""])
def test_a_record_with_a_model_name_that_we_would_not_write_is_not_ours(name):
    value = pack(SCORED._replace(model="x" * len(name)), ALL, 1 << 20)[0].item(0)
    assert list(unpack(Spans.of([value[:9] + name + value[9 + len(name) :]]))) == [(slice(0, 1), None)]


def test_a_newer_format_is_refused():
    with pytest.raises(SettingsError, match="upgrade"):
        list(unpack(Spans.of([b"MVS\x03" + bytes(20)])))


def test_the_entries_of_several_input_partitions_share_records_and_keep_their_order_and_origins():
    scorer, parts = Scorer(Settings(model="fast", partitions=3)), []
    for number in range(5):
        comments = [comment | {"id": f"{number}:{row}"} for row, comment in enumerate(made_up(40, seed=number))]
        scored, partitions, rows = scorer.score(batch_of(*comments))[0]
        parts.append(RoutedEntries(scored, partitions, TopicPartition("in", number), rows))
    (write,) = repartitioned(parts, Topic("scored", "", 3, 0), 1 << 20)
    assert write.partition == [0, 1, 2]
    found = []
    for row, headers in enumerate(write.headers):
        ((_, scored),) = unpack(write.values.take(slice(row, row + 1)))
        places = [origins.origin_of(Message(headers=headers), entry) for entry in range(len(scored.events))]
        assert places == sorted(places)
        for entry in np.flatnonzero(scored.events["is_primary"]).tolist():
            found.append(scored.part(entry, "id").decode())
            assert found[-1] == f"{places[entry][0].partition}:{places[entry][1]}"
    assert len(set(found)) == len(found) == 200
