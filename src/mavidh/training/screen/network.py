"""A small CNN that recognises an upright frontal chest."""

from collections.abc import Sequence
from itertools import pairwise

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn import functional

from mavidh.training.precision import fastest_layout
from mavidh.training.resample import average_to

_CELLS = 2  # each way, over which a layer is averaged
_SHRINKAGE = 0.01  # of the mean variance


class ScreenNetwork(nn.Module):
    """Gives each film's `Verdict`, as (batch, 4).

    Films are (batch, 1, size, size), from 0 to 1. `channels` has the width of each convolution, and each
    change of width halves the picture.
    """

    def __init__(self, channels: Sequence[int]):
        super().__init__()
        self.blocks = nn.ModuleList(
            nn.Sequential(
                nn.Conv2d(before, after, 3, 1 if before == after else 2, 1, bias=False),
                nn.BatchNorm2d(after),
                nn.ReLU(),
            )
            for before, after in pairwise([3, *channels])
        )
        self.head = nn.Conv2d(channels[-1], 3, 1)
        self.centre = nn.Buffer(torch.zeros(_CELLS**2 * sum(channels)))
        self.whitening = nn.Buffer(torch.eye(len(self.centre)))

    def forward(self, films: Tensor) -> Tensor:
        maps = self._maps(films)
        distance = ((_pooled(maps) - self.centre) @ self.whitening).square().sum(1, keepdim=True).sqrt()
        return torch.cat([self.head(maps[-1]).mean((2, 3)), distance], 1)

    def region_logits(self, films: Tensor) -> Tensor:
        """The three log-odds of each region of each film, as (batch, 3, regions)."""
        return self.head(self._maps(films)[-1]).flatten(2)

    @torch.no_grad()
    def remember(self, films: Tensor) -> None:
        """Strangeness becomes the Mahalanobis distance from these, (films, copies, size, size).

        Its unit is the median of unseen films, of which the first copy counts.
        """
        batches = (self._maps(batch.flatten(0, 1)[:, None]) for batch in films.split(32))
        features = torch.cat([*map(_pooled, batches)]).unflatten(0, films.shape[:2]).numpy().astype(float)
        unseen = np.arange(len(films)) % 5 == 4
        seen = np.concatenate(features[~unseen])
        centre, covariance = seen.mean(0), np.cov(seen.T)
        shrunk = covariance + _SHRINKAGE * covariance.diagonal().mean() * np.eye(len(centre))
        whitening = np.linalg.cholesky(np.linalg.inv(shrunk))
        typical = features[unseen, 0] if unseen.any() else seen
        whitening /= np.median(np.linalg.norm((typical - centre) @ whitening, axis=1))
        self.centre.copy_(torch.from_numpy(centre.astype(np.float32)))
        self.whitening.copy_(torch.from_numpy(whitening.astype(np.float32)))

    def _maps(self, films: Tensor) -> list[Tensor]:
        # Local contrast normalisation shows ribs and spine even where the lungs are as white as the heart.
        detail = films - _local_mean(films)
        detail = detail / (_local_mean(detail.abs()) + 0.01)
        # A convolution cannot tell the heart's side unless it knows where it is.
        across = torch.linspace(-2, 2, films.shape[-1], device=films.device).expand_as(films)
        inputs = torch.cat([4 * films - 2, detail, across], 1)
        maps = [inputs.contiguous(memory_format=fastest_layout(films.device))]
        for block in self.blocks:
            maps.append(block(maps[-1]))
        return maps[1:]


def _pooled(maps: list[Tensor]) -> Tensor:
    return torch.cat([average_to(layer, _CELLS).flatten(1) for layer in maps], 1)


def _local_mean(films: Tensor) -> Tensor:
    for window, padding in (((7, 1), (3, 0)), ((1, 7), (0, 3))):
        films = functional.avg_pool2d(films, window, 1, padding, count_include_pad=False)
    return films
