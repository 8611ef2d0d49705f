"""Full-batch training data for the neural head."""

import numpy as np
import torch
from torch import Tensor

from mavidh.training.datamodules import StepDataModule


class HeadDataModule(StepDataModule):
    """Every batch is all the `findings` (films, findings) and `labels` (films,), as cohorts are small."""

    def __init__(self, findings: np.ndarray, labels: np.ndarray, *, steps: int):
        super().__init__(steps)
        self._batch = torch.tensor(findings, dtype=torch.float32), torch.tensor(np.asarray(labels))

    def draw_batch(self) -> tuple[Tensor, Tensor]:
        return self._batch
