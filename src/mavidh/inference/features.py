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


def read_features(extractor: Graph, lungs: Lungs, settings: Preprocessing) -> np.ndarray:
    return extractor(**extractor_inputs(*lungs_only(lungs, settings), extractor.size))[0]


def extractor_inputs(picture: np.ndarray, weights: np.ndarray, size: int) -> dict[str, np.ndarray]:
    return {"film": resize(picture, size)[None, None] / 255, "mask": resize(weights, size)[None, None]}
