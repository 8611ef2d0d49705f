"""How a student learns its teacher's feature maps."""

from collections.abc import Sequence

import torch
from pytorch_lightning import LightningModule
from pytorch_lightning.utilities.types import OptimizerLRScheduler
from torch import Tensor
from torch.nn import functional

from mavidh.training.distillation.augmentation import blend_lungs
from mavidh.training.distillation.network import Student
from mavidh.training.extractors.backbone import Backbone
from mavidh.training.extractors.base import pool_zones
from mavidh.training.optimizer import one_cycle_adamw
from mavidh.training.precision import fastest_layout, keep_slow_convolutions_in_float
from mavidh.training.resample import average_to

_ZONE_WEIGHT = 3  # the loss by position gives more signal, but the zones' means are what is served


class DistillationModule(LightningModule):
    """Trains `student` on the squared error of its feature maps within the lungs. `teacher` stays frozen.

    A batch is two sets of views to blend, each (batch, 2, size, size) in 8 bits: a picture of the lungs, and
    its mask. The student's output starts from the teacher's mean on `sample`, which is one such set.
    """

    def __init__(self, student: Student, teacher: Backbone, sample: Tensor, *, learning_rate: float):
        super().__init__()
        self.student, self.teacher = student.train(), teacher.eval().requires_grad_(False)
        self.learning_rate, self._sample = learning_rate, sample
        keep_slow_convolutions_in_float(student)

    def setup(self, stage: str) -> None:
        self.student.to(memory_format=fastest_layout(self.trainer.strategy.root_device))

    def on_fit_start(self) -> None:
        maps = self._teacher_maps(self._sample[:, :1].to(self.device) / 255)
        self.student.teacher_mean[:, 0, 0] = torch.cat([layer.mean((0, 2, 3)) for layer in maps])

    def training_step(self, batch: Sequence[Tensor]) -> Tensor:
        # Only the networks run in mixed precision: 16 bits are too coarse for a sampling grid or the loss.
        with torch.autocast(self.device.type, enabled=False):
            films, masks = blend_lungs(batch[0] / 255, batch[1] / 255)
        predicted, maps = self.student.maps(films), self._teacher_maps(films)
        with torch.autocast(self.device.type, enabled=False):
            target = torch.cat([_resize(layer.float(), predicted.shape[-1]) for layer in maps], 1)
            return _loss(predicted - target, masks)

    def configure_optimizers(self) -> OptimizerLRScheduler:
        return one_cycle_adamw(
            self.student, self.trainer, learning_rate=self.learning_rate, weight_decay=0.05, warmup=0.1
        )

    def _teacher_maps(self, films: Tensor) -> list[Tensor]:
        return self.teacher.maps(_resize(films, self.teacher.size))


def _loss(errors: Tensor, masks: Tensor) -> Tensor:
    weights = average_to(masks, errors.shape[-1])
    by_position = (errors.square().mean(1, keepdim=True) * weights).sum() / weights.sum()
    return by_position + _ZONE_WEIGHT * pool_zones(errors, masks).square().mean()


def _resize(maps: Tensor, size: int) -> Tensor:
    return (
        maps
        if maps.shape[-1] == size
        else functional.interpolate(maps, size, mode="bilinear", antialias=True)
    )
