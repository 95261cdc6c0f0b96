"""`hf:NAME`: a text-classification model of the Hugging Face hub or of a folder, run by transformers."""

import re
import sys
import threading
import zlib
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import numpy as np

from pipeline.classifier.model import Model, Scores, log_odds_of, plain_title
from pipeline.columnar.spans import Spans
from pipeline.errors import ModelError

_MAX_TOKENS, _MAX_CHARACTERS = 512, 8000  # a longer text is read from its start
_NEGATIVE, _NEUTRAL, _POSITIVE = range(3)
_SIDES = {
    _NEGATIVE: r"(very |strongly |somewhat |slightly )?neg(ative)?|[12] stars?|bearish",
    _NEUTRAL: r"neu(tral)?|3 stars?",
    _POSITIVE: r"(very |strongly |somewhat |slightly )?pos(itive)?|[45] stars?|bullish",
}


def sides_of(labels: Mapping[int, str]) -> list[int]:
    """For each of a model's outputs, whether it is negative, neutral or positive. Raises ValueError with the cause."""
    names = [re.sub(r"[\s_-]+", " ", str(labels[output]).strip().lower()) for output in sorted(labels)]
    shown = ", ".join(str(labels[output]) for output in sorted(labels)[:8])
    if all(re.fullmatch(r"(label )?\d+", name) for name in names):
        raise ValueError(
            f"its labels ({shown}) do not say what they mean. If it was trained for sentiment, save it to a folder and "
            "name them negative, neutral and positive under `id2label` in its config.json"
        )
    sides = [side for name in names for side, pattern in _SIDES.items() if re.fullmatch(pattern, name)]
    stars = {name[0] for name in names if "star" in name}
    if len(sides) < len(names) or not {_NEGATIVE, _POSITIVE} <= {*sides} or 0 < len(stars) < 5:
        raise ValueError(f"its labels ({shown}) are neither negative, neutral and positive nor 1 to 5 stars")
    return sides


class HubModel(Model):
    """Outputs of one side are added up, such as 1 and 2 stars. A model of two classes never says `neutral`."""

    def __init__(self, name: str, threads: int) -> None:
        """Downloads the model if it is not cached, and never runs its code. Raises ModelError."""
        try:
            import torch
        except ImportError:
            raise ModelError("--model hf:NAME needs transformers and torch: install the extra moodvane[hf]") from None
        try:
            self._tokenizer, network, self._sides = _load(name)
        except (OSError, ValueError, RuntimeError, ImportError) as error:
            raise ModelError(f"cannot use the model hf:{name}: {_cause(error)}") from None
        digest = zlib.crc32(b"".join(p.detach().float().numpy().tobytes() for p in list(network.parameters())[-2:]))
        self.name = f"{plain_title(f'hf-{Path(name).resolve().name}')}-{digest >> 16:04x}"
        accelerator = torch.accelerator.current_accelerator(check_available=True)
        self._network = network.to(accelerator or "cpu").eval()
        # Batch only on a GPU: padding changes a score's last digit, and hardly speeds up a CPU.
        self.step, self._batch = (256, 32) if accelerator else (4, 1)
        if threads == 1:
            torch.set_num_threads(1)
        positions = getattr(network.config, "max_position_embeddings", None) or sys.maxsize
        self._max_tokens = min(_MAX_TOKENS, self._tokenizer.model_max_length, max(2, positions - 2))
        self._lock = threading.Lock()  # a tokenizer cannot be shared

    def score_clean(self, texts: Spans) -> Scores:
        strings = [(text or "").strip()[:_MAX_CHARACTERS] for text in texts.strings()]
        known = np.array([bool(text) for text in strings], bool)
        strings = [text for text in strings if text]
        order = sorted(range(len(strings)), key=lambda row: len(strings[row]))
        outputs = np.empty((len(strings), len(self._sides)))
        for start in range(0, len(order), self._batch):
            rows = order[start : start + self._batch]
            outputs[rows] = self._logits([strings[row] for row in rows])
        sides = [np.logaddexp.reduce(outputs[:, np.equal(self._sides, side)], axis=1) for side in _SIDES]
        return Scores.from_log_odds(log_odds_of(np.column_stack(sides)), known)

    def _logits(self, texts: list[str]) -> Any:
        import torch

        with self._lock, torch.inference_mode():
            tokens = self._tokenizer(
                texts, padding=len(texts) > 1, truncation=True, max_length=self._max_tokens, return_tensors="pt"
            )
            return self._network(**tokens.to(self._network.device)).logits.float().cpu().numpy()


def _load(name: str) -> tuple[Any, Any, list[int]]:
    import transformers

    transformers.logging.set_verbosity_error()
    if not sys.stderr.isatty():
        transformers.logging.disable_progress_bar()
    if name.startswith((".", "/")) and not Path(name).is_dir():
        raise ValueError("there is no such folder")
    config = transformers.AutoConfig.from_pretrained(name, trust_remote_code=False)
    if config.num_labels < 2 or config.problem_type == "regression":
        raise ValueError("it gives a number, not the confidence of each label")
    sides = sides_of(config.id2label)  # before the weights are downloaded
    network, loaded = transformers.AutoModelForSequenceClassification.from_pretrained(
        name, config=config, trust_remote_code=False, dtype="float32", output_loading_info=True
    )
    if loaded["missing_keys"]:
        raise ValueError("its weights hold no trained text classifier")
    return transformers.AutoTokenizer.from_pretrained(name, trust_remote_code=False), network, sides


def _cause(error: Exception) -> str:
    if "trust_remote_code" in str(error):
        return "it needs code of its own, which Moodvane never runs"
    return str(error).strip().partition("\n")[0] or type(error).__name__
