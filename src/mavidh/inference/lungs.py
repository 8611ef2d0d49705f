"""Finding the lungs in a film."""

from dataclasses import dataclass
from pathlib import Path

import numpy as np

from mavidh.imaging.film import Film
from mavidh.imaging.lettering import erase_lettering
from mavidh.imaging.masks import Mask
from mavidh.imaging.preprocess import Box, Preprocessing, clean_lungs, lung_box, resize, segmenter_input
from mavidh.imaging.reader import Source, read_film
from mavidh.inference.graph import Graph
from mavidh.inference.inspection import Inspection
from mavidh.inference.screen import POSES, Pose, Screen

SEGMENTER = "segmenter.onnx"


@dataclass(frozen=True)
class Lungs:
    film: Film  # upright, with white bone
    weights: np.ndarray  # how much each of the film's pixels counts as lung, from 0 to 1
    box: Box
    quality: float  # the Dice that the segmenter's own probabilities expect of the mask
    pose: Pose = POSES[0]
    flags: tuple[str, ...] = ()  # why a person should look at the film

    @property
    def flagged(self) -> bool:
        return bool(self.flags)

    @property
    def note(self) -> str:
        """What was put right before scoring, and any reasons for review."""
        return "; ".join(filter(None, [self.pose.note, *(f"review: {flag}" for flag in self.flags)]))

    def mask(self) -> Mask:
        """On the whole picture that was given, and lying as that does."""
        return self.film.to_picture((self.weights * 255).astype(np.uint8)) > 127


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
        self.screen = Screen(folder)

    def find(self, source: Source) -> Lungs:
        film = read_film(source, size=self.settings.size)
        pose, verdict = self.screen.find_pose(film)
        if pose.negative:
            film = read_film(source, size=self.settings.size, negative=True)
        film = film.turned(pose.turns)
        unlettered = erase_lettering(film.pixels) if self.settings.erase_lettering else film.pixels
        probability = lung_probability(self._segmenter, unlettered)
        weights = clean_lungs(probability, self.settings)
        mask = weights > 0.5
        quality = float(2 * probability[mask].sum() / max(probability.sum() + mask.sum(), 1))
        flags = Inspection(self.screen, film, verdict, mask, quality).flags()
        return Lungs(film, weights, lung_box(weights, self.settings), quality, pose, flags)
