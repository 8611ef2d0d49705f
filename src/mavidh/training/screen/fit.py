"""From unlabelled films to a trained screen."""

from collections.abc import Sequence

import numpy as np
import torch

from mavidh.training.screen.datamodule import ScreenDataModule
from mavidh.training.screen.module import ScreenModule
from mavidh.training.screen.network import ScreenNetwork
from mavidh.training.trainer import train


def fit_screen(
    films: Sequence[np.ndarray],
    *,
    size: int,
    channels: Sequence[int],
    steps: int,
    seed: int,
    accelerator: str,
) -> ScreenNetwork:
    """A network for pictures of `size` pixels. `films` are upright chests, as `ScreenDataModule` takes them.

    It trains in 32 bits, because the screen's limits are log-odds that were chosen at that precision.
    """
    torch.manual_seed(seed)
    network = ScreenNetwork(channels)
    train(
        ScreenModule(network),
        ScreenDataModule(films, size=size, steps=steps, seed=seed),
        title="Training the screen",
        seed=seed,
        options={"accelerator": accelerator, "precision": "32-true"},
    )
    return network.eval()
