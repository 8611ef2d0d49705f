"""Random changes to whole batches of films, on the device that trains."""

from dataclasses import dataclass

import torch
from torch import Tensor
from torch.nn import functional


@dataclass(frozen=True)
class Augmentation:
    """The largest size of each change. Films are (batch, 1, height, width), from 0 to 1."""

    degrees: float = 10.0
    scale: float = 0.15
    shift: float = 0.07
    gamma: float = 0.4
    haze: float = 0.5
    noise: float = 0.0
    mirror: bool = False

    def __call__(self, films: Tensor, masks: Tensor, size: int) -> tuple[Tensor, Tensor]:
        layers = self._move(torch.cat([films, masks], dim=1))
        films, masks = functional.interpolate(layers, size, mode="bilinear", antialias=True).split(1, dim=1)
        return self._shade(films, masks), masks

    def _move(self, layers: Tensor) -> Tensor:
        angle, zoom, stretch, right, down, side = torch.rand(6, len(layers), device=layers.device) * 2 - 1
        angle = torch.deg2rad(angle * self.degrees)
        height = 1 + zoom * self.scale
        width = height * (1 + stretch * self.scale / 2) * (side.sign() if self.mirror else 1)
        rows = [
            *(width * angle.cos(), -height * angle.sin(), 2 * self.shift * right),
            *(width * angle.sin(), height * angle.cos(), 2 * self.shift * down),
        ]
        grid = functional.affine_grid(torch.stack(rows, 1).view(-1, 2, 3), list(layers.shape), False)
        return functional.grid_sample(layers, grid, align_corners=False)

    def _shade(self, films: Tensor, masks: Tensor) -> Tensor:
        gamma, strength, grain = torch.rand(3, len(films), 1, 1, 1, device=films.device) * 2 - 1
        # Mask sets hold few very sick lungs, so half the films get clouds that whiten theirs.
        clouds = torch.rand(len(films), 1, 6, 6, device=films.device)
        clouds = clouds * functional.adaptive_avg_pool2d(masks, 6)
        clouds = functional.interpolate(clouds, films.shape[-2:], mode="bilinear")
        films = films + (1 - films) * (2 * self.haze * strength.relu() * clouds).clamp(max=1)
        # Without grain, the network would let a file's rounding errors move its masks.
        films = films + self.noise * grain.relu() * torch.randn_like(films)
        return films.clamp(1e-4, 1) ** (gamma * self.gamma).exp()
