"""Torch modules and scikit-learn estimators as ONNX graphs."""

import warnings
from pathlib import Path

import torch
from torch import nn


def export_network(network: nn.Module, path: Path, *, inputs: list[str], size: int) -> None:
    """Write a graph that takes one square picture for each name in `inputs`."""
    example = tuple(torch.rand(1, 1, size, size) for _ in inputs)
    with warnings.catch_warnings(action="ignore"):
        # Tracing takes a second where the newer exporter takes twenty, and the shapes are fixed.
        torch.onnx.export(network.cpu().eval(), example, path, input_names=inputs, dynamo=False)
