"""A small CNN that recognises an upright frontal chest."""

from collections.abc import Sequence
from itertools import pairwise

import torch
from torch import Tensor, nn
from torch.nn import functional

from mavidh.training.precision import fastest_layout


class ScreenNetwork(nn.Module):
    """Gives the log-odds (batch,) that a film is an upright frontal chest with white bone.

    Films are (batch, 1, size, size), from 0 to 1. `channels` has the width of each convolution, and each
    change of width halves the picture.
    """

    def __init__(self, channels: Sequence[int]):
        super().__init__()
        self.layers = nn.Sequential()
        for before, after in pairwise([2, *channels]):
            self.layers.append(nn.Conv2d(before, after, 3, 1 if before == after else 2, 1, bias=False))
            self.layers.extend([nn.BatchNorm2d(after), nn.ReLU()])
        self.layers.append(nn.Conv2d(channels[-1], 1, 1))

    def forward(self, films: Tensor) -> Tensor:
        return self.region_logits(films).mean(1)

    def region_logits(self, films: Tensor) -> Tensor:
        """The log-odds of each region of each film, as (batch, regions)."""
        # Local contrast normalisation shows ribs and spine even where the lungs are as white as the heart.
        detail = films - _local_mean(films)
        detail = detail / (_local_mean(detail.abs()) + 0.01)
        both = torch.cat([4 * films - 2, detail], 1)
        return self.layers(both.contiguous(memory_format=fastest_layout(films.device))).flatten(1)


def _local_mean(films: Tensor) -> Tensor:
    for window, padding in (((7, 1), (3, 0)), ((1, 7), (0, 3))):
        films = functional.avg_pool2d(films, window, 1, padding, count_include_pad=False)
    return films
