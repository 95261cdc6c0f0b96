import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from pipeline.columnar.spans import Spans
from pipeline.errors import SettingsError
from pipeline.job.partition_state import PartitionState
from pipeline.settings import Settings
from tests.context.support import correct, event, restored
from tests.support import seeded

DAY = 86_400


def sizes(events):
    return correct(PartitionState(Settings()), events)["size"].tolist()


def test_a_keyword_reads_the_24_hours_up_to_its_own():
    assert sizes([event("keyword:k", 0.9, hour) for hour in (0.5, 0.1, 23.9, 24, 5, 60)]) == [0, 1, 2, 1, 2, 0]


def test_a_wrong_clock_touches_only_its_own_row():
    hours = (470_000, 0, -3, 1_140_000, 470_000)
    assert sizes([event("keyword:k", 0.9, hour) for hour in hours]) == [0, 0, 0, 0, 1]
    assert sizes([event("thread:t", 0.9, hour) for hour in hours]) == [0, 1, 2, 3, 4]


def test_a_thread_is_remembered_until_it_is_left_alone_for_90_days():
    contexts = PartitionState(Settings())
    seen = [correct(contexts, [event("thread:t", 0.9)], day * DAY)["size"][0] for day in (0, 89, 178, 269)]
    assert seen == [0, 1, 2, 0]


def test_expired_rows_leave_tombstones():
    contexts = PartitionState(Settings())
    correct(contexts, [event("thread:t", 0.9), event("keyword:k", 0.9)])
    keys = contexts.table.flush()[0].items()
    contexts.expire(8 * DAY)
    assert [column.items() for column in contexts.table.flush()] == [keys[1:2], [None]]
    assert [row.tobytes()[:16] for row in contexts.table.live] == [keys[0], keys[2]]  # the keyword's alerts live on


def test_a_full_table_evicts_the_longest_untouched():
    contexts = PartitionState(Settings(), max_rows=160)
    correct(contexts, [event(name, 0.9) for i in range(1000) for name in (f"thread:{i}", "thread:hot")])
    assert len(contexts.table) <= 160
    assert len(contexts.table) + contexts.table.evictions == 1001
    again = correct(contexts, [event(f"thread:{name}", 0.9) for name in ("hot", 999, 0)])
    assert again["size"].tolist() == [1000, 1, 0]


events = st.builds(
    event,
    st.builds("{}:{}".format, st.sampled_from(["thread", "keyword"]), st.integers(0, 30)),
    st.floats(0, 1),
    st.integers(0, 40),
    st.booleans(),
)


@seeded
@given(st.lists(st.lists(events, max_size=40), min_size=1, max_size=8), st.sampled_from([5, 1000]))
def test_batches_and_restores_change_nothing(batches, max_rows):
    whole = correct(PartitionState(Settings(), max_rows), [event for batch in batches for event in batch])
    state, changelog, pieces = PartitionState(Settings(), max_rows), [], []
    for batch in batches:
        pieces.append(correct(state, batch))
        state = restored(state, changelog, Settings(), max_rows=max_rows)
    assert np.concatenate(pieces).tolist() == whole.tolist()


def test_a_row_of_another_format_is_refused():
    with pytest.raises(SettingsError, match="upgrade"):
        PartitionState(Settings()).load(Spans.of([bytes(16)]), Spans.of([b"\x09" + bytes(39)]))
