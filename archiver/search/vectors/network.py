"""A BERT encoder as an ONNX graph with 8-bit weights.

Models are published as safetensors, and only some as ONNX too. Building the graph here needs
neither an export nor PyTorch.
"""

from collections.abc import Callable, Mapping
from typing import Any

import numpy as np
import onnxruntime
from numpy.typing import NDArray
from onnx import NodeProto, TensorProto, helper, numpy_helper

_RUNTIME = "com.microsoft"
#: Seven bits: with eight, the sums overflow on processors that lack the VNNI instructions.
_LARGEST_WEIGHT = 63

Weights = Callable[[str], NDArray[np.float32]]


def encoder_session(config: Mapping[str, Any], weights: Weights) -> onnxruntime.InferenceSession:
    """Takes `embedded`, the summed embeddings of one text's tokens, and gives their last states."""
    graph = _Graph(weights, config["layer_norm_eps"])
    state = graph.normalised("embeddings.LayerNorm", "embedded")
    for number in range(config["num_hidden_layers"]):
        layer = f"encoder.layer.{number}"
        parts = [
            graph.dense(f"{layer}.attention.self.{n}", state) for n in ("query", "key", "value")
        ]
        heads = config["num_attention_heads"]
        attended = graph.node("MultiHeadAttention", *parts, domain=_RUNTIME, num_heads=heads)
        state = graph.residual(f"{layer}.attention.output", attended, state)
        wide = graph.node("Gelu", graph.dense(f"{layer}.intermediate.dense", state))
        state = graph.residual(f"{layer}.output", wide, state)
    options = onnxruntime.SessionOptions()
    # Indexing has a process for each core, and the server has one for each request.
    options.intra_op_num_threads = 1
    serialised = graph.serialised("embedded", state, config["hidden_size"])
    return onnxruntime.InferenceSession(serialised, options, ["CPUExecutionProvider"])


class _Graph:
    """Each method adds nodes, and returns the name of their output."""

    def __init__(self, weights: Weights, epsilon: float) -> None:
        self._weights, self._epsilon = weights, epsilon
        self._nodes: list[NodeProto] = []
        self._constants: list[TensorProto] = []

    def node(self, operator: str, *inputs: str, **attributes: Any) -> str:
        output = f"node{len(self._nodes)}"
        self._nodes.append(helper.make_node(operator, inputs, [output], **attributes))
        return output

    def dense(self, name: str, source: str) -> str:
        matrix = self._weights(f"{name}.weight").T
        scales = np.abs(matrix).max(axis=0).clip(1e-12) / _LARGEST_WEIGHT
        rounded = self._constant(np.rint(matrix / scales).astype(np.int8))
        bias = self._constant(self._weights(f"{name}.bias"))
        inputs = source, rounded, self._constant(scales), "", bias
        return self.node("DynamicQuantizeMatMul", *inputs, domain=_RUNTIME)

    def normalised(self, name: str, source: str) -> str:
        factors = (self._constant(self._weights(f"{name}.{part}")) for part in ("weight", "bias"))
        return self.node("LayerNormalization", source, *factors, epsilon=self._epsilon)

    def residual(self, name: str, source: str, skipped: str) -> str:
        total = self.node("Add", self.dense(f"{name}.dense", source), skipped)
        return self.normalised(f"{name}.LayerNorm", total)

    def serialised(self, source: str, result: str, width: int) -> bytes:
        given, made = (
            [helper.make_tensor_value_info(name, TensorProto.FLOAT, [1, "tokens", width])]
            for name in (source, result)
        )
        graph = helper.make_graph(self._nodes, "encoder", given, made, self._constants)
        operators = [helper.make_opsetid("", 20), helper.make_opsetid(_RUNTIME, 1)]
        model = helper.make_model(graph, opset_imports=operators, ir_version=9)
        return bytes(model.SerializeToString())

    def _constant(self, value: NDArray[Any]) -> str:
        name = f"constant{len(self._constants)}"
        self._constants.append(numpy_helper.from_array(value, name))
        return name
