"""Two of torch's operations, written so that Apple's MPS can run them."""

import torch
from torch import Tensor
from torch.nn import functional


def average_to(pictures: Tensor, side: int) -> Tensor:
    """`adaptive_avg_pool2d`, from (..., height, width) to (..., side, side).

    MPS and ONNX have that operation only for sizes that divide.
    """
    rows, columns = (_windows(int(length), side, pictures) for length in pictures.shape[-2:])
    return rows @ pictures @ columns.T


def sample_with_border(pictures: Tensor, grid: Tensor) -> Tensor:
    """`grid_sample` with `padding_mode="border"`, which MPS lacks in torch 2.9."""
    down, across = (1 - 1 / length for length in pictures.shape[-2:])  # the outermost pixels' centres
    x, y = grid.unbind(-1)
    inside = torch.stack([x.clamp(-across, across), y.clamp(-down, down)], -1)
    return functional.grid_sample(pictures, inside, align_corners=False)


def _windows(length: int, side: int, like: Tensor) -> Tensor:
    """(side, length): each row averages the pixels that one cell touches."""
    cells, pixels = torch.arange(side, device=like.device)[:, None], torch.arange(length, device=like.device)
    touches = ((pixels + 1) * side > cells * length) & (pixels * side < (cells + 1) * length)
    return touches.to(like.dtype) / touches.sum(1, keepdim=True)
