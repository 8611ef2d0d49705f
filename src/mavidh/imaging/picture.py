"""What a decoder gives: a picture, which is reduced if it is far larger than a film."""

from typing import NamedTuple

import numpy as np

from mavidh.imaging.film import Turn
from mavidh.imaging.limits import reduction
from mavidh.imaging.region import Region


class Picture(NamedTuple):
    pixels: np.ndarray  # (height, width) or (height, width, channels), as a viewer shows them
    shape: tuple[int, int]  # height and width before any reduction
    turn: Turn = Turn()  # what its tags say would put the patient upright

    def at_full_size(self, region: Region) -> Region:
        """A region of `pixels`, as one of the picture before its reduction."""
        scales = np.repeat(np.divide(self.shape, self.pixels.shape[:2]), 2)
        return Region(*np.rint(scales * region).astype(int).tolist())


def reduced(pixels: np.ndarray) -> np.ndarray:
    """Pixels are picked and not averaged, since stored values may be a palette's indices, padding or NaN."""
    step = reduction(*pixels.shape[:2])
    return pixels if step == 1 else pixels[step // 2 :: step, step // 2 :: step].copy()


def whole_picture(pixels: np.ndarray) -> Picture:
    """Of pixels that have been decoded at their full size."""
    return Picture(reduced(pixels), pixels.shape[:2])
