"""From the value of `--model` to a model. A slow kind's libraries are imported only when it is asked for."""

import functools
from pathlib import Path

from pipeline.classifier import storage
from pipeline.classifier.model import FAST, GENERAL, Model
from pipeline.classifier.ngram.model import NgramModel
from pipeline.classifier.teaching import model as taught

HUB = "hf:"


def load_model(name: str | None, threads: int = 1) -> Model:
    """`general` (also for None), `fast`, `hf:NAME` or a file. A slow model works in `threads`. Raises ModelError."""
    if not name or name == GENERAL:
        return _general(threads)
    if name.startswith(HUB):
        from pipeline.classifier.hub import HubModel

        return HubModel(name.removeprefix(HUB), threads)
    if name != FAST and Path(name).is_file() and storage.kind_of(Path(name)) == taught.KIND.name:
        return taught.TaughtModel.load(Path(name), lambda base: load_model(base, threads))
    return NgramModel.load(None if name == FAST else Path(name))


@functools.lru_cache(maxsize=1)
def _general(threads: int) -> Model:
    from pipeline.classifier.encoder.model import JoinedModel

    return JoinedModel.load(threads)
