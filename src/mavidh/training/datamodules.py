"""The two ways in which networks get their batches: in epochs over a data set, or drawn step by step."""

from abc import ABC, abstractmethod
from collections.abc import Iterator
from typing import Any

import torch
from pytorch_lightning import LightningDataModule
from torch.utils.data import DataLoader, Dataset, DistributedSampler


class EpochDataModule(LightningDataModule):
    """Shuffled batches of `train`, and `validation` in its order. It supports DDP and resuming.

    The shuffle depends on `seed` and the epoch, not on `workers` or interruptions.
    """

    def __init__(self, train: Dataset, validation: Dataset, *, batch_size: int, seed: int, workers: int = 0):
        super().__init__()
        self._train, self._validation = train, validation
        self._batch_size, self._seed, self._workers = batch_size, seed, workers
        self._first_epoch = 0

    def state_dict(self) -> dict[str, Any]:
        assert self.trainer
        return {"next_epoch": self.trainer.current_epoch + 1}

    def load_state_dict(self, state_dict: dict[str, Any]) -> None:
        self._first_epoch = state_dict["next_epoch"]

    def sampler(self, processes: int, rank: int, seed: int) -> Any:
        """This process's rows of `train` in each epoch. It has a length and `set_epoch`."""
        return DistributedSampler[int](self._train, processes, rank, seed=seed)

    def train_dataloader(self) -> DataLoader:
        assert self.trainer
        # The sampler adds the epoch to its seed, so neighbouring seeds would share their shuffles.
        sampler = self.sampler(self.trainer.world_size, self.trainer.global_rank, self._seed * 100_000)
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


class StepDataModule(LightningDataModule, ABC):
    """One epoch of `steps` batches from `draw_batch`, with no validation, for short work in one process."""

    def __init__(self, steps: int):
        super().__init__()
        self.steps = steps

    @abstractmethod
    def draw_batch(self) -> Any:
        """The next step's tensors, on the CPU."""

    def train_dataloader(self) -> "_DrawnBatches":
        return _DrawnBatches(self)


class _DrawnBatches:
    """A generator with a length, which the schedule and the progress bar need."""

    def __init__(self, data: StepDataModule):
        self._data = data

    def __len__(self) -> int:
        return self._data.steps

    def __iter__(self) -> Iterator[Any]:
        return (self._data.draw_batch() for _ in range(len(self)))
