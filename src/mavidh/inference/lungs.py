"""Finding the lungs in a film."""

from dataclasses import dataclass
from pathlib import Path

import cv2
import numpy as np

from mavidh.errors import Refusal
from mavidh.imaging.masks import Mask
from mavidh.imaging.preprocess import Box, Preprocessing, clean_lungs, lung_box, resize, segmenter_input
from mavidh.imaging.reader import Film, read_film
from mavidh.inference.graph import Graph

SEGMENTER = "segmenter.onnx"

Source = str | Path | bytes | np.ndarray


@dataclass(frozen=True)
class Lungs:
    film: Film
    weights: np.ndarray  # how much each of the film's pixels counts as lung, from 0 to 1
    box: Box
    quality: float  # the Dice that the segmenter's own probabilities expect of the mask
    note: str = ""  # what was put right before scoring

    def mask(self) -> Mask:
        """At the film's own size."""
        height, width = self.film.shape
        return cv2.resize((self.weights * 255).astype(np.uint8), (width, height)) > 127


def lung_probability(segmenter: Graph, pixels: np.ndarray) -> np.ndarray:
    logits = segmenter(film=segmenter_input(pixels, segmenter.size)[None, None] / np.float32(255))
    return 0.5 + 0.5 * np.tanh(resize(logits[0, 0], len(pixels)) / 2)


def finder_files(folder: Path) -> list[Path]:
    """Those of a stage's folder that `LungFinder` loads, and that a bundle must hold."""
    return sorted([*folder.glob("*.onnx"), *folder.glob("*.npz")])


class LungFinder:
    def __init__(self, folder: Path, settings: Preprocessing):
        self.settings = settings
        self._segmenter = Graph(folder / SEGMENTER)

    def find(self, source: Source) -> Lungs:
        film = read_film(source, size=self.settings.size)
        probability = lung_probability(self._segmenter, film.pixels)
        weights = clean_lungs(probability, self.settings)
        mask = weights > 0.5
        if not mask.any():
            raise Refusal("no lungs were found")
        quality = 2 * probability[mask].sum() / (probability.sum() + mask.sum())
        return Lungs(film, weights, lung_box(weights, self.settings), float(quality))
