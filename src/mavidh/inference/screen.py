"""The screen: a small network that knows an upright frontal chest, and the limits of what is scored."""

from dataclasses import asdict, dataclass, replace
from math import inf
from pathlib import Path
from typing import NamedTuple

import cv2
import numpy as np

from mavidh.imaging.film import Film
from mavidh.imaging.preprocess import resize
from mavidh.inference.graph import Graph

NETWORK = "screen.onnx"
LIMITS = "screen.npz"

_PANELS = ((1, 2), (2, 1), (2, 2), (1, 3), (2, 3))  # the rows and columns of a figure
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


class Verdict(NamedTuple):
    """What the screen makes of a picture as it lies. A screen of bundle format 1 gives only the first."""

    chest: float  # the log-odds of an upright frontal chest with white bone
    mirrored: float = -inf  # the log-odds that the heart is on the patient's right
    drawn: float = -inf  # the log-odds of a phantom, if the screen has learnt from real films
    strangeness: float = 0  # the distance from the training films, where 1 is usual


@dataclass(frozen=True)
class Limits:
    """`conf/screen/default.yaml` explains each. A bundle that lacks one was evaluated without that check."""

    min_chest: float
    sure_chest: float
    min_area: float
    max_area: float
    min_side: float
    min_width: float
    min_quality: float
    min_detail: float = 0
    max_top_contact: float = inf
    max_bottom_contact: float = inf
    max_side_contact: float = inf
    min_tissue_range: float = 0
    max_bridge: float = 1
    max_drawn: float = inf
    max_strangeness: float = inf
    flag_quality: float = 0
    flag_contact: float = inf
    flag_zone: float = 0
    flag_mirrored: float = inf
    flag_strangeness: float = inf

    def save(self, folder: Path) -> None:
        np.savez(folder / LIMITS, **{name: float(value) for name, value in asdict(self).items()})  # type: ignore[arg-type]


class Screen:
    def __init__(self, folder: Path):
        self._network = Graph(folder / NETWORK)
        with np.load(folder / LIMITS) as limits:
            self.limits = Limits(**{name: value.item() for name, value in limits.items()})

    def find_pose(self, film: Film) -> tuple[Pose, Verdict]:
        """The pose in which the picture is most like a chest film. One that is like none stays as it lies."""
        small = replace(film, pixels=resize(film.pixels, self._network.size))
        if (first := self.judge(small.pixels)).chest >= self.limits.sure_chest:
            return POSES[0], first
        verdicts = [first, *(self.judge(pose.apply(small).pixels) for pose in POSES[1:])]
        best = max(zip(POSES, verdicts, strict=True), key=lambda tried: tried[1].chest)
        return best if best[1].chest >= self.limits.min_chest else (POSES[0], first)

    def holds_several(self, film: Film, whole: Verdict) -> bool:
        """Whether two parts of the picture are each surely a chest, and more like one than the `whole` is."""
        least = max(self.limits.sure_chest, whole.chest)
        for rows, columns in _PANELS:
            bands = np.array_split(film.pixels, rows)
            panels = (panel for band in bands for panel in np.array_split(band, columns, 1))
            stretched = (cv2.normalize(panel, None, 0, 255, cv2.NORM_MINMAX) for panel in panels)
            if sum(self.judge(panel).chest > least for panel in stretched) > 1:
                return True
        return False

    def judge(self, pixels: np.ndarray) -> Verdict:
        film = resize(pixels, self._network.size)[None, None] / np.float32(255)
        return Verdict(*self._network(film=film).ravel().tolist())
