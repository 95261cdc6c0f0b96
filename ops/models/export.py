"""A checkpoint -> the 8-bit ONNX graph in the package: `python -m ops.models.export CHECKPOINT`.

The graph is written out here, with ONNX Runtime's fused operators, so that its shape does not depend on an exporter.
"""

import sys
from typing import Any

import numpy as np
import onnx
import torch
from onnx import helper, numpy_helper
from torch import nn

from ops.models.network import Network
from pipeline.classifier import storage
from pipeline.classifier.encoder import runtime
from pipeline.classifier.encoder.vocabulary import MAX_TOKENS, Vocabulary

FUSED = "com.microsoft"
LARGEST_WEIGHT = 63  # 7 bits: with 8, sums overflow on processors without VNNI, and scores differ between machines


class Graph:
    def __init__(self) -> None:
        self.nodes: list[onnx.NodeProto] = []
        self.constants: list[onnx.TensorProto] = []

    def add(self, operator: str, *inputs: Any, outputs: int = 1, **attributes: Any) -> Any:
        """An input is a node's output, or an array. Returns the name of the output, or a list of several."""
        names = [f"{operator}{len(self.nodes)}.{number}" for number in range(outputs)]
        self.nodes.append(helper.make_node(operator, [*map(self._name, inputs)], names, **attributes))
        return names[0] if outputs == 1 else names

    def _name(self, value: Any) -> str:
        if isinstance(value, str):
            return value
        self.constants.append(numpy_helper.from_array(np.asarray(value), f"constant{len(self.constants)}"))
        return self.constants[-1].name

    def linear(self, x: str, *layers: nn.Linear) -> str:
        """Layers that read one input, side by side. Each output has its own scale; the input gets one as it comes."""
        weights = np.concatenate([layer.weight.numpy() for layer in layers]).T
        steps = abs(weights).max(axis=0) / LARGEST_WEIGHT
        biases = np.concatenate([layer.bias.numpy() for layer in layers])
        rounded = np.rint(weights / steps).astype(np.int8)
        return self.add("DynamicQuantizeMatMul", x, rounded, steps, "", biases, domain=FUSED)

    def add_and_normalise(self, x: str, other: str, norm: nn.LayerNorm) -> str:
        return self.add("LayerNormalization", self.add("Add", x, other), norm.weight, norm.bias, epsilon=norm.eps)


def graph_of(network: Network) -> bytes:
    """From the word vectors of one text to its logits."""
    graph = Graph()
    length = graph.add("Shape", "words", start=1, end=2)
    x = graph.add_and_normalise("words", graph.add("Slice", network.positions[:MAX_TOKENS], [0], length), network.norm)
    for layer in network.layers:
        own, output = layer.attention.self, layer.attention.output
        parts = graph.add("Split", graph.linear(x, own.query, own.key, own.value), outputs=3, axis=2, num_outputs=3)
        attended = graph.add("MultiHeadAttention", *parts, num_heads=network.heads, domain=FUSED)
        x = graph.add_and_normalise(graph.linear(attended, output.dense), x, output.LayerNorm)
        wide = graph.add("Gelu", graph.linear(x, layer.intermediate.dense), domain=FUSED)
        x = graph.add_and_normalise(graph.linear(wide, layer.output.dense), x, layer.output.LayerNorm)
    mean = graph.add("ReduceMean", x, [1], keepdims=0)
    logits = graph.add("Gemm", mean, network.head.weight, network.head.bias, transB=1)
    ends = [
        [helper.make_tensor_value_info(name, onnx.TensorProto.FLOAT, shape)]
        for name, shape in (("words", [1, "tokens", network.head.in_features]), (logits, [1, 3]))
    ]
    versions = [helper.make_opsetid("", 18), helper.make_opsetid(FUSED, 1)]
    whole = helper.make_graph(graph.nodes, "encoder", *ends, graph.constants)
    return helper.make_model(whole, opset_imports=versions, ir_version=9).SerializeToString()


def pooled_output(graph: bytes) -> bytes:
    """A fragment of ONNX that, appended to the graph, makes the mean of its token vectors a second output."""
    (mean,) = (node.output[0] for node in onnx.load_from_string(graph).graph.node if node.op_type == "ReduceMean")
    output = helper.make_tensor_value_info(mean, onnx.TensorProto.FLOAT, None)
    return onnx.ModelProto(graph=onnx.GraphProto(output=[output])).SerializeToString()


def arrays_of(network: Network) -> storage.Arrays:
    graph = np.frombuffer(graph_of(network), np.uint8)
    return {"graph": graph, "own_vectors": network.own_vectors.numpy().astype(np.float16)}


def trained(checkpoint: str) -> Network:
    network = Network(Vocabulary.load())
    network.load_state_dict(torch.load(checkpoint)["network"])
    return network.eval().requires_grad_(False)


if __name__ == "__main__":
    storage.write(runtime.BUNDLED, "encoder", arrays := arrays_of(trained(sys.argv[1])), runtime.KIND)
    runtime.POOLED_OUTPUT.write_bytes(pooled_output(arrays["graph"].tobytes()))
