"""The two ways in which networks get their batches: in epochs over a data set, or drawn step by step."""

from abc import ABC, abstractmethod
from collections.abc import Iterator
from typing import Any

import numpy as np
import torch
from pytorch_lightning import LightningDataModule
from torch.utils.data import DataLoader, Dataset, DistributedSampler, Sampler, TensorDataset


class EpochDataModule(LightningDataModule):
    """Shuffled batches of `train`, and `validation` in its order. It supports DDP and resuming.

    The shuffle depends on `seed` and the epoch, not on `workers` or interruptions. With `per_epoch`, an
    epoch draws that many rows by their `weights`, so that its cost does not depend on the amount of data.
    """

    def __init__(
        self,
        train: TensorDataset,
        validation: Dataset,
        *,
        batch_size: int,
        seed: int,
        workers: int = 0,
        per_epoch: int | None = None,
        weights: np.ndarray | None = None,
    ):
        super().__init__()
        self._train, self._validation = train, validation
        self._batch_size, self._seed, self._workers = batch_size, seed, workers
        self._per_epoch, self._weights = per_epoch, np.ones(len(train)) if weights is None else weights
        self._first_epoch = 0

    def state_dict(self) -> dict[str, Any]:
        assert self.trainer
        return {"next_epoch": self.trainer.current_epoch + 1}

    def load_state_dict(self, state_dict: dict[str, Any]) -> None:
        self._first_epoch = state_dict["next_epoch"]

    def train_dataloader(self) -> DataLoader:
        assert self.trainer
        # The sampler adds the epoch to its seed, so neighbouring seeds would share their shuffles.
        place, seed = (self.trainer.world_size, self.trainer.global_rank), self._seed * 100_000
        sampler = (
            _SystematicSampler(self._weights, self._per_epoch, *place, seed)
            if self._per_epoch
            else DistributedSampler[int](self._train, *place, seed=seed)
        )
        # Workers fetch a resumed run's first batches before Lightning has restored the epoch.
        sampler.set_epoch(self._first_epoch)
        return DataLoader(
            self._train,
            self._batch_size,
            sampler=sampler,
            drop_last=len(sampler) > self._batch_size,
            num_workers=self._workers,
            generator=torch.Generator(),  # the global generator is kept for augmentation
        )

    def val_dataloader(self) -> DataLoader:
        """Every process validates on every film, because a distributed sampler pads with repeats."""
        return DataLoader(self._validation, self._batch_size)


class _SystematicSampler(Sampler[int]):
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


class StepDataModule(LightningDataModule, ABC):
    """One epoch of `steps` batches from `draw_batch`, with no validation, for short work in one process."""

    def __init__(self, steps: int):
        super().__init__()
        self.steps = steps

    @abstractmethod
    def draw_batch(self) -> Any:
        """The next step's tensors, on the CPU."""

    def train_dataloader(self) -> _DrawnBatches:
        return _DrawnBatches(self)


class _DrawnBatches:
    """A generator with a length, which the schedule and the progress bar need."""

    def __init__(self, data: StepDataModule):
        self._data = data

    def __len__(self) -> int:
        return self._data.steps

    def __iter__(self) -> Iterator[Any]:
        return (self._data.draw_batch() for _ in range(len(self)))
