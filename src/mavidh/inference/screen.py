"""The screen: only an upright frontal chest with a credible lung mask goes on to be scored."""

from dataclasses import asdict, dataclass, replace
from pathlib import Path
from typing import NamedTuple

import cv2
import numpy as np

from mavidh.errors import Refusal
from mavidh.imaging.film import Film
from mavidh.imaging.masks import Mask
from mavidh.imaging.preprocess import resize
from mavidh.inference.graph import Graph

NETWORK = "screen.onnx"
LIMITS = "screen.npz"

_TURNS = ("", "turned a quarter anticlockwise", "turned a half", "turned a quarter clockwise")


class Pose(NamedTuple):
    """What puts a picture right."""

    turns: int = 0  # quarters, anticlockwise
    negative: bool = False

    def apply(self, film: Film) -> Film:
        return (replace(film, pixels=255 - film.pixels) if self.negative else film).turned(self.turns)

    @property
    def note(self) -> str:
        inverted = ["the film was a negative, and was inverted"] * self.negative
        turned = [f"the film was not upright, and was {_TURNS[self.turns]}"] * bool(self.turns)
        return "; ".join(inverted + turned)


POSES = [Pose(turns, negative) for negative in (False, True) for turns in range(4)]


@dataclass(frozen=True)
class Limits:
    """`conf/screen/default.yaml` explains each."""

    min_chest: float
    sure_chest: float
    min_area: float
    max_area: float
    min_side: float
    min_width: float
    min_quality: float

    def save(self, folder: Path) -> None:
        np.savez(folder / LIMITS, **{name: float(value) for name, value in asdict(self).items()})  # type: ignore[arg-type]


class Screen:
    def __init__(self, folder: Path):
        self._network = Graph(folder / NETWORK)
        with np.load(folder / LIMITS) as limits:
            self.limits = Limits(**{name: value.item() for name, value in limits.items()})

    def find_pose(self, film: Film) -> Pose:
        """The pose in which the picture is most like a chest film. Refuses what is like one in none."""
        small = replace(film, pixels=resize(film.pixels, self._network.size))
        if (first := self.log_odds(small)) >= self.limits.sure_chest:
            return POSES[0]
        log_odds = [first, *(self.log_odds(pose.apply(small)) for pose in POSES[1:])]
        if max(log_odds) < self.limits.min_chest:
            raise Refusal(
                "the picture is not a frontal chest radiograph: it may be a side (lateral) view, another body"
                " part, a CT slice, a photograph or a document"
            )
        return POSES[np.argmax(log_odds)]

    def log_odds(self, film: Film) -> float:
        """That the picture, as it lies, is an upright frontal chest with white bone."""
        return self._network(
            film=resize(film.pixels, self._network.size)[None, None] / np.float32(255)
        ).item()

    def check_mask(self, mask: Mask, quality: float) -> None:
        """By shape alone: how white the lungs are is for the score to judge."""
        limits, area = self.limits, np.count_nonzero(mask)
        left, _, width, height = cv2.boundingRect(mask.view(np.uint8))
        on_left = np.count_nonzero(mask[:, : left + width // 2])
        if not area:
            fault = "no lungs were found"
        elif not limits.min_area <= area / mask.size <= limits.max_area:
            fault = f"it covers {area / mask.size:.0%} of the film"
        elif width < limits.min_width * height or min(on_left, area - on_left) < limits.min_side * area:
            fault = "only one lung was found"
        elif quality < limits.min_quality:
            fault = f"its quality is {quality:.2f}, and a score needs {limits.min_quality:g}"
        else:
            return
        raise Refusal(f"the lung mask failed: {fault}")
