"""Golden bytes of each stored format. A layout may change only with a new version, and a migration that passes here."""

import json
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
from pipeline.context.events import VERDICT
from pipeline.errors import SettingsError
from pipeline.job.partition_state import PartitionState
from pipeline.job.results import encode_results
from pipeline.kafka.records import TopicPartition
from pipeline.settings import Settings
from pipeline.streaming import checkpoints, origins
from pipeline.streaming.checkpoints import Checkpoint, Layout
from pipeline.streaming.samples import TOPICS
from pipeline.streaming.scored_format import pack, unpack

# What commit eba475a made of seven comments in one thread, the first of which mentions a keyword.
GOLDEN = json.loads(Path(__file__).with_name("first_release.json").read_text())
ROWS, NOTES = (
    {bytes.fromhex(k): bytes.fromhex(v) for k, v in GOLDEN[name].items()} for name in ("changelog rows 1", "notes 1")
)
SETTINGS, NOW = Settings(keyword=("zoom",), partitions=1), 1_700_000_100


def released(path, tmp_path):
    (file := tmp_path / "model").write_bytes(
        subprocess.check_output(["git", "show", f"eba475a:{path}"], cwd=Path(__file__).parent)
    )
    return file


def test_scored_gives_the_same_results_rows_and_notes():
    ((_, scored),) = unpack(Spans.of([value := bytes.fromhex(GOLDEN["scored 1"])]))
    contexts, entries = PartitionState(SETTINGS), np.arange(len(scored.events))
    contexts.correct(scored.events, entries, verdicts := np.empty(len(entries), VERDICT), NOW, scored.part)
    assert encode_results(scored, verdicts).values.strings() == GOLDEN["results 1"]
    assert dict(zip(*(column.items() for column in contexts.table.flush()), strict=True)) == ROWS
    assert dict(zip(*contexts.table.notes.flush(), strict=True)) == NOTES != {}
    again = pack(scored, entries, 1 << 20)[0].item(0)
    assert (again[:21], len(again)) == (value[:21], len(value))


def test_rows_and_notes_restore_as_their_checkpoint_describes():
    checkpoint = checkpoints.decode(GOLDEN["checkpoints 1"]["checkpoint"].encode(), Checkpoint)
    table = PartitionState(SETTINGS).table
    table.load(Spans.of([*ROWS, *NOTES]), Spans.of([*ROWS.values(), *NOTES.values()]))
    table.loaded(checkpoint.serial)
    assert (len(table), table.newest_serial, checkpoint.offset) == (checkpoint.rows, checkpoint.serial, 2)
    assert sorted(table.live[["size", "negatives"]].tolist()) == [(1, 0), (7, 6)] and table.notes.records == NOTES
    assert checkpoints.decode(GOLDEN["checkpoints 1"]["layout"].encode(), Layout) == Layout(4, 24, 90)


def test_checkpoints_of_version_2_and_no_later():
    checkpoint = Checkpoint("id", 7, 2, 9, [(0.5,)], 3, 9)
    golden = '{"topic_id":"id","offset":7,"rows":2,"serial":9,"streams":[[0.5]],"leader_epoch":3,"newest":9,"v":2}'
    assert msgspec.json.encode(checkpoint).decode() == golden
    assert checkpoints.as_metadata(checkpoint, TOPICS) == f'{{"checkpoints_id":"","checkpoint":{golden}}}'
    with pytest.raises(SettingsError, match="upgrade"):
        checkpoints.decode(golden.replace('"v":2', '"v":3').encode(), Checkpoint)


def test_origins():
    golden = [("origins", bytes.fromhex("01 03000000 02 696e 0500000000000000 0900000000000000"))]
    assert origins.header(TopicPartition("in", 3), np.array([5, 9])) == golden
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
