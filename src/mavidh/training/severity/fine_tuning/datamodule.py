"""Epochs of a fixed length, in which each kind of example has its share."""

import torch
from torch.utils.data import TensorDataset

from mavidh.training.datamodules import EpochDataModule
from mavidh.training.severity.fine_tuning.examples import Examples
from mavidh.training.severity.model import Targets


class SeverityDataModule(EpochDataModule):
    """Batches of layers as in `Examples`, whether each has a map, and ratings as shares.

    An epoch draws `films_per_epoch` films by their `weight`, so its cost does not grow with the data.
    """

    def __init__(
        self,
        train: Examples,
        validation: Examples,
        targets: Targets,
        *,
        films_per_epoch: int,
        batch_size: int,
        seed: int,
        workers: int = 0,
    ):
        datasets = _tensors(train, targets), _tensors(validation, targets)
        weights = train.films["weight"].to_numpy(float)
        super().__init__(
            *datasets,
            batch_size=batch_size,
            seed=seed,
            workers=workers,
            per_epoch=films_per_epoch,
            weights=weights,
        )


def _tensors(examples: Examples, targets: Targets) -> TensorDataset:
    has_map = examples.films["has_map"].to_numpy(bool, copy=True)
    return TensorDataset(*map(torch.from_numpy, (examples.layers, has_map, examples.shares(targets))))
