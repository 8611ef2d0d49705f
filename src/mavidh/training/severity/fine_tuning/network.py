"""From a picture of the lungs to their ratings and a map of their opacity."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn import functional

from mavidh.inference.head import Findings
from mavidh.training.extractors.backbone import Backbone
from mavidh.training.extractors.base import Extractor, pool_zones
from mavidh.training.resample import average_to
from mavidh.training.severity.fine_tuning.heads import RatingHeads
from mavidh.training.severity.model import Targets

MAP_SIZE = 64


class Prediction(NamedTuple):
    ratings: Tensor  # (batch, columns), each as a share of its range, and not yet kept within it
    opacity: Tensor  # (batch, 1, MAP_SIZE, MAP_SIZE), in log-odds


class RatingNetwork(nn.Module):
    """The `backbone`'s feature maps are joined in a layer of `width` channels.

    The map of opacity is read from that layer, and the ratings from its means in the six zones. The first
    share `frozen` of the tensors that make those maps keep their weights, which saves time.
    """

    def __init__(
        self,
        backbone: Backbone,
        targets: Targets,
        *,
        width: int,
        frozen: float,
        standardize: bool,
        brightness: bool,
    ):
        super().__init__()
        self.backbone, self.size, self.width = backbone, backbone.size, width
        self.standardize, self.brightness = standardize, brightness
        maps = backbone.maps(torch.rand(1, 1, self.size, self.size))
        used = _weights_behind(maps, backbone)
        backbone.requires_grad_(False)  # DDP stops at a weight that learns and gets no gradient
        for weight in used[round(frozen * len(used)) :]:
            weight.requires_grad_(True)
        self.joins = nn.ModuleList(nn.Conv2d(layer.shape[1], width, 1) for layer in maps)
        self.grey = nn.Conv2d(2, width, 1)
        self.hidden = nn.Sequential(nn.GELU(), nn.Conv2d(width, width, 1), nn.GELU())
        self.opacity = nn.Sequential(nn.Conv2d(width, 4, 3, padding=1), nn.PixelShuffle(2))
        self.heads = RatingHeads(targets, width)

    def forward(self, film: Tensor, mask: Tensor) -> Prediction:
        """Both are (batch, 1, n, n), from 0 to 1."""
        features, opacity = self.read(film, mask)
        with torch.autocast(film.device.type, enabled=False):
            return Prediction(self.heads(features), opacity)

    def read(self, film: Tensor, mask: Tensor) -> tuple[Tensor, Tensor]:
        """The zones' features (batch, 6, width), and the map."""
        film, mask = _resize(film, self.size), _resize(mask, self.size)
        maps = self.backbone.maps(_standardized(film, mask) if self.standardize else film)
        side = max(int(layer.shape[-1]) for layer in maps)
        # Standardising hides how white the lungs are as a whole, so their grey levels join in here.
        grey = average_to(torch.cat([4 * (film - 0.5) * float(self.brightness), mask], 1), side)
        joined = self.grey(grey) + sum(
            _resize(join(layer), side) for join, layer in zip(self.joins, maps, strict=True)
        )
        hidden = self.hidden(joined)
        opacity = _resize(self.opacity(hidden).float(), MAP_SIZE)
        with torch.autocast(film.device.type, enabled=False):
            return pool_zones(hidden.float(), mask), opacity


class Ensemble(Extractor):
    """The mean of one network or more, as it is served: its graph ends before the linear heads.

    So a later task can learn heads of its own on the same features.
    """

    by_zone = True

    def __init__(self, members: Sequence[RatingNetwork]):
        super().__init__()
        self.members, self._members = nn.ModuleList(members), list(members)
        self.size, self.names = max(member.size for member in members), []

    def forward(self, film: Tensor, mask: Tensor) -> tuple[Tensor, Tensor]:
        """The map as probabilities, and the features (batch, 6 * the members' widths)."""
        features, maps = zip(*(member.read(film, mask) for member in self._members), strict=True)
        return torch.stack(maps).sigmoid().mean(0), torch.cat(features, 2).flatten(1)

    @torch.no_grad()
    def findings(self) -> Findings:
        """From those features to each rating, on its own scale."""
        heads = [member.heads for member in self._members]
        weights = torch.cat([head.weights() for head in heads], 1).flatten(0, 1) / len(heads)
        bias = torch.stack([head.bias for head in heads]).mean(0)
        lowest, highest = np.array(heads[0].ranges, np.float32).T
        span = highest - lowest
        return Findings(weights.cpu().numpy() * span, bias.cpu().numpy() * span + lowest, highest, lowest)


def _standardized(film: Tensor, mask: Tensor) -> Tensor:
    """The lungs with a fixed mean and spread, on grey."""
    area = mask.sum((2, 3), keepdim=True) + 1
    centred = film - (film * mask).sum((2, 3), keepdim=True) / area
    spread = ((centred.square() * mask).sum((2, 3), keepdim=True) / area + 1e-4).sqrt()
    return (0.5 + 0.2 * mask * centred / spread).clamp(0, 1)


def _resize(maps: Tensor, side: int) -> Tensor:
    return maps if int(maps.shape[-1]) == side else functional.interpolate(maps, side, mode="bilinear")


def _weights_behind(maps: Sequence[Tensor], backbone: nn.Module) -> list[nn.Parameter]:
    """A backbone may have layers after the last one that is read."""
    torch.stack([layer.sum() for layer in maps]).sum().backward()
    used = [weight for weight in backbone.parameters() if weight.grad is not None]
    backbone.zero_grad()
    return used
