"""How the segmenter learns: its loss, metrics and schedule."""

import math
from collections.abc import Sequence

import torch
from pytorch_lightning import LightningModule
from pytorch_lightning.utilities.types import OptimizerLRScheduler
from torch import Tensor, nn
from torch.nn import functional
from torchmetrics import MetricCollection
from torchmetrics.segmentation import DiceScore, MeanIoU

from mavidh.training.optimizer import one_cycle_adamw
from mavidh.training.precision import fastest_layout, keep_slow_convolutions_in_float
from mavidh.training.segmenter.augmentation import Augmentation

MONITOR = "segmenter/validation_dice"
_STRIDE = 32  # of the deepest encoder


class SegmenterModule(LightningModule):
    """Trains `network` with cross-entropy plus soft Dice.

    A batch is films and masks, both (batch, 1, size, size) in 8 bits.

    It uses progressive resizing, because the first epochs learn as much from small films as from large
    ones. Films start at `first_size`, a share of their full size, and reach it for the last third.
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
        self.network = keep_slow_convolutions_in_float(network)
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
        """Lung logits in the shape of `films`, which are (batch, 1, height, width) from 0 to 1."""
        logits = self.network(films.contiguous(memory_format=fastest_layout(films.device))).float()
        return functional.interpolate(logits, films.shape[-2:], mode="bilinear")

    def training_step(self, batch: Sequence[Tensor]) -> Tensor:
        with torch.autocast(self.device.type, enabled=False):  # 16 bits are too coarse for a sampling grid
            films, masks = self.augment(batch[0] / 255, batch[1] / 255, self._size(batch[0].shape[-1]))
        loss = _loss(self(films), masks)
        self.log("segmenter/train_loss", loss, on_step=False, on_epoch=True, sync_dist=True)
        return loss

    def validation_step(self, batch: Sequence[Tensor]) -> None:
        logits, masks = self(batch[0] / 255), batch[1] / 255
        self.log("segmenter/validation_loss", _loss(logits, masks), sync_dist=True)
        self.overlap.update(logits > 0, masks > 0.5)

    def on_validation_epoch_end(self) -> None:
        self.log_dict(self.overlap.compute())
        self.overlap.reset()

    def configure_optimizers(self) -> OptimizerLRScheduler:
        return one_cycle_adamw(
            self.network,
            self.trainer,
            learning_rate=self.learning_rate,
            weight_decay=self.weight_decay,
            warmup=0.15,
        )

    def _size(self, full: int) -> int:
        grown = min(1.5 * self.current_epoch / (self.trainer.max_epochs or 1), 1)
        return full - math.ceil(full * (1 - self.first_size) * (1 - grown) / _STRIDE) * _STRIDE


def _loss(logits: Tensor, masks: Tensor) -> Tensor:
    lung = logits.sigmoid()
    dice = (2 * (lung * masks).sum((1, 2, 3)) + 1) / ((lung + masks).sum((1, 2, 3)) + 1)
    return functional.binary_cross_entropy_with_logits(logits, masks) + 1 - dice.mean()
