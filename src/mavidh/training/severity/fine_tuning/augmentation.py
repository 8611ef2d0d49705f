"""Random changes to batches of lungs, which carry their ratings and maps along."""

from dataclasses import dataclass
from typing import NamedTuple

import torch
from torch import Tensor
from torch.nn import functional

from mavidh.tasks.scale import OTHER_SIDE
from mavidh.training.severity.model import Targets


class Batch(NamedTuple):
    # (batch, 4 or 6, n, n), from 0 to 1: the lungs, their mask, their opacity, where that is known, and
    # perhaps a twin's lungs and mask.
    layers: Tensor
    ratings: Tensor  # (batch, ratings), as shares of their ranges; NaN where unknown


class Sides:
    """What becomes of each of `targets.ratings` when lungs change places."""

    def __init__(self, targets: Targets):
        zones, owners = {name: set(covered) for name, covered in targets.zones.items()}, targets.scale_of
        self.right, self.left = (
            torch.tensor([all(zone.startswith(side) for zone in zones[name]) for name in targets.ratings])
            for side in ("right", "left")
        )
        # Each rating's mirror image, as a place in the row. One that has none points past the row's end.
        self.mirrored = []
        for name in targets.ratings:
            image = {OTHER_SIDE[zone] for zone in zones[name]}
            others = [name] if image == zones[name] else owners[name].region_columns
            found = [targets.ratings.index(other) for other in others if zones[other] == image]
            self.mirrored.append(found[0] if len(found) == 1 else len(targets.ratings))


@dataclass(frozen=True)
class Augmentation:
    """Each film draws its own amount of each change, up to these limits."""

    mirror: bool  # whether half the films are flipped from left to right
    swap: float  # the share of films that take their left lung from another film
    warp: float  # the spread of the affine matrix's entries, and of a smooth bend, as a share of the side
    gamma: float  # the natural logarithm of the exponent, either way
    sharpness: float  # how much fine detail is added or taken away
    shading: float  # the spread of a smooth change in brightness
    noise: float  # the standard deviation of Gaussian noise

    def __call__(self, batch: Batch, sides: Sides, size: int, twins: int = 0) -> Batch:
        """Gives four layers of `size`. The twins of the first `twins` films follow the rest, with no map."""
        layers, ratings = self._swap(self._mirror(batch, sides), sides)
        altered = functional.pad(layers[:twins, -2:], (0, 0, 0, 0, 0, 2))
        layers, ratings = torch.cat([layers[:, :4], altered]), torch.cat([ratings, ratings[:twins]])
        film, rest = self._warp(layers, size).split([1, 3], 1)
        return Batch(torch.cat([self._change_intensity(film, rest[:, :1]), rest], 1), ratings)

    def _mirror(self, batch: Batch, sides: Sides) -> Batch:
        layers, ratings = batch
        flipped = torch.rand(len(layers), 1, device=layers.device) < 0.5 * self.mirror
        images = functional.pad(ratings, (0, 1), value=torch.nan)[:, sides.mirrored]
        return Batch(layers.where(~flipped[..., None, None], layers.flip(3)), ratings.where(~flipped, images))

    def _swap(self, batch: Batch, sides: Sides) -> Batch:
        """A total is lost in a swap, so a film that has only totals keeps its lungs."""
        if not self.swap:
            return batch
        layers, ratings = batch
        right, left = sides.right.to(layers.device), sides.left.to(layers.device)
        known = ~ratings.isnan()
        can_swap = (known & (right | left)).any(1) | ~known.any(1)
        swapped = (can_swap & (torch.rand(len(layers), device=layers.device) < self.swap))[:, None]
        is_left = torch.arange(layers.shape[-1], device=layers.device) >= layers.shape[-1] / 2
        mixed = ratings.where(right, ratings.roll(1, 0).where(left, torch.nan))
        return Batch(
            layers.where(~(swapped[..., None, None] & is_left), layers.roll(1, 0)),
            ratings.where(~swapped, mixed),
        )

    def _warp(self, layers: Tensor, size: int) -> Tensor:
        count, device = len(layers), layers.device
        matrices = torch.eye(2, 3, device=device) + self.warp * torch.randn(count, 2, 3, device=device)
        grid = functional.affine_grid(matrices, [count, 1, size, size], align_corners=False)
        bend = 0.6 * self.warp * _smooth_noise(count, 2, size, device).permute(0, 2, 3, 1)
        # What comes in from outside takes the colour of the picture's corner, which is the background.
        background = functional.pad(layers[:, :1, :1, :1], (0, 0, 0, 0, 0, 3))
        return functional.grid_sample(layers - background, grid + bend, align_corners=False) + background

    def _change_intensity(self, film: Tensor, mask: Tensor) -> Tensor:
        gamma, sharpness, shading, noise = torch.rand(4, len(film), 1, 1, 1, device=film.device) * 2 - 1
        detail = film - functional.avg_pool2d(film, 5, 1, 2, count_include_pad=False)
        change = (
            film.clamp(1e-3, 1) ** (self.gamma * gamma).exp()
            - film
            + self.sharpness * sharpness * detail
            + self.shading * shading * _smooth_noise(len(film), 1, film.shape[-1], film.device)
            + self.noise * noise.relu() * torch.randn_like(film)
        )
        return (film + mask * change).clamp(0, 1)


def _smooth_noise(count: int, channels: int, size: int, device: torch.device) -> Tensor:
    return functional.interpolate(torch.randn(count, channels, 4, 4, device=device), size, mode="bilinear")
