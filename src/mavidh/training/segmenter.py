"""The lung segmenter: a U-Net from segmentation-models-pytorch, and how it learns."""

import math
from collections.abc import Sequence
from typing import Any

import segmentation_models_pytorch as smp
import torch
from pytorch_lightning import LightningModule
from torch import Tensor, nn
from torch.nn import functional
from torchmetrics import MetricCollection
from torchmetrics.segmentation import DiceScore, MeanIoU

from mavidh.training.augment import Augmentation
from mavidh.training.precision import fastest_layout, for_training

_STRIDE = 32  # of the deepest encoder


class LungUnet(nn.Module):
    """Films from 0 to 1 in, lung logits out.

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


class Segmenter(LightningModule):
    """Learns from batches of 8-bit films and masks, with cross-entropy plus soft Dice.

    The first epochs learn as much from small films as from large ones, so films start at `first_size`,
    a share of their full size, and reach it for the last third of the epochs.
    """

    def __init__(
        self,
        network: nn.Module,
        augment: Augmentation,
        *,
        learning_rate: float,
        weight_decay: float,
        first_size: float,
    ):
        super().__init__()
        self.network = for_training(network)
        self.augment = augment
        self.learning_rate = learning_rate
        self.weight_decay = weight_decay
        self.first_size = first_size
        self.overlap = MetricCollection(
            {"dice": DiceScore(1, average="macro"), "iou": MeanIoU(1)},
            prefix="segmenter/validation_",
            compute_groups=False,
        )

    def setup(self, stage: str) -> None:
        self.network.to(memory_format=fastest_layout(self.trainer.strategy.root_device))

    def forward(self, films: Tensor) -> Tensor:
        logits = self.network(films.contiguous(memory_format=fastest_layout(films.device))).float()
        return functional.interpolate(logits, films.shape[-2:], mode="bilinear")

    def training_step(self, batch: list[Tensor]) -> Tensor:
        with torch.autocast(self.device.type, enabled=False):  # half floats cannot address single pixels
            films, masks = self.augment(batch[0] / 255, batch[1] / 255, self._size(batch[0].shape[-1]))
        loss = _loss(self(films), masks)
        self.log("segmenter/train_loss", loss, on_step=False, on_epoch=True, sync_dist=True)
        return loss

    def validation_step(self, batch: list[Tensor]) -> None:
        logits, masks = self(batch[0] / 255), batch[1] / 255
        self.log("segmenter/validation_loss", _loss(logits, masks), sync_dist=True)
        self.overlap.update(logits > 0, masks > 0.5)

    def on_validation_epoch_end(self) -> None:
        self.log_dict(self.overlap.compute())
        self.overlap.reset()

    def configure_optimizers(self) -> Any:
        optimizer = torch.optim.AdamW(self.parameters(), weight_decay=self.weight_decay, fused=True)
        steps = int(self.trainer.estimated_stepping_batches)
        schedule = torch.optim.lr_scheduler.OneCycleLR(
            optimizer, self.learning_rate, total_steps=steps, pct_start=0.15
        )
        return {"optimizer": optimizer, "lr_scheduler": {"scheduler": schedule, "interval": "step"}}

    def _size(self, full: int) -> int:
        grown = min(1.5 * self.current_epoch / (self.trainer.max_epochs or 1), 1)
        return full - math.ceil(full * (1 - self.first_size) * (1 - grown) / _STRIDE) * _STRIDE


def _loss(logits: Tensor, masks: Tensor) -> Tensor:
    lung = logits.sigmoid()
    dice = (2 * (lung * masks).sum((1, 2, 3)) + 1) / ((lung + masks).sum((1, 2, 3)) + 1)
    return functional.binary_cross_entropy_with_logits(logits, masks) + 1 - dice.mean()
