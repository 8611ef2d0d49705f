"""A transformer's linear layers in int8.

ONNX Runtime's own quantiser gives each activation one scale, which a transformer's few loud channels and
tokens use up. Here each channel's loudness is first shared with the weights, as in SmoothQuant (Xiao et al.
2023), and each token then gets a scale of its own.
"""

from collections.abc import Mapping, Sequence

import numpy as np
import onnx
import onnxruntime
from onnx import helper, numpy_helper

Examples = Sequence[Mapping[str, np.ndarray]]

_TO_WEIGHTS = 0.6  # of the loudness; more makes the weights coarse, and less the activations
_TINY = 1e-6


def linear_layers(graph: onnx.GraphProto) -> list[onnx.NodeProto]:
    matrices = {each.name for each in graph.initializer if len(each.dims) == 2}
    return [node for node in graph.node if node.op_type == "MatMul" and node.input[1] in matrices]


def quantise_linear_layers(model: onnx.ModelProto, examples: Examples) -> None:
    graph = model.graph
    stored = {each.name: numpy_helper.to_array(each) for each in graph.initializer}
    layers = {node.name: node.input[0] for node in linear_layers(graph)}
    loudness = _loudness(model, sorted(set(layers.values())), examples)
    nodes: list[onnx.NodeProto] = []
    for node in graph.node:
        if node.name in layers:
            constants = _constants(stored[node.input[1]], loudness[node.input[0]])
            stored |= {f"{node.name}/{name}": value for name, value in constants.items()}
        nodes += _int8_layer(node) if node.name in layers else [node]
    used = {name for node in nodes for name in node.input}
    kept = [numpy_helper.from_array(value, name) for name, value in stored.items() if name in used]
    graph.CopyFrom(helper.make_graph(nodes, graph.name, graph.input, graph.output, kept))
    model.opset_import.append(helper.make_opsetid("com.microsoft", 1))


def _loudness(model: onnx.ModelProto, activations: list[str], examples: Examples) -> dict[str, np.ndarray]:
    """Each channel's root mean square."""
    probe = onnx.ModelProto()
    probe.CopyFrom(model)
    probe.graph.output.extend(map(helper.make_empty_tensor_value_info, activations))
    session = onnxruntime.InferenceSession(probe.SerializeToString(), providers=["CPUExecutionProvider"])
    squares: dict[str, list[np.ndarray]] = {name: [] for name in activations}
    for example in examples:
        for name, values in zip(activations, session.run(activations, example), strict=True):
            squares[name].append(np.square(values).reshape(-1, values.shape[-1]).mean(0))
    return {name: np.sqrt(np.mean(each, 0)) for name, each in squares.items()}


def _constants(weights: np.ndarray, loudness: np.ndarray) -> dict[str, np.ndarray]:
    strength = np.sqrt(np.square(weights).mean(1))
    moved = (loudness + _TINY) ** _TO_WEIGHTS / (strength + _TINY) ** (1 - _TO_WEIGHTS)
    moved = moved.clip(np.median(moved) / 8)  # a channel that the examples left silent may yet speak
    weights = weights * moved[:, None]
    steps = np.abs(weights).max(0).clip(_TINY) / 127
    return {
        "quieten": 1 / moved,
        "weights": np.rint(weights / steps).astype(np.int8),
        "weight_steps": steps,
        "step": np.array(1 / 127, np.float32),
        "zero": np.array(128, np.uint8),
        "tiny": np.array(_TINY, np.float32),
        "channels": np.array([-1]),
    }


def _int8_layer(layer: onnx.NodeProto) -> list[onnx.NodeProto]:
    outer = {"input": layer.input[0], "output": layer.output[0]}

    def node(operator: str, inputs: str, output: str, domain: str = "") -> onnx.NodeProto:
        names = [outer.get(each, f"{layer.name}/{each}") for each in (*inputs.split(), output)]
        return helper.make_node(operator, names[:-1], names[-1:], domain=domain)

    return [
        node("Mul", "input quieten", "even"),
        node("Abs", "even", "sizes"),
        node("ReduceMax", "sizes channels", "largest"),
        node("Max", "largest tiny", "peak"),
        node("Div", "even peak", "unit"),
        node("QuantizeLinear", "unit step zero", "bytes"),
        node("MatMulIntegerToFloat", "bytes weights step weight_steps zero", "product", "com.microsoft"),
        node("Mul", "product peak", "output"),
    ]
