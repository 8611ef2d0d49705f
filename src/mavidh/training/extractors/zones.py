"""Grey level and texture in each zone. It has no weights, so it needs no download."""

import torch
from torch import Tensor
from torch.nn import functional

from mavidh.training.extractors.base import ZONE_NAMES, Extractor, pool_zones


class ZoneStatistics(Extractor):
    """Gives (batch, 24): each zone's mean and standard deviation, and its texture at two scales."""

    by_zone = True

    def __init__(self, *, size: int):
        super().__init__()
        self.size = size
        self.names = [
            f"{zone}_{statistic}"
            for zone in ZONE_NAMES
            for statistic in ("brightness", "spread", "fine_texture", "coarse_texture")
        ]

    def forward(self, film: Tensor, mask: Tensor) -> Tensor:
        # Texture is the distance from a local mean that leaves out what lies around the lungs.
        textures = [(film - _blur(film * mask, n) / (_blur(mask, n) + 1e-3)).abs() for n in (3, 11)]
        mean, square, fine, coarse = pool_zones(torch.cat([film, film**2, *textures], 1), mask).unbind(2)
        return torch.stack([mean, (square - mean**2 + 1e-4).sqrt(), fine, coarse], 2).flatten(1)


def _blur(picture: Tensor, width: int) -> Tensor:
    return functional.avg_pool2d(picture, width, stride=1, padding=width // 2)
