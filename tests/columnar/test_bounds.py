"""Every kernel, on any bytes, with bounds checks on. `FUZZ_EXAMPLES=200000 pytest tests/columnar` makes it a long run."""

import contextlib
import importlib
import json
import os
import pkgutil

import numpy as np
import pyarrow
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from numba.core.dispatcher import Dispatcher

import pipeline
from pipeline.classifier.cleanup import clean, lookup
from pipeline.classifier.labels import are_negative, labels_of
from pipeline.classifier.loading import load_model
from pipeline.classifier.ngram.training_set import distinct_keys
from pipeline.classifier.teaching.features import NgramFeatures
from pipeline.columnar import compiled
from pipeline.columnar.byte_ops import copy
from pipeline.columnar.kernel_cache import KernelCache
from pipeline.columnar.spans import Spans, read_only
from pipeline.context.keywords import Keywords
from pipeline.errors import MoodvaneError
from pipeline.files.reading import open_source
from pipeline.files.reading.arrow_rows import json_rows
from pipeline.intake.file_times import FileTimeParser
from pipeline.job.partition_state import PartitionState
from pipeline.job.stages import Scorer
from pipeline.settings import Settings
from pipeline.streaming import metrics
from pipeline.streaming.classifier_stage import ClassifierStage
from pipeline.streaming.context_stage import ContextStage
from pipeline.streaming.counters import ResultCounters
from pipeline.streaming.outbox import writes_of
from pipeline.streaming.samples import TOPICS, sample_chunk
from tests.support import made_up, seeded

fuzzed = settings(seeded, max_examples=int(os.environ.get("FUZZ_EXAMPLES", 150)))
SETTINGS = Settings(model="fast", keyword=("zoom", "battery life", 'a"b', "電池"), partitions=1, alert_threshold=2)
MODEL, KEYWORDS = load_model("fast"), Keywords(SETTINGS.keyword)

_MARKUP = r"""< > </ <br> <p> <@U1> & &amp; &#x1F600; &#99999999; &#; &nGt; &thickapprox; ; : :+1: :a: :v: :gb: # #a
#aBcDe #terribleservice @ @a.b RT http:// https:// www. [ ] [deleted] ' ﷺ ㌀ ﬃ ß 😍 é 電池 zoom awful love not " \ , ."""
texts = st.lists(st.sampled_from([*_MARKUP.split(), " ", "\n", "\n>", "\0", "aaa"]) | st.text(max_size=3)).map("".join)
_TIME_PARTS = [*"0129-:T Z+./,", "2027-01-02", "12:00", "31", "PM", "March", "GMT", "1798891200", "٣", "²"]
times = st.lists(st.sampled_from(_TIME_PARTS), max_size=12).map("".join)
comments = st.fixed_dictionaries({"text": texts}, optional={"id": texts, "thread": texts, "timestamp": times})


@st.composite
def damaged(draw, originals):
    """Valid bytes, with a few short stretches overwritten, inserted or removed."""
    data = bytearray(draw(originals))
    for _ in range(draw(st.integers(0, 4))):
        at, patch = (
            draw(st.integers(0, len(data))),
            draw(st.binary(max_size=4) | st.sampled_from([b"\xff" * 8, b"\xf0"])),
        )
        data[at : at + draw(st.sampled_from([len(patch)] * 6 + [0, 9, 10_000]))] = patch
    return bytes(data)


def classified(*records):
    ClassifierStage(SETTINGS, TOPICS, MODEL).process(chunk := sample_chunk(*records))
    return chunk.outbox


def corrected(values, state=None):
    stage = ContextStage(SETTINGS, TOPICS, {0: state or PartitionState(SETTINGS)})
    stage.process(chunk := sample_chunk(*values, topic="scored"))
    for action in chunk.outbox.once_committed:
        action()
    return chunk.outbox


def written(outbox, topic, part="values"):
    return [item for write in writes_of([outbox]) if write.topic == topic for item in getattr(write, part).items()]


@pytest.fixture(scope="module", autouse=True)
def counters():
    before, metrics.RESULTS.counters = metrics.RESULTS.counters, ResultCounters(KEYWORDS.names)
    yield
    metrics.RESULTS.counters = before


SCORED = written(classified(*(json.dumps(comment).encode() for comment in made_up(6, threads=1))), "scored")[0]
_SOUR = [json.dumps({"text": "awful zoom", "thread": "t", "timestamp": 1}).encode()] * 40
_OUTBOX = corrected(written(classified(*_SOUR), "scored"))
_CHANGES = zip(*(written(_OUTBOX, "contexts-changelog", part) for part in ("keys", "values")), strict=True)
CHANGELOG = [(key, value) for key, value in _CHANGES if value]


