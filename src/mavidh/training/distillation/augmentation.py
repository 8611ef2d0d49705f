"""New lungs from pairs of real ones, because a student would memorise a few hundred films."""

import torch
from torch import Tensor
from torch.nn import functional
from torchvision.transforms.v2.functional import gaussian_blur

from mavidh.training.resample import sample_with_border


def blend_lungs(views: Tensor, others: Tensor) -> tuple[Tensor, Tensor]:
    """Warp `views`, blend patches of `others` into their lungs, and change their contrast and noise.

    Both are (batch, 2, size, size): a picture of the lungs, and its mask. Gives the pictures and the masks,
    each (batch, 1, size, size). All values are from 0 to 1.
    """
    (films, masks), (patches, inside) = _warp(views).split(1, 1), _warp(others).split(1, 1)
    mixing, sharpness, haze, contrast, noise = torch.rand(5, len(views), 1, 1, 1, device=views.device)
    films = films.lerp(
        patches, (0.7 * _smooth_noise(films, 3) + 1.5 * mixing - 0.6).clamp(0, 1) * masks * inside
    )
    change = (
        (1.6 * sharpness - 0.5) * (films - gaussian_blur(films, [5, 5], [3.0, 3.0]))
        + 0.08 * haze * _smooth_noise(films, 5)
        + (0.5 * contrast - 0.2) * (films - 0.5)
        + 0.015 * noise**2 * torch.randn_like(films)
    )
    return (films + masks * change).clamp(0, 1), masks


def _warp(views: Tensor) -> Tensor:
    """An affine and an elastic deformation in one resampling, which libraries would do in two."""
    matrices = torch.eye(2, 3) + torch.randn(len(views), 2, 3) * torch.tensor([0.05, 0.04, 0.03])
    matrices[:, 0] *= torch.randn(len(views), 1).sign()  # mirrors half of them
    grid = functional.affine_grid(matrices.to(views.device), list(views.shape), align_corners=False)
    displacements = 0.04 * _smooth_noise(views, 4).permute(0, 2, 3, 1)
    return sample_with_border(views, grid + displacements)


def _smooth_noise(like: Tensor, cells: int) -> Tensor:
    coarse = torch.randn(*like.shape[:2], cells, cells, device=like.device)
    return functional.interpolate(coarse, like.shape[-1], mode="bilinear")
