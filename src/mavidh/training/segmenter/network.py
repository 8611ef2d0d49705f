"""A U-Net from segmentation-models-pytorch, on any timm encoder."""

from collections.abc import Sequence

import segmentation_models_pytorch as smp
from torch import Tensor, nn


class LungUnet(nn.Module):
    """Takes films (batch, 1, size, size) from 0 to 1, and gives lung logits (batch, 1, n, n).

    Each of the `depth` levels halves the film and each of `decoder_channels` doubles it again. With
    fewer of those, the logits are smaller than the film: outlines are smooth, so little is lost, and
    the costliest levels are saved.
    """

    def __init__(self, *, encoder: str, pretrained: bool, depth: int, decoder_channels: Sequence[int]):
        super().__init__()
        unused = [decoder_channels[-1]] * (depth - len(decoder_channels))
        self.unet = smp.Unet(
            f"tu-{encoder}",
            encoder_depth=depth,
            encoder_weights=pretrained or None,
            decoder_channels=[*decoder_channels, *unused],
            in_channels=1,
        )
        del self.unet.decoder.blocks[len(decoder_channels) :]

    def forward(self, films: Tensor) -> Tensor:
        return self.unet((films - 0.5) * 4)
