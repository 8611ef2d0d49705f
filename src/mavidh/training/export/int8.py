"""A float graph as an int8 one, and whether that still gives the same answers."""

from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
import onnx
from onnxruntime.quantization import CalibrationDataReader, QuantType, quant_pre_process, quantize_static
from scipy.stats import spearmanr

from mavidh.training.quantise_linear import Examples, linear_layers, quantise_linear_layers


@dataclass(frozen=True)
class Fidelity:
    """Of a model with int8 graphs to the float one."""

    dice_gap: float
    score_gap: float  # the largest; NaN if only one of the two refuses a film
    rank_correlation: float

    @classmethod
    def of(cls, dice_gap: float, float_scores: np.ndarray, scores: np.ndarray) -> "Fidelity":
        return cls(abs(dice_gap), np.abs(scores - float_scores).max(), spearmanr(float_scores, scores)[0])

    @property
    def holds(self) -> bool:
        return bool(self.dice_gap <= 0.003 and self.score_gap <= 0.02 and self.rank_correlation >= 0.995)


def quantise(graph: Path, target: Path, examples: Examples) -> None:
    """The `examples` of the graph's inputs set the range of each activation."""
    model = onnx.load(graph)
    if linear_layers(model.graph):
        quantise_linear_layers(model, examples)
        onnx.save(model, target)
    else:
        _quantise_convolutions(graph, target, examples)


def _quantise_convolutions(graph: Path, target: Path, examples: Examples) -> None:
    with TemporaryDirectory() as scratch:
        folded = Path(scratch, "folded.onnx")
        quant_pre_process(graph, folded, skip_symbolic_shape=True)
        quantize_static(
            folded,
            target,
            _Examples(examples),
            op_types_to_quantize=["Conv", "Relu", "MaxPool", "Add"],  # pooling under the mask needs floats
            per_channel=True,
            activation_type=QuantType.QUInt8,
        )


class _Examples(CalibrationDataReader):
    def __init__(self, examples: Examples):
        self._examples = iter(examples)

    def get_next(self) -> Mapping[str, np.ndarray] | None:
        return next(self._examples, None)
