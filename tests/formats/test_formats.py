"""Golden bytes of each stored format. A layout may change only with a new version, and a migration that passes here."""

import json
import struct
import subprocess
from pathlib import Path

import msgspec
import numpy as np
import pytest
from confluent_kafka import Message

from pipeline import AspectAnalyzer
from pipeline.aspects.model import AspectModel
from pipeline.classifier.loading import load_model
from pipeline.columnar.spans import Spans
from pipeline.context.events import THREAD, VERDICT
from pipeline.errors import SettingsError
from pipeline.job.partition_state import PartitionState
from pipeline.job.results import encode_results
from pipeline.job.stages import Scorer
from pipeline.kafka import checkpoints
from pipeline.kafka.checkpoints import Checkpoint, Layout
from pipeline.settings import Settings
from pipeline.streaming import origins
from pipeline.streaming.samples import TOPICS, sample_chunk
from pipeline.streaming.scored_format import pack, unpack

# What commit eba475a made of seven comments in one thread, the first of which mentions a keyword.
GOLDEN = json.loads(Path(__file__).with_name("first_release.json").read_text())
ROWS, NOTES = (
    {bytes.fromhex(k): bytes.fromhex(v) for k, v in GOLDEN[name].items()} for name in ("changelog rows 1", "notes 1")
)
# Ten calm comments and eight sour ones, in a thread and a keyword, in the current formats.
TODAY = Path(__file__).with_name("second_release.json")
SETTINGS, NOW = Settings(model="fast", keyword=("zoom",), partitions=1, field=("url=link",)), 1_700_000_100


def released(path, tmp_path):
    (file := tmp_path / "model").write_bytes(
        subprocess.check_output(["git", "show", f"eba475a:{path}"], cwd=Path(__file__).parent)
    )
    return file


def process(state, value):
    """The results and alerts of a record of `scored`."""
    ((_, scored),) = unpack(Spans.of([value]))
    entries = np.arange(len(scored.events))
    raised = state.correct(scored.events, entries, verdicts := np.empty(len(entries), VERDICT), NOW, scored.part)
    return list(map(json.loads, encode_results(scored, verdicts).values.items())), [alert for _, alert in raised]


def loaded(records, serial=10_000):
    state = PartitionState(SETTINGS)
    state.load(Spans.of([*records]), Spans.of([*records.values()]))
    state.table.loaded(serial), state.history.loaded(serial)
    return state


def packed(comments):
    routed, _ = Scorer(SETTINGS).score(sample_chunk(*map(msgspec.json.encode, comments)).batch()[0])
    routed.scored.texts["sent_ms"] = 1
    return pack(routed.scored, np.arange(len(routed.scored.events)), 1 << 20)[0].item(0)


def test_scored_1_gives_the_same_results_but_for_the_rules_correction():
    results, _ = process(PartitionState(SETTINGS), bytes.fromhex(GOLDEN["scored 1"]))
    assert [r | {"negative": 0} for r in results] == [json.loads(r) | {"negative": 0} for r in GOLDEN["results 1"]]


def test_rows_and_notes_1_restore_as_their_checkpoint_describes():
    checkpoint = checkpoints.decode(GOLDEN["checkpoints 1"]["checkpoint"].encode(), Checkpoint)
    table = loaded(ROWS | NOTES, checkpoint.serial).table
    assert (len(table), table.newest_serial, checkpoint.offset) == (checkpoint.rows, checkpoint.serial, 2)
    assert sorted(table.live[["size", "negatives"]].tolist()) == [(1, 0), (7, 6)]
    assert checkpoints.decode(GOLDEN["checkpoints 1"]["layout"].encode(), Layout) == Layout(4, 24, 90)


