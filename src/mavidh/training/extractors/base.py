"""What every extractor offers, and the six lung zones that some pool over."""

import hashlib

import torch
from torch import Tensor, nn
from torch.nn import functional

from mavidh.tasks.scale import ZONES
from mavidh.training.resample import average_to

ZONE_NAMES = ZONES  # in the order that `pool_zones` gives them


class Extractor(nn.Module):
    """`forward(film, mask)` takes (batch, 1, size, size) tensors from 0 to 1, and gives (batch, features)."""

    size: int
    names: list[str]  # of the features; empty where they mean nothing one by one
    by_zone: bool  # the features are six equal blocks, in the order of ZONE_NAMES

    def weights_digest(self) -> str:
        """The SHA-256 of the weights, which must be on the CPU."""
        digest = hashlib.sha256()
        for tensor in self.state_dict().values():
            digest.update(tensor.contiguous().numpy().tobytes())
        return digest.hexdigest()


def pool_zones(maps: Tensor, mask: Tensor) -> Tensor:
    """Average (batch, channels, n, n) under the mask in each zone, to (batch, 6, channels).

    The zones are the thirds of each half of the lungs' box. The patient's right is the film's left.
    """
    side = int(maps.shape[-1])
    edges = torch.arange(side, device=maps.device)
    thirds, halves = (
        torch.stack(
            [_overlap(edges, side * part / parts, side * (part + 1) / parts) for part in range(parts)]
        )
        for parts in (3, 2)
    )
    windows = (halves[:, None, None, :] * thirds[None, :, :, None]).reshape(6, -1)
    weights = windows * _pool_mask(mask, side).flatten(2)
    return weights @ maps.flatten(2).transpose(1, 2) / (weights.sum(2, keepdim=True) + 1e-2)


def _pool_mask(mask: Tensor, side: int) -> Tensor:
    """Average to (side, side), in whole cells like a transformer's patches, or else in overlapping ones."""
    size = int(mask.shape[-1])
    if (cell := size // side) and size // cell == side:
        return functional.avg_pool2d(mask, cell)
    return average_to(mask, side)


def _overlap(edges: Tensor, start: float, stop: float) -> Tensor:
    """The share of each cell, from its edge to the next, that lies between `start` and `stop`."""
    return (stop - edges).clamp(0, 1) - (start - edges).clamp(0, 1)
