"""Torch modules as ONNX graphs."""

import warnings
from pathlib import Path

import numpy as np
import torch
from torch import nn

from mavidh.errors import MavidhError
from mavidh.inference.graph import Graph
from mavidh.training.extractors.base import Extractor


def export_network(
    network: nn.Module, path: Path, *, inputs: list[str], size: int, batches: bool = False
) -> None:
    """Write a graph whose `inputs` are all (films, 1, size, size). Without `batches`, it takes one film."""
    example = tuple(torch.rand(2 if batches else 1, 1, size, size) for _ in inputs)
    axes = {name: {0: "films"} for name in inputs if batches}
    with warnings.catch_warnings(action="ignore"):
        # Tracing takes a second where the newer exporter takes twenty.
        torch.onnx.export(
            network.cpu().eval(), example, path, input_names=inputs, dynamic_axes=axes, dynamo=False
        )


def write_extractor(extractor: Extractor, path: Path) -> int:
    """Write the extractor's graph, and give its number of features.

    A GPU takes films in batches, so this checks that a film's features are the same in one as alone.
    """
    export_network(extractor, path, inputs=["film", "mask"], size=extractor.size, batches=True)
    noise = np.random.default_rng(0).random((2, 3, 1, extractor.size, extractor.size))
    graph, (films, masks) = Graph(path), noise ** np.arange(1, 4)[:, None, None, None]
    alone = np.concatenate([graph(film=films[[row]], mask=masks[[row]]) for row in range(3)])
    together = graph(film=films, mask=masks)
    if together.shape != alone.shape or np.abs(together - alone).max() > 1e-3 * np.abs(alone).max():
        raise MavidhError(f"{type(extractor).__name__} mixes the films of a batch: its first axis is theirs.")
    return alone.shape[1]