def test_an_index_and_a_memcpy_out_of_bounds_raise():
    assert compiled.CHECK_BOUNDS
    with pytest.raises(IndexError, match="memcpy"):
        copy(np.zeros(3, np.uint8), 0, read_only(b"abcd"), 0, 4)
    with pytest.raises(IndexError):
        clean(Spans(read_only(b"ab"), np.array([0]), np.array([9])))


@fuzzed
@given(texts)
def test_any_text(text):
    column = Spans(read_only(text.encode()), np.array([0]), np.array([len(text.encode())]))  # with no slack after it
    assert clean(column).strings()[0] is not None
    assert 0 <= labels_of(*MODEL.score(column))[0] <= 3
    assert KEYWORDS.find(column).max() < len(KEYWORDS.names)
    keys = distinct_keys(text, MODEL.arrays)
    assert NgramFeatures(keys, MODEL.arrays).of(column)[0].nnz <= len(keys)


@fuzzed
@given(
    st.lists(st.none() | st.binary(max_size=12) | damaged(comments.map(lambda c: json.dumps(c).encode())), max_size=4)
)
def test_any_input_record_gives_a_result_or_a_dead_letter(records):
    Scorer(SETTINGS, model=MODEL).score(sample_chunk(*records).batch()[0])  # the stage would catch an IndexError
    first = classified(*records)
    results = [json.loads(value) for value in written(corrected(written(first, "scored")), "sentiment")]
    assert len(results) + len(written(first, "dead-letters")) == len(records) - records.count(None)


@fuzzed
@given(damaged(st.just(SCORED)))
def test_any_record_on_scored_gives_results_or_a_dead_letter(value):
    with contextlib.suppress(MoodvaneError):  # a later version is refused
        assert corrected([value]).writes


@fuzzed
@given(st.sampled_from(CHANGELOG).flatmap(lambda record: st.tuples(*(damaged(st.just(part)) for part in record))))
def test_any_changelog_record_is_restored_or_refused(record):
    state = PartitionState(SETTINGS)
    with contextlib.suppress(MoodvaneError):
        state.load(*(Spans.of([part]) for part in record))
        state.table.loaded(1000), state.history.loaded(1000)
        assert len(written(corrected(written(classified(*_SOUR), "scored"), state), "sentiment")) == len(_SOUR)


@fuzzed
@given(times, st.sampled_from([None, "day-first", "excel", "%d/%m/%Y"]))
def test_any_timestamp(text, form):
    column = Spans(read_only(text.encode()), np.array([0]), np.array([len(text.encode())]))
    with contextlib.suppress(MoodvaneError):
        assert len(FileTimeParser(form, list, print).read(column, np.zeros(1, np.int64), "", np.ones(1, np.int64))) == 1


@fuzzed
@given(
    st.lists(st.tuples(st.none() | texts, st.none() | st.integers(-9, 9), st.none() | st.lists(texts, max_size=2))),
    texts,
)
def test_any_arrow_table(rows, name):
    names, kinds = [name, f"{name}1", f"{name}2"], [pyarrow.string(), pyarrow.int8(), pyarrow.list_(pyarrow.string())]
    columns = [pyarrow.array([None, *(row[n] for row in rows)], kind)[1:] for n, kind in enumerate(kinds)]
    assert list(map(json.loads, json_rows(names, columns).items())) == [dict(zip(names, r, strict=True)) for r in rows]


FILES = [b'id,text,date\r\n1,"a\n""b""",3/25/2026\r\n2,c,\r\n', b'{"text": "a"}\n{"text": "b"}\n', b'[{"text": "a"}]']


@fuzzed
@given(
    damaged(st.sampled_from([*FILES, FILES[0].decode().encode("utf-16")])), st.sampled_from(["a.csv", "a.json", "a"])
)
def test_any_file_is_read_or_refused_with_a_message(tmp_path_factory, content, name):
    (path := tmp_path_factory.getbasetemp() / name).write_bytes(content)
    with contextlib.suppress(MoodvaneError):
        source = open_source(path, SETTINGS)
        for batch in source.batches():
            routed, dropped = Scorer(source.settings, model=MODEL).score(batch)
            assert len(set(routed.comments.tolist())) + len(dropped) == batch.values.size


def test_the_tests_above_reach_every_kernel():
    """Run the whole file: a kernel has a signature once it has been called."""
    lookup.build({"&a;": "a"}, {}), are_negative(np.zeros(1, np.uint16))  # these two read nothing from outside
    names = (module.name for module in pkgutil.walk_packages(pipeline.__path__, "pipeline.") if "__" not in module.name)
    members = [member for name in names for member in vars(importlib.import_module(name)).values()]
    kernels = [
        member for member in members if isinstance(member, Dispatcher) and isinstance(member._cache, KernelCache)
    ]
    assert len(kernels) > 20 and [kernel for kernel in kernels if not kernel.signatures] == []
