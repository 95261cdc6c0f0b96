"""Cleaned text -> the encoder's tokens, and their frozen word vectors. Training and serving share this code."""

import re
from collections.abc import Sequence
from pathlib import Path
from typing import Self

import numpy as np
import sentencepiece
from numpy.typing import NDArray

from pipeline.classifier import storage

BUNDLED = Path(__file__).with_name("vocabulary.safetensors")
KIND = storage.Kind("vocabulary", format=1)

MAX_TOKENS = 96  # a longer text is cut to its start and its end, which bounds its cost
MAX_CHARACTERS = 12 * MAX_TOKENS
UNKNOWN = 0

EMOJI = re.compile("[\u231a-\u23ff\u2600-\u27bf\u2b05-\u2b55\U0001f000-\U0001faff]")
# Variation selectors, skin tones, the sex of an emoji's person, and flags: none of them may move a score.
_IGNORED = re.compile("\u200d[♀♂]|[\u200d\ufe0e\ufe0f\U0001f3fb-\U0001f3ff\U0001f1e6-\U0001f1ff]")
_STRETCHED = re.compile(r"(\D)\1{3,}")
_REPEATED = re.compile(r"\b(\w+ )\1{19,}")  # a word repeated this often would push the rest of the text out
_SHOUTED = re.compile(r"\b[A-ZÀ-ÞА-Я][A-ZÀ-ÞА-Я']+\b")  # the base model knows few words in capitals
_PLAIN = str.maketrans("’‘´“”_", "'''\"\" ")


def ends_of(text: str) -> str:
    """The start and the end of a long text, or all of a short one."""
    half = MAX_CHARACTERS // 2
    return text if len(text) <= MAX_CHARACTERS else f"{text[:half]} {text[-half:]}"


def _normalised(text: str) -> str:
    text = _STRETCHED.sub(r"\1\1\1", _IGNORED.sub("", ends_of(text).translate(_PLAIN)))
    text = _REPEATED.sub(r"\1", text)
    return EMOJI.sub(r" \g<0> ", _SHOUTED.sub(lambda word: word[0].lower(), text))


class Vocabulary:
    """A SentencePiece model, with a vector in 4 bits for each id below `size`.

    The ids from `size` on are the commonest pieces, the emoji, and the marks of a text's start and end.
    Their vectors are trained.
    """

    def __init__(self, arrays: storage.Arrays) -> None:
        self.arrays = arrays
        self.size = len(arrays["codes"])
        self._pieces = sentencepiece.SentencePieceProcessor(model_proto=arrays["pieces"].tobytes())
        levels = arrays["levels"]
        self._pairs = np.column_stack([levels.repeat(16), np.tile(levels, 16)])  # the two values in each byte

    @classmethod
    def load(cls, path: Path = BUNDLED) -> Self:
        return cls(storage.read(path, KIND)[1])

    def tokens(self, texts: Sequence[str]) -> list[list[int]]:
        """Each text's token ids, between the two marks. Characters that the vocabulary lacks are left out."""
        half, start, encoded = MAX_TOKENS // 2 - 1, len(self._pieces), []
        for text in texts:
            ids = [token for token in self._pieces.encode(_normalised(text)) if token != UNKNOWN]
            encoded.append([start, *(ids if len(ids) <= 2 * half else ids[:half] + ids[-half:]), start + 1])
        return encoded

    def phrase_vectors(self, phrases: Sequence[str]) -> NDArray[np.float32]:
        """A vector of each phrase's meaning. Long pieces count most, since short ones are mostly prefixes and endings."""
        rows = np.zeros((len(phrases), len(self.arrays["mean"])), np.float32)
        for row, ids in zip(rows, self._pieces.encode(list(phrases)), strict=True):
            if frozen := [token for token in ids if UNKNOWN < token < self.size]:
                weights = np.array([len(self._pieces.id_to_piece(token).lstrip("▁")) ** 2 for token in frozen])
                row += weights @ (self.vectors(np.array(frozen)) - self.arrays["mean"])
        return rows

    def vectors(self, ids: NDArray[np.int64]) -> NDArray[np.float32]:
        """The vector of each id. For ids from `size` on it is a placeholder, which the caller replaces with the trained one."""
        arrays, ids = self.arrays, np.minimum(ids, self.size - 1)
        values = self._pairs.take(arrays["codes"][ids], axis=0).reshape(len(ids), -1)
        rows: NDArray[np.float32] = values * arrays["scales"][ids, None] * arrays["spread"] + arrays["mean"]
        return rows
