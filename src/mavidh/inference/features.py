"""From segmented lungs to an extractor's features."""

from collections.abc import Callable

import numpy as np

from mavidh.imaging.preprocess import Preprocessing, isolate, resize
from mavidh.inference.graph import Graph
from mavidh.inference.lungs import Lungs

EXTRACTOR = "extractor.onnx"

View = Callable[[Lungs, Preprocessing], tuple[np.ndarray, np.ndarray]]
"""Gives a picture from 0 to 255, and the weights under which features are pooled."""


def lungs_only(lungs: Lungs, settings: Preprocessing) -> tuple[np.ndarray, np.ndarray]:
    """The view that is served."""
    steps, weights = isolate(lungs.film.pixels, lungs.weights, lungs.box, settings)
    return [*steps.values()][-1], weights


def read_lungs(extractor: Graph, lungs: Lungs, settings: Preprocessing) -> tuple[np.ndarray, np.ndarray]:
    """The features, and the graph's first output, which for a fine-tuned network is its map of opacity."""
    outputs = extractor.outputs(extractor_inputs(*lungs_only(lungs, settings), extractor.size))
    return outputs[-1][0], outputs[0].squeeze()


def extractor_inputs(picture: np.ndarray, weights: np.ndarray, size: int) -> dict[str, np.ndarray]:
    return {"film": resize(picture, size)[None, None] / 255, "mask": resize(weights, size)[None, None]}
