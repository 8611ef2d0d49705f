"""Epochs of a fixed length, in which each kind of example has its share."""

from collections.abc import Iterator

import numpy as np
import torch
from torch.utils.data import Sampler, TensorDataset

from mavidh.training.datamodules import EpochDataModule
from mavidh.training.severity.fine_tuning.examples import Examples
from mavidh.training.severity.model import Targets


class SeverityDataModule(EpochDataModule):
    """Batches of layers (batch, 3, n, n) in 8 bits, whether each has a map, and ratings as shares.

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
        super().__init__(*datasets, batch_size=batch_size, seed=seed, workers=workers)
        self._weights, self._films_per_epoch = train.films["weight"].to_numpy(float), films_per_epoch

    def sampler(self, processes: int, rank: int, seed: int) -> "SystematicSampler":
        return SystematicSampler(self._weights, self._films_per_epoch, processes, rank, seed)


class SystematicSampler(Sampler[int]):
    """Draws by weight, without the needless repeats and omissions of independent draws."""

    def __init__(self, weights: np.ndarray, count: int, processes: int, rank: int, seed: int):
        self._weights, self._processes, self._rank, self._seed = weights, processes, rank, seed
        self._count, self._epoch = max(count // processes, 1) * processes, 0

    def set_epoch(self, epoch: int) -> None:
        self._epoch = epoch

    def __len__(self) -> int:
        return self._count // self._processes

    def __iter__(self) -> Iterator[int]:
        rng = np.random.default_rng([self._seed, self._epoch])
        order = rng.permutation(len(self._weights))
        ends = self._weights[order].cumsum()
        drawn = order[ends.searchsorted((np.arange(self._count) + rng.random()) * ends[-1] / self._count)]
        return iter(rng.permutation(drawn)[self._rank :: self._processes].tolist())


def _tensors(examples: Examples, targets: Targets) -> TensorDataset:
    has_map = examples.films["has_map"].to_numpy(bool, copy=True)
    return TensorDataset(*map(torch.from_numpy, (examples.layers, has_map, examples.shares(targets))))
