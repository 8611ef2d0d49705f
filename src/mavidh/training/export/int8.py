"""A float graph as an int8 one, and whether that still gives the same answers."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Self

import numpy as np
import onnx
from onnxruntime.quantization import CalibrationDataReader, QuantType, quant_pre_process, quantize_static
from scipy.stats import spearmanr

Examples = Sequence[Mapping[str, np.ndarray]]
"""A graph's inputs by name, for one film after another."""

# Channels that share a scale. With 128, ONNX Runtime rounds a film differently in a batch than alone.
_BLOCK_SIZE = 64
_INT8_ARITHMETIC = 4  # MatMulNBits' accuracy level; the others compute in floats, which saves no time


@dataclass(frozen=True)
class Fidelity:
    """How closely a model with int8 graphs follows the float one."""

    dice_gap: float
    score_gap: float  # the largest; NaN if only one of the two refuses a film
    rank_correlation: float

    @classmethod
    def of(cls, dice_gap: float, float_scores: np.ndarray, scores: np.ndarray) -> Self:
        """From the difference in mean Dice, and the two models' scores (films,) from 0 to 1."""
        return cls(abs(dice_gap), np.abs(scores - float_scores).max(), spearmanr(float_scores, scores)[0])

    @property
    def holds(self) -> bool:
        """Whether the int8 graphs are close enough to be served."""
        return bool(self.dice_gap <= 0.003 and self.score_gap <= 0.02 and self.rank_correlation >= 0.995)


def quantise(graph: Path, target: Path, examples: Examples) -> None:
    """Write `graph` to `target` with its linear layers in int8, or its convolutions if it has none.

    The `examples` calibrate the range of each convolution's activations. Linear layers need none.
    """
    model = onnx.load(graph)
    if _has_linear_layers(model.graph):
        _quantise_linear_layers(model, target)
    else:
        _quantise_convolutions(graph, target, examples)


def _has_linear_layers(graph: onnx.GraphProto) -> bool:
    matrices = {tensor.name for tensor in graph.initializer if len(tensor.dims) == 2}
    return any(node.op_type == "MatMul" and node.input[1] in matrices for node in graph.node)


def _quantise_linear_layers(model: onnx.ModelProto, target: Path) -> None:
    """Blockwise quantisation, in which each token has a scale for each block of its channels.

    `quantize_static` has one scale for a whole activation, which a transformer's few outliers use up.
    `quantize_dynamic` takes that scale from the batch, so a film's features would depend on the other films.
    """
    # Importing this configures the root logger, so it waits until it is needed.
    from onnxruntime.quantization import matmul_nbits_quantizer as blockwise

    config = blockwise.DefaultWeightOnlyQuantConfig(
        bits=8, block_size=_BLOCK_SIZE, is_symmetric=True, accuracy_level=_INT8_ARITHMETIC
    )
    quantiser = blockwise.MatMulNBitsQuantizer(model, algo_config=config)
    quantiser.process()
    onnx.save(quantiser.model.model, target)


def _quantise_convolutions(graph: Path, target: Path, examples: Examples) -> None:
    with TemporaryDirectory() as scratch:
        folded = Path(scratch, "folded.onnx")
        quant_pre_process(graph, folded, skip_symbolic_shape=True)
        quantize_static(
            folded,
            target,
            _ExampleReader(examples),
            op_types_to_quantize=["Conv", "Relu", "MaxPool", "Add"],  # pooling under the mask needs floats
            per_channel=True,
            activation_type=QuantType.QUInt8,
        )


class _ExampleReader(CalibrationDataReader):
    def __init__(self, examples: Examples):
        self._examples = iter(examples)

    def get_next(self) -> Mapping[str, np.ndarray] | None:
        return next(self._examples, None)
