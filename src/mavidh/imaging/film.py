"""A radiograph as every model sees it, and where it lies in the picture that was given."""

from dataclasses import dataclass, replace
from typing import NamedTuple, Self

import cv2
import numpy as np

from mavidh.imaging.region import Region


class Turn(NamedTuple):
    """A picture is mirrored first, and then turned."""

    mirrored: bool = False
    quarters: int = 0  # anticlockwise

    def apply(self, pixels: np.ndarray) -> np.ndarray:
        return np.ascontiguousarray(np.rot90(pixels[:, ::-1] if self.mirrored else pixels, self.quarters))

    def undo(self, pixels: np.ndarray) -> np.ndarray:
        pixels = np.rot90(pixels, -self.quarters)
        return pixels[:, ::-1] if self.mirrored else pixels


@dataclass(frozen=True, eq=False)
class Film:
    pixels: np.ndarray  # uint8: the radiograph alone, upright, squashed to a square, bone white
    shape: tuple[int, int]  # height and width of the whole picture
    region: Region  # of that picture, which the radiograph fills
    turn: Turn  # which took that region to `pixels`

    @property
    def proportions(self) -> tuple[int, int]:
        """Height and width of the upright radiograph, before it was squashed."""
        return self.region.shape[::-1] if self.turn.quarters % 2 else self.region.shape

    def unsquashed(self) -> np.ndarray:
        """`pixels` in the radiograph's own proportions, and no larger than it was."""
        factor = min(len(self.pixels) / min(self.proportions), 1)
        return cv2.resize(self.pixels, [round(side * factor) for side in self.proportions[::-1]])

    def turned(self, quarters: int) -> Self:
        turn = self.turn._replace(quarters=(self.turn.quarters + quarters) % 4)
        return replace(self, pixels=Turn(False, quarters).apply(self.pixels), turn=turn)

    def to_picture(self, layer: np.ndarray) -> np.ndarray:
        """A layer that lies on `pixels`, such as a mask, as one of the whole picture. It is 0 elsewhere."""
        whole = np.zeros(self.shape, layer.dtype)
        self.region.of(whole)[:] = cv2.resize(self.turn.undo(layer), self.region.shape[::-1])
        return whole

    def from_picture(self, layer: np.ndarray) -> np.ndarray:
        """A layer that lies on the whole picture, at any resolution, as one of `pixels`."""
        if self.region.shape != self.shape:
            layer = self.region.of(cv2.resize(layer, self.shape[::-1], interpolation=cv2.INTER_AREA))
        return self.turn.apply(cv2.resize(layer, self.pixels.shape, interpolation=cv2.INTER_AREA))
