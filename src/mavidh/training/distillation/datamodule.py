"""Random pairs of lungs for the student to learn from."""

import torch
from torch import Tensor

from mavidh.training.datamodules import StepDataModule


class DistillationDataModule(StepDataModule):
    """Batches of two sets of `views`, each (batch, 2, size, size), drawn with replacement.

    `views` is (films, 2, size, size) in 8 bits: a picture of the lungs, and its mask.
    """

    def __init__(self, views: Tensor, *, batch_size: int, steps: int, seed: int):
        super().__init__(steps)
        self._views, self._batch_size = views, batch_size
        self._generator = torch.Generator().manual_seed(seed)

    def draw_batch(self) -> tuple[Tensor, ...]:
        rows = torch.randint(len(self._views), (2, self._batch_size), generator=self._generator)
        return self._views[rows].unbind()
