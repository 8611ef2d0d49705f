"""Mixed precision, where it is faster."""

import torch
from torch import Tensor, nn


def fastest_precision() -> str:
    if torch.cuda.is_available():
        return "bf16-mixed" if torch.cuda.is_bf16_supported(including_emulation=False) else "16-mixed"
    return "bf16-mixed" if torch.cpu.get_capabilities().get("avx512_bf16") else "32-true"


def for_training(network: nn.Module) -> nn.Module:
    """The same network, in the layout and the types in which it learns fastest."""
    for layer in network.modules():
        if (
            type(layer) is nn.Conv2d
            and layer.groups > 1
            and (layer.kernel_size[0] > 3 or layer.stride[0] > 1)
        ):
            layer.__class__ = _FloatOnCpu
    return network.to(memory_format=torch.channels_last)


class _FloatOnCpu(nn.Conv2d):
    """In bfloat16, a CPU takes up to 15 times as long over a wide or strided depthwise convolution."""

    def forward(self, maps: Tensor) -> Tensor:
        if not torch.is_autocast_enabled("cpu"):
            return super().forward(maps)
        with torch.autocast("cpu", enabled=False):
            return super().forward(maps.float()).to(maps.dtype)
