"""How the severity network learns: its losses, metrics and schedule."""

from collections.abc import Sequence
from math import ceil

import numpy as np
import torch
from pytorch_lightning import LightningModule
from pytorch_lightning.utilities.types import OptimizerLRScheduler
from torch import Tensor
from torch.nn import functional

from mavidh.training.optimizer import one_cycle_adamw
from mavidh.training.precision import fastest_layout, keep_slow_convolutions_in_float
from mavidh.training.resample import average_to
from mavidh.training.severity.fine_tuning.augmentation import Augmentation, Batch, Sides
from mavidh.training.severity.fine_tuning.network import MAP_SIZE, Prediction, RatingNetwork
from mavidh.training.severity.model import Targets

MONITOR = "network/validation_error"
_BEYOND_THE_SCALE = 0.1  # the slope there: a white lung may be rated past the top, and is then clipped


class SeverityModule(LightningModule):
    """Each film teaches whatever is known of it: regions, totals, its map of opacity, or all of these.

    The backbone learns at `backbone_rate` and the rest at `learning_rate`. An error in a rating counts in
    proportion to its size, or squared if it is under the share `tolerance` of the scale.

    The share `twins` of each batch is also seen as an altered copy. How far its ratings are from the film's
    own counts by `steadiness_weight`.
    """

    def __init__(
        self,
        network: RatingNetwork,
        targets: Targets,
        augment: Augmentation,
        *,
        learning_rate: float,
        backbone_rate: float,
        weight_decay: float,
        tolerance: float,
        map_weight: float,
        twins: float = 0,
        steadiness_weight: float = 0,
    ):
        super().__init__()
        self.network, self.augment, self._sides = network.train(), augment, Sides(targets)
        keep_slow_convolutions_in_float(network)
        self.learning_rate, self.backbone_rate, self.weight_decay = learning_rate, backbone_rate, weight_decay
        self.tolerance, self.map_weight = tolerance, map_weight
        self.twins, self.steadiness_weight = twins, steadiness_weight
        # A total's share of its range is the mean of its regions' shares.
        made_of = [
            [name in (column, targets.scale_of[column].name) for name in targets.ratings]
            for column in targets.columns
        ]
        is_total = [name == targets.scale_of[name].name for name in targets.ratings]
        weights = [
            1 if total else 1 / len(targets.scale_of[name].regions)
            for name, total in zip(targets.ratings, is_total, strict=True)
        ]
        self.to_ratings = torch.nn.Buffer(torch.tensor(made_of / np.sum(made_of, 0), dtype=torch.float32))
        self.rating_weights = torch.nn.Buffer(torch.tensor(weights, dtype=torch.float32))
        self.is_total = torch.nn.Buffer(torch.tensor(is_total))

    def setup(self, stage: str) -> None:
        self.network.to(memory_format=fastest_layout(self.trainer.strategy.root_device))

    def training_step(self, batch: Sequence[Tensor]) -> Tensor:
        twins = ceil(self.twins * len(batch[0]))
        # Only the network runs in mixed precision: 16 bits are too coarse for a sampling grid or the loss.
        with torch.autocast(self.device.type, enabled=False):
            changed = self.augment(_unpack(batch), self._sides, self.network.size, twins)
        prediction = self.network(*changed.layers[:, :2].split(1, 1))
        with torch.autocast(self.device.type, enabled=False):
            loss = self._loss(prediction, changed)
            if twins:
                moves = (prediction.ratings[-twins:] - prediction.ratings[:twins]) @ self.to_ratings
                # Only what the film is rated on counts, or a scale with few films would shrink to its mean.
                weights = ~changed.ratings[:twins].isnan() * self.rating_weights
                loss = loss + self.steadiness_weight * (moves.abs() * weights).sum(1).mean()
        self.log("network/train_loss", loss, on_step=False, on_epoch=True, sync_dist=True)
        return loss

    def validation_step(self, batch: Sequence[Tensor]) -> None:
        held_out = _unpack(batch)
        prediction = self.network(*held_out.layers[:, :2].split(1, 1))
        with torch.autocast(self.device.type, enabled=False):
            self.log("network/validation_loss", self._loss(prediction, held_out), sync_dist=True)
            errors = (prediction.ratings.clamp(0, 1) @ self.to_ratings - held_out.ratings).abs()
        if count := int((known := ~errors.isnan() & self.is_total).sum()):
            self.log(MONITOR, errors[known].mean(), batch_size=count, sync_dist=True)

    def configure_optimizers(self) -> OptimizerLRScheduler:
        return one_cycle_adamw(
            self.network,
            self.trainer,
            learning_rate=self.learning_rate,
            weight_decay=self.weight_decay,
            warmup=0.1,
            slower=(self.network.backbone, self.backbone_rate),
        )

    def _loss(self, prediction: Prediction, batch: Batch) -> Tensor:
        shares = prediction.ratings.clamp(0, 1).lerp(prediction.ratings, _BEYOND_THE_SCALE) @ self.to_ratings
        errors = functional.smooth_l1_loss(
            shares, batch.ratings.nan_to_num(), reduction="none", beta=self.tolerance
        )
        rating_loss = (errors * ~batch.ratings.isnan() * self.rating_weights).sum(1).mean()

        lungs, opacity, known = average_to(batch.layers[:, 1:4], MAP_SIZE).split(1, 1)
        weights, truth = lungs * known, (opacity / lungs.clamp(1e-3)).clamp(max=1)
        errors = functional.binary_cross_entropy_with_logits(
            prediction.opacity, truth, weights, reduction="none"
        )
        entropy = errors.sum((1, 2, 3)) / (lungs.sum((1, 2, 3)) + 1)
        found, truth = prediction.opacity.sigmoid() * weights, truth * weights
        dice = (2 * (prediction.opacity.sigmoid() * truth).sum((1, 2, 3)) + 1) / (
            (found + truth).sum((1, 2, 3)) + 1
        )
        # A clear film's Dice would be 0 for any trace of opacity, so it teaches by cross-entropy alone.
        map_loss = entropy + (1 - dice) * (truth.sum((1, 2, 3)) > 1)
        return rating_loss + self.map_weight * map_loss.mean()


def _unpack(batch: Sequence[Tensor]) -> Batch:
    layers, has_map, ratings = batch
    known = has_map[:, None, None, None].expand_as(layers[:, :1])
    return Batch(torch.cat([layers[:, :3] / 255, known.float(), layers[:, 3:] / 255], 1), ratings)
