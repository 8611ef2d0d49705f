"""The optimiser and learning-rate schedule that the convolutional networks share."""

import torch
from pytorch_lightning import Trainer
from pytorch_lightning.utilities.types import OptimizerLRScheduler
from torch import nn


def one_cycle_adamw(
    network: nn.Module, trainer: Trainer, *, learning_rate: float, weight_decay: float, warmup: float
) -> OptimizerLRScheduler:
    """For `configure_optimizers`. The rate peaks at `learning_rate` after the share `warmup` of all steps."""
    optimizer = torch.optim.AdamW(network.parameters(), weight_decay=weight_decay, fused=True)
    schedule = torch.optim.lr_scheduler.OneCycleLR(
        optimizer, learning_rate, total_steps=int(trainer.estimated_stepping_batches), pct_start=warmup
    )
    return {"optimizer": optimizer, "lr_scheduler": {"scheduler": schedule, "interval": "step"}}
