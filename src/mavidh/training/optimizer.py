"""The optimiser and learning-rate schedule that the networks share."""

import torch
from pytorch_lightning import Trainer
from pytorch_lightning.utilities.types import OptimizerLRScheduler
from torch import nn


def one_cycle_adamw(
    network: nn.Module,
    trainer: Trainer,
    *,
    learning_rate: float,
    weight_decay: float,
    warmup: float,
    slower: tuple[nn.Module, float] | None = None,
) -> OptimizerLRScheduler:
    """For `configure_optimizers`. The rate peaks at `learning_rate` after the share `warmup` of all steps.

    `slower` is a pretrained part of the network, and its own peak rate.
    """
    pretrained = list(slower[0].parameters()) if slower else []
    rest = [weight for weight in network.parameters() if all(weight is not other for other in pretrained)]
    groups, rates = ([rest, pretrained], [learning_rate, slower[1]]) if slower else ([rest], [learning_rate])
    fused = not trainer.gradient_clip_val  # Lightning cannot clip a fused optimiser in mixed precision
    optimizer = torch.optim.AdamW(
        [{"params": group} for group in groups], weight_decay=weight_decay, fused=fused
    )
    steps = int(trainer.estimated_stepping_batches)
    # OneCycleLR divides by zero if the warm-up is exactly one step long.
    schedule = torch.optim.lr_scheduler.OneCycleLR(
        optimizer, rates, total_steps=steps, pct_start=0.0 if warmup * steps == 1 else warmup
    )
    return {"optimizer": optimizer, "lr_scheduler": {"scheduler": schedule, "interval": "step"}}