def test_rows_and_notes_1_are_migrated_as_they_are_read():
    state, more = loaded(ROWS | NOTES), {"text": "Awful zoom", "timestamp": NOW}
    assert [kept.id for kept in state.notes.edit(*struct.unpack_from("<QQ", *NOTES), 0).examples] == ["n4"]
    results, _ = process(state, packed([more | {"thread": "t"}, more]))
    assert [(result["context"], result["context_size"]) for result in results] == [("thread:t", 7), ("keyword:zoom", 2)]
    (thread,) = state.table.live[state.table.live["kind"] == THREAD]
    assert (thread["version"], thread["size"], thread["baseline_size"], thread["baseline"]) == (2, 8, 8, 7 / 8)
    assert sorted(state.table.live["size"].tolist()) == [2, 3, 3, 8]  # the stream, the keyword's hour and its alerts


def test_todays_scored_rows_history_and_notes_keep_their_bytes():
    golden, state = json.loads(TODAY.read_text()), PartitionState(SETTINGS)
    value = bytes.fromhex(golden["scored 2"])
    results, (alert, *_) = process(state, value)
    assert (len(results), alert.examples[-1].url) == (18, "https://example.com/sour")
    ((_, scored),) = unpack(Spans.of([value]))
    assert pack(scored, np.arange(len(scored.events)), 1 << 20)[0].item(0)[:200] == value[:200]
    written = {k: v for keys, values in state.flush() for k, v in zip(keys.items(), values.items(), strict=True)}
    assert {key.hex(): value.hex() for key, value in written.items()} == golden["rows 2, history 1 and notes 2"]
    assert process(loaded(written), value)[1] == []  # the outbreak is remembered


def test_checkpoints_of_version_2_and_no_later():
    checkpoint = Checkpoint("id", 7, 2, 9, [(0.5,)], 3, 9, 4, [(1.5,)])
    golden = '{"topic_id":"id","offset":7,"rows":2,"serial":9,"streams":[[0.5]],"leader_epoch":3,'
    golden += '"newest":9,"history_serial":4,"openings":[[1.5]],"v":2}'
    assert msgspec.json.encode(checkpoint).decode() == golden
    assert checkpoints.as_metadata(checkpoint, TOPICS) == f'{{"checkpoints_id":"","checkpoint":{golden}}}'
    with pytest.raises(SettingsError, match="upgrade"):
        checkpoints.decode(golden.replace('"v":2', '"v":3').encode(), Checkpoint)


def test_origins():
    golden = [("origins", bytes.fromhex("01 02 696e 03000000 0500000000000000 03000000 0900000000000000"))]
    assert origins.headers("in", np.array([(3, 5), (3, 9)], origins.PLACE), [0, 2]) == [golden]
    assert [origins.origin_of(Message(headers=golden), entry) for entry in (1, 2)] == [(("in", 3), 9), None]


def test_a_sentiment_model_of_format_2_keeps_its_name_and_scores(tmp_path):
    model = load_model(str(released("pipeline/classifier/general.safetensors", tmp_path)))
    scores = model.score(Spans.of(["The zoom is not good.", "I love it &amp; more <b>so</b> @you"]))
    assert (model.name, scores.negative.tolist()) == ("general-74a9", pytest.approx([0.9950266, 0.01822129], abs=1e-6))


def test_an_aspect_model_of_format_1_leans_on_the_n_gram_model(tmp_path):
    file = released("pipeline/aspects/data/aspects.safetensors", tmp_path)
    assert AspectModel.load(file).sentiment_model == "fast"
    (review,) = AspectAnalyzer(aspect_model=str(file)).analyze(["The zoom is superb but the menu is confusing"])
    assert [(mention.aspect, mention.label) for mention in review.aspects] == [
        ("zoom", "positive"),
        ("menu", "negative"),
    ]


def test_a_taught_model_of_format_1_keeps_its_scores():
    """It names today's `fast` as its base, so a release with a new `fast` must bring a migration."""
    model = load_model(str(Path(__file__).with_name("taught.safetensors")))
    assert (model.score(Spans.of(["my sword got glorbed", "my sword got snerped"])).negative > 0.5).tolist() == [
        True,
        False,
    ]
