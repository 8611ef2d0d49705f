"""A small CNN that stands in for a larger extractor."""

import timm
import torch
from torch import Tensor, nn
from torch.nn import functional

from mavidh.training.extractors.base import Extractor, pool_zones
from mavidh.training.precision import fastest_layout


class Student(Extractor):
    """Gives `channels` feature maps, as its teacher does, and pools them in the same zones.

    The last three feature maps of the timm CNN `model` are joined in a layer of `width` channels.
    """

    by_zone = True

    def __init__(self, *, model: str, pretrained: bool, size: int, width: int, channels: int):
        super().__init__()
        self.size, self.names = size, []
        self.encoder = timm.create_model(model, pretrained=pretrained, features_only=True, in_chans=1)
        self.joins = nn.ModuleList(
            nn.Conv2d(inputs, width, 1) for inputs in self.encoder.feature_info.channels()[-3:]
        )
        self.head = nn.Sequential(nn.BatchNorm2d(width), nn.ReLU(), nn.Conv2d(width, channels, 1))
        self.teacher_mean = nn.Buffer(torch.zeros(channels, 1, 1))

    def maps(self, film: Tensor) -> Tensor:
        """From (batch, 1, size, size), from 0 to 1, to (batch, channels, size / 16, size / 16)."""
        film = ((film - 0.45) / 0.225).contiguous(memory_format=fastest_layout(film.device))
        fine, middle, coarse = self.encoder(film)[-3:]
        fine = functional.avg_pool2d(fine, 2, ceil_mode=True)
        fine, middle, coarse = (
            join(layer) for join, layer in zip(self.joins, (fine, middle, coarse), strict=True)
        )
        coarse = functional.interpolate(coarse, int(middle.shape[-1]), mode="bilinear")
        return self.head(fine + middle + coarse).float() + self.teacher_mean

    def forward(self, film: Tensor, mask: Tensor) -> Tensor:
        return pool_zones(self.maps(film), mask).flatten(1)
