import struct

import pytest
from aiokafka.record.util import calc_crc32c
from hypothesis import given
from hypothesis import strategies as st
from kafka.record.default_records import DefaultRecordBatch, DefaultRecordBatchBuilder

from pipeline.errors import TryAgain
from pipeline.intake.rejects import Reject
from pipeline.kafka import records
from pipeline.kafka.dead_letters import DeadLetter, describe
from pipeline.spans import Spans
from tests.support import seeded

pairs = st.lists(
    st.tuples(st.none() | st.binary(max_size=70), st.none() | st.binary(max_size=200)), min_size=1, max_size=99
)


def theirs(base, values, producer=-1, control=False):
    """A batch from another library. A control batch may be empty, as the log cleaner leaves it."""
    builder = DefaultRecordBatchBuilder(2, 0, producer >= 0, producer, 0, 0, 1 << 20)
    for delta, (key, value) in enumerate(values):
        builder.append(delta, 1000 - delta, key, value, [("h", b"1")])
    data = builder.build()
    data[22] |= 0x20 * control
    struct.pack_into(">q", data, 0, base)
    struct.pack_into(">I", data, 17, calc_crc32c(bytes(data[21:])))
    return bytes(data)


@seeded
@given(pairs, st.integers(400, 20_000))
def test_another_library_reads_what_we_write(pairs, limit):
    sealed = [bytes(batch.seal(7, 1, 0, 1234, True)) for batch in records.encode(*records.columns(pairs), limit)]
    assert all(len(data) <= limit and DefaultRecordBatch(data).validate_crc() for data in sealed)
    read = [(record.key, record.value, record.timestamp) for data in sealed for record in DefaultRecordBatch(data)]
    assert read == [(key, value, 1234) for key, value in pairs]


@seeded
@given(pairs, st.integers(0, 5))
def test_we_read_what_another_library_writes(pairs, skip):
    data = theirs(10, pairs)
    found, position = records.decode(data + data[:-1], 10 + skip, ())  # a fetch may end in half a batch
    assert list(zip(found.keys.items(), found.values.items(), strict=True)) == pairs[skip:]
    assert found.times.tolist() == [1000 - delta for delta in range(skip, len(pairs))]
    assert all(records.decode_headers(headers) == {"h": "1"} for headers in found.headers.items())
    assert position == 10 + max(skip, len(pairs))


@pytest.mark.parametrize("marker", [[(b"\0\0\0\0", b"")], []])
def test_aborted_records_and_markers_are_passed_over(marker):
    data = b"".join(
        [
            theirs(0, [(None, b"aborted")], producer=1),
            theirs(1, [(None, b"other")], producer=2),
            theirs(2, marker, producer=1, control=True),
            theirs(3, [(None, b"again")], producer=1),
            theirs(4, marker, producer=1, control=True),
        ]
    )
    found, position = records.decode(data, 0, [(1, 0)])
    assert (found.values.items(), position) == ([b"other", b"again"], 5)


def test_damage_is_noticed():
    with pytest.raises(TryAgain, match="damaged"):
        records.decode(theirs(0, [(None, b"good")]).replace(b"good", b"food"), 0, ())


def test_a_record_past_the_limit_is_never_sent():
    with pytest.raises(records.RecordTooLarge):
        records.encode(*records.columns([(None, bytes(1000))]), 1000)


@pytest.mark.parametrize(
    ("key", "value"), [(b"k", b"v" * 90_000), (b"k" * 90_000, None), (b"k" * 90_000, b"v" * 90_000)], ids=range(3)
)
def test_a_dead_letter_is_cut_to_fit_and_says_where_the_whole_is(key, value):
    record = DeadLetter(Reject("TooLarge", "é" * 5000), "t" * 200, 3, 99, key, value).record(16_384)
    keys, values, headers = (Spans.of([part]) for part in record)
    assert len(records.encode(keys, values, 16_384, headers)) == 1
    assert "offset 99 of partition 3" in describe(*record)["message"]
