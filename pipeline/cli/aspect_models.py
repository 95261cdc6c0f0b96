"""What `train --aspects` and `evaluate --aspects` do."""

import sys
from collections.abc import Sequence
from pathlib import Path

from pipeline.aspects.labelled import lessons
from pipeline.aspects.measures import calls
from pipeline.aspects.model import AspectModel
from pipeline.aspects.training import train
from pipeline.classifier.model import Model
from pipeline.cli.display import print_json, print_table
from pipeline.cli.terminal import say
from pipeline.errors import InputError
from pipeline.files.marked import read_marked

_FEWEST_TERMS = 200  # to learn from; with fewer, the bundled way of finding terms is better


def train_aspects(files: Sequence[Path], output: Path) -> None:
    rows, ngrams = read_marked(files), Model.load()
    say(f"Parsing {len(rows):,} sentences")
    made = lessons(rows, ngrams)
    tagger = AspectModel.load().tagger if sum(len(lesson.polarities) for lesson in made) < _FEWEST_TERMS else None
    model = train(made, ngrams, tagger=tagger, by_opinion=tagger is not None, progress=say)
    model.save(output)
    say(f"Wrote {output}; `moodvane evaluate --aspects --aspect-model {output}` measures it on other sentences")


def evaluate_aspects(file: Path, model_file: str | None, as_json: bool) -> None:
    model, ngrams = AspectModel.load(Path(model_file) if model_file else None), Model.load()
    found = calls(model, lessons(read_marked([file]), ngrams), ngrams)
    if not (found.sentences or found.marked):
        raise InputError("no row has a `label`, or `aspects` with a `start` and an `end`")
    measures = found.measures()
    if as_json or not sys.stdout.isatty():
        return print_json([{"sentences": len(found.sentences), "terms": found.marked, **measures}])
    print_table(
        ["measure", "%"], [[name.replace("_", " "), f"{100 * v:.1f}"] for name, v in measures.items() if v is not None]
    )
