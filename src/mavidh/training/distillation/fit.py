"""From a teacher and unlabelled lungs to a trained student."""

from dataclasses import dataclass

from torch import Tensor

from mavidh.training.distillation.datamodule import DistillationDataModule
from mavidh.training.distillation.module import DistillationModule
from mavidh.training.distillation.network import Student
from mavidh.training.extractors.backbone import Backbone
from mavidh.training.trainer import train


@dataclass(frozen=True)
class Distillation:
    """How long and how fast a student learns. `learning_rate` is the peak of one cycle."""

    steps: int
    batch_size: int
    learning_rate: float

    def fit(
        self,
        student: Student,
        teacher: Backbone,
        views: Tensor,
        *,
        seed: int,
        accelerator: str,
        precision: str | None,
        devices: int | list[int] = 1,
    ) -> None:
        """Train `student` in place. `views` is (films, 2, size, size) in 8 bits: lungs, and their masks."""
        train(
            DistillationModule(student, teacher, views[: self.batch_size], learning_rate=self.learning_rate),
            DistillationDataModule(views, batch_size=self.batch_size, steps=self.steps, seed=seed),
            title="Distilling the extractor",
            seed=seed,
            options={"accelerator": accelerator, "devices": devices, "precision": precision},
        )
