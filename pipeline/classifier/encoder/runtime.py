"""The fine-tuned network on ONNX Runtime: tokens -> logits of negative, neutral and positive, and an embedding."""

import os
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from pipeline.classifier import storage
from pipeline.classifier.encoder.vocabulary import Vocabulary

os.environ["ORT_DISABLE_TELEMETRY"] = "1"  # from its import on, ONNX Runtime would report usage to its makers

import onnxruntime

BUNDLED = Path(__file__).with_name("network.safetensors")
POOLED_OUTPUT = BUNDLED.with_name("pooled_output.onnx")  # protobuf merges messages that are concatenated
KIND = storage.Kind("encoder", format=1)


class Encoder:
    """Each text runs alone: a batch would share one 8-bit scale, and its texts would move each other's scores."""

    def __init__(self, vocabulary: Vocabulary, arrays: storage.Arrays, threads: int) -> None:
        self.vocabulary, self._own_vectors, self._threads = vocabulary, arrays["own_vectors"], threads
        self.width = self._own_vectors.shape[1]
        options = onnxruntime.SessionOptions()
        options.intra_op_num_threads = 1  # texts are too short to split; each thread takes its own
        options.enable_mem_pattern = False  # it would keep a plan for each length
        # Its fused "add and normalise" is several times slower on a CPU than the two steps apart.
        graph = arrays["graph"].tobytes() + POOLED_OUTPUT.read_bytes()
        self._session = onnxruntime.InferenceSession(
            graph, options, ["CPUExecutionProvider"], disabled_optimizers=["SkipLayerNormFusion"]
        )

    def encode(self, texts: Sequence[list[int]]) -> tuple[NDArray[np.float64], NDArray[np.float32]]:
        """The logits and the embeddings, with a row for each text's tokens. Equal texts are run once."""
        distinct = list(dict.fromkeys(map(tuple, texts)))
        if self._threads > 1 and len(distinct) > 1:
            with ThreadPoolExecutor(self._threads) as pool:
                rows = dict(zip(distinct, pool.map(self._run, distinct), strict=True))
        else:
            rows = {tokens: self._run(tokens) for tokens in distinct}
        outputs = np.array([rows[tuple(tokens)] for tokens in texts], np.float32).reshape(-1, 3 + self.width)
        return outputs[:, :3].astype(np.float64), outputs[:, 3:]

    def _run(self, tokens: tuple[int, ...]) -> NDArray[np.float32]:
        ids = np.array(tokens)
        words, is_own = self.vocabulary.vectors(ids), ids >= self.vocabulary.size
        words[is_own] = self._own_vectors[ids[is_own] - self.vocabulary.size]
        return np.concatenate(self._session.run(None, {"words": words[None]}), axis=None)
