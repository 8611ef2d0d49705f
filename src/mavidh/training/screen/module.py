"""How the screen learns: its loss and schedule."""

from collections.abc import Sequence

from pytorch_lightning import LightningModule
from pytorch_lightning.utilities.types import OptimizerLRScheduler
from torch import Tensor
from torch.nn import functional

from mavidh.training.optimizer import one_cycle_adamw
from mavidh.training.precision import fastest_layout
from mavidh.training.screen.network import ScreenNetwork


class ScreenModule(LightningModule):
    """Trains `network` with cross-entropy, on the whole picture and on each of its regions.

    A batch is pictures (batch, 1, size, size) from 0 to 1, and labels as `ScreenDataModule` gives them.
    """

    def __init__(self, network: ScreenNetwork):
        super().__init__()
        self.network = network

    def setup(self, stage: str) -> None:
        self.network.to(memory_format=fastest_layout(self.trainer.strategy.root_device))

    def training_step(self, batch: Sequence[Tensor]) -> Tensor:
        pictures, labels = batch
        logits = self.network.region_logits(pictures)
        # The loss by region keeps one chest-like patch in a photograph from deciding.
        chest = logits[:, 0]
        by_region = functional.binary_cross_entropy_with_logits(chest, labels[:, :1].expand_as(chest))
        whole = functional.binary_cross_entropy_with_logits(
            logits.mean(2), labels.nan_to_num(), ~labels.isnan(), reduction="sum"
        )
        return by_region + whole / len(labels)

    def configure_optimizers(self) -> OptimizerLRScheduler:
        return one_cycle_adamw(self.network, self.trainer, learning_rate=1e-2, weight_decay=0.05, warmup=0.15)
