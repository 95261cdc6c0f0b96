"""What `train --aspects` and `evaluate --aspects` do."""

import sys
from collections.abc import Sequence
from pathlib import Path

from pipeline.aspects.examples import training_examples
from pipeline.aspects.metrics import predictions
from pipeline.aspects.model import AspectModel
from pipeline.aspects.passages import Scorers
from pipeline.aspects.training import train
from pipeline.errors import InputError
from pipeline.files.bad_rows import BadRows
from pipeline.files.labelled_sentences import read_labelled_sentences
from pipeline.files.reading import open_source
from pipeline.reports.console import print_json, print_table
from pipeline.settings import Settings
from pipeline.system.terminal import say

_FEWEST_TERMS = 200  # with fewer labelled terms, the bundled tagger is better than a new one


def train_aspects(files: Sequence[Path], settings: Settings, output: Path) -> None:
    bad_rows, sources = BadRows(), (open_source(file, settings, say, labelled=True) for file in files)
    rows, scorers = read_labelled_sentences(sources, bad_rows), Scorers.load()
    say(f"Parsing {len(rows):,} sentences")
    made = training_examples(rows, scorers)
    tagger = AspectModel.load().tagger if sum(len(example.polarities) for example in made) < _FEWEST_TERMS else None
    model = train(made, scorers, tagger=tagger, by_opinion=tagger is not None, progress=say)
    model.save(output)
    say(f"Wrote {output}; `moodvane evaluate --aspects --aspect-model {output}` measures it on other sentences")
    bad_rows.finish()


def evaluate_aspects(file: Path, settings: Settings, as_json: bool) -> None:
    bad_rows, model_file = BadRows(), settings.aspect_model
    rows = read_labelled_sentences([open_source(file, settings, say, labelled=True)], bad_rows)
    model = AspectModel.load(Path(model_file) if model_file else None)
    scorers = model.scorers()
    found = predictions(model, training_examples(rows, scorers), scorers.ngrams)
    if not (found.sentences or found.marked):
        raise InputError("no row has a `label`, or `aspects` with a `start` and an `end`")
    measures = found.measures()
    if as_json or not sys.stdout.isatty():
        print_json([{"sentences": len(found.sentences), "terms": found.marked, **measures}])
    else:
        shares = [[name.replace("_", " "), f"{100 * v:.1f}"] for name, v in measures.items() if v is not None]
        print_table(["measure", "%"], shares)
    bad_rows.finish()
