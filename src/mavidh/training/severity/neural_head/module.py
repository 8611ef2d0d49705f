"""How the neural head learns: its loss and optimiser."""

from collections.abc import Sequence

import torch
from pytorch_lightning import LightningModule
from torch import Tensor, nn
from torch.nn import functional


class HeadModule(LightningModule):
    """Trains `network` with cross-entropy. A batch is findings (films, findings) and classes (films,)."""

    def __init__(self, network: nn.Module, *, learning_rate: float, weight_decay: float):
        super().__init__()
        self.network, self.learning_rate, self.weight_decay = network, learning_rate, weight_decay

    def training_step(self, batch: Sequence[Tensor]) -> Tensor:
        return functional.cross_entropy(self.network(batch[0]), batch[1])

    def configure_optimizers(self) -> torch.optim.Optimizer:
        return torch.optim.Adam(
            self.parameters(), self.learning_rate, weight_decay=self.weight_decay, fused=True
        )
