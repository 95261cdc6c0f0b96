"""Cuts the base model's vocabulary to the scripts that we read, adds the emoji, and stores its vectors in 4 bits."""

import unicodedata

import emoji
import numpy as np
import safetensors
from huggingface_hub import hf_hub_download
from numpy.typing import NDArray
from sentencepiece import SentencePieceProcessor, sentencepiece_model_pb2

from pipeline.classifier import storage
from pipeline.classifier.encoder.vocabulary import BUNDLED, EMOJI, KIND

BASE = "sentence-transformers/paraphrase-multilingual-MiniLM-L12-v2"
SCRIPTS = ("LATIN", "CYRILLIC", "GREEK", "ARABIC", "HEBREW", "DEVANAGARI", "THAI", "HANGUL")
SCRIPTS += ("CJK", "IDEOGRAPHIC", "HIRAGANA", "KATAKANA", "COMBINING", "MODIFIER")
COMMONEST = range(3, 400)  # these pieces have a few huge values each, which 4 bits would lose
EMOJIS = sorted(symbol for symbol in emoji.EMOJI_DATA if EMOJI.fullmatch(symbol))
# The 16 values with the least squared error for a standard normal variable (Max, 1960).
_HALF = np.array([0.1284, 0.3881, 0.6568, 0.9424, 1.2562, 1.6180, 2.0690, 2.7326], np.float32)
LEVELS = np.concatenate([-_HALF[::-1], _HALF])


def base() -> tuple[SentencePieceProcessor, NDArray[np.float32]]:
    """The base model's tokeniser, and a vector for each of its pieces."""
    pieces = SentencePieceProcessor(model_file=hf_hub_download(BASE, "sentencepiece.bpe.model"))
    with safetensors.safe_open(hf_hub_download(BASE, "model.safetensors"), "numpy") as file:
        vectors = file.get_tensor("embeddings.word_embeddings.weight")
    # The network's rows begin with <s>, <pad>, </s> and <unk>; SentencePiece's ids with <unk>, <s> and </s>.
    return pieces, vectors[[3, 0, 2, *range(4, pieces.get_piece_size() + 1)]]


def vectors_to_train() -> NDArray[np.float32]:
    """Those of COMMONEST, the emoji, <s> and </s>. An emoji starts from its name, and from its own vector if it has one."""
    pieces, vectors = base()
    mean = vectors.mean(axis=0)
    length, rows = np.linalg.norm(vectors - mean, axis=1).mean(), []
    for symbol in EMOJIS:
        row = vectors[pieces.encode(emoji.EMOJI_DATA[symbol]["en"].strip(":").replace("_", " "))].mean(axis=0) - mean
        if own := pieces.piece_to_id(symbol):
            row += vectors[own] - mean
        rows.append(mean + row * length / np.linalg.norm(row))
    return np.array([*vectors[COMMONEST], *rows, vectors[pieces.bos_id()], vectors[pieces.eos_id()]], np.float32)


def _is_wanted(piece: str) -> bool:
    letters = (character for character in piece if unicodedata.category(character)[0] in "LM")
    return not EMOJI.search(piece) and all(unicodedata.name(letter, "").startswith(SCRIPTS) for letter in letters)


def build() -> storage.Arrays:
    pieces, vectors = base()
    proto = sentencepiece_model_pb2.ModelProto.FromString(pieces.serialized_model_proto())
    kept = {number: piece for number, piece in enumerate(proto.pieces) if _is_wanted(piece.piece)}
    commonest = [proto.pieces[number] for number in COMMONEST]
    kept = {number: piece for number, piece in kept.items() if number not in COMMONEST}
    pruned = sentencepiece_model_pb2.ModelProto(trainer_spec=proto.trainer_spec, normalizer_spec=proto.normalizer_spec)
    pruned.pieces.extend([*kept.values(), *commonest])
    for symbol in EMOJIS:
        pruned.pieces.add(piece=f"▁{symbol}", score=-5)

    vectors = vectors[list(kept)]
    mean, spread = vectors.mean(axis=0), vectors.std(axis=0)
    standard = (vectors - mean) / spread
    scales = np.sqrt((standard**2).mean(axis=1))
    for _ in range(3):  # the nearest levels for each row's scale, then the best scale for those levels
        codes = np.digitize(standard / scales[:, None], (LEVELS[1:] + LEVELS[:-1]) / 2).astype(np.uint8)
        scales = (standard * LEVELS[codes]).sum(axis=1) / (LEVELS[codes] ** 2).sum(axis=1)
    return {
        "pieces": np.frombuffer(pruned.SerializeToString(), np.uint8),
        "codes": codes[:, 0::2] << 4 | codes[:, 1::2],
        "levels": LEVELS,
        "scales": scales,
        "spread": spread,
        "mean": mean,
    }


if __name__ == "__main__":
    storage.write(BUNDLED, "vocabulary", build(), KIND)
