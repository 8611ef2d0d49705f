"""Where in the lungs a network finds opacity."""

from dataclasses import dataclass

import cv2
import numpy as np

from mavidh.imaging.lung_shape import parting
from mavidh.imaging.masks import Mask
from mavidh.inference.lungs import Lungs
from mavidh.inference.manifest import INVOLVEMENT

OPAQUE = 0.5  # the probability from which a place counts as opaque


@dataclass(frozen=True)
class OpacityMap:
    lungs: Lungs
    coarse: np.ndarray  # (n, n) over the lungs' box, as the network gives it

    def on_film(self) -> np.ndarray:
        """The probability of opacity at each of the film's `pixels`. It is 0 outside the lungs."""
        box, side = self.lungs.box, len(self.coarse)
        across, down = (box.right - box.left) / side, (box.bottom - box.top) / side
        to_film = np.array([[across, 0, box.left + (across - 1) / 2], [0, down, box.top + (down - 1) / 2]])
        spread = cv2.warpAffine(
            self.coarse, to_film, self.lungs.weights.shape, borderMode=cv2.BORDER_REPLICATE
        )
        return spread * (self.lungs.weights > 0.5)

    def mask(self) -> Mask:
        """The opaque parts, on the whole picture that was given, and lying as that does."""
        return self.lungs.film.to_picture((self.on_film() * 255).astype(np.uint8)) > 255 * OPAQUE

    def involvement(self) -> dict[str, float]:
        """The share of each lung that is opaque, from 0 to 1."""
        return lung_shares(self.on_film() > OPAQUE, self.lungs)


def lung_shares(layer: np.ndarray, lungs: Lungs) -> dict[str, float]:
    """The mean of `layer` in each lung."""
    inside = lungs.weights > 0.5
    areas, sums = inside.sum(0), (layer * inside).sum(0)
    middle = parting(inside)
    halves = zip(INVOLVEMENT, np.split(sums, [middle]), np.split(areas, [middle]), strict=True)
    return {side: float(total.sum() / max(area.sum(), 1)) for side, total, area in halves}
