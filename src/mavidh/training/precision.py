"""Mixed precision and channels-last tensors, where they are faster."""

import torch
from torch import Tensor, nn

# In channels-last layout, batch normalisation's backward pass on MPS fails or gives wrong gradients.
_CHANNELS_FIRST = ("mps",)


def fastest_device(accelerator: str, devices: int | list[int] = 1) -> torch.device:
    """The first device that Lightning takes for `accelerator` and `devices`."""
    if accelerator in ("auto", "gpu"):
        accelerator = "cuda" if torch.cuda.is_available() else "cpu"
        accelerator = "mps" if torch.backends.mps.is_available() else accelerator
    if accelerator == "cuda" and isinstance(devices, list):
        return torch.device(accelerator, devices[0])
    return torch.device(accelerator)


def fastest_precision(accelerator: str) -> str:
    """Lightning's name for the fastest precision on the device that it takes for `accelerator`."""
    if accelerator in ("auto", "gpu"):
        accelerator = fastest_device(accelerator).type
    if accelerator == "cuda" and torch.cuda.is_available():
        return "bf16-mixed" if torch.cuda.is_bf16_supported(including_emulation=False) else "16-mixed"
    return "bf16-mixed" if accelerator == "cpu" and _cpu_has_bfloat16() else "32-true"


def fastest_layout(device: torch.device) -> torch.memory_format:
    """The memory format in which convolutions train fastest, and correctly, on `device`."""
    return torch.contiguous_format if device.type in _CHANNELS_FIRST else torch.channels_last


def keep_slow_convolutions_in_float(network: nn.Module) -> nn.Module:
    """Keep the convolutions that are slow in bfloat16 on a CPU in 32 bits. Changes and gives `network`."""
    for layer in network.modules():
        if (
            type(layer) is nn.Conv2d
            and layer.groups > 1
            and (layer.kernel_size[0] > 3 or layer.stride[0] > 1)
        ):
            layer.__class__ = _FloatOnCpu
    return network


def _cpu_has_bfloat16() -> bool:
    return bool(torch.cpu.get_capabilities().get("avx512_bf16"))


class _FloatOnCpu(nn.Conv2d):
    """In bfloat16, a CPU takes up to 15 times as long over a wide or strided depthwise convolution."""

    def forward(self, maps: Tensor) -> Tensor:
        if not torch.is_autocast_enabled("cpu"):
            return super().forward(maps)
        with torch.autocast("cpu", enabled=False):
            return super().forward(maps.float()).to(maps.dtype)
