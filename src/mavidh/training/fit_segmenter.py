"""Training a segmenter on a mask set, and measuring the exported graph."""

import signal
from collections.abc import Callable, Mapping
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
import torch
from pytorch_lightning import Callback, LightningDataModule, LightningModule, Trainer
from pytorch_lightning.callbacks import EarlyStopping, ModelCheckpoint
from pytorch_lightning.plugins import TorchCheckpointIO
from pytorch_lightning.plugins.environments import LightningEnvironment
from torch.utils.data import DataLoader, DistributedSampler, TensorDataset

from mavidh.data.film_content import film_bytes
from mavidh.data.mask_files import lay_on_film, read_parts
from mavidh.imaging.masks import Mask, dice, iou
from mavidh.imaging.preprocess import resize, segmenter_input
from mavidh.imaging.reader import read_film
from mavidh.inference.graph import Graph
from mavidh.inference.lungs import lung_probability
from mavidh.inference.threads import map_ahead
from mavidh.progress import progress
from mavidh.training.export import export_network
from mavidh.training.precision import fastest_precision
from mavidh.training.segmenter import Segmenter

MEASURED_AT = 512  # as in the paper, whatever size the network takes
MONITOR = "segmenter/validation_dice"

# Told each epoch, from 1, and its metrics; answers whether to stop. With several processes it is pickled.
Watcher = Callable[[int, dict[str, float]], bool]


def fit_segmenter(
    segmenter: Segmenter,
    films: pd.DataFrame,
    graph: Path,
    *,
    size: int,
    batch_size: int,
    epochs: int,
    patience: int,
    seed: int,
    checkpoints: Path,
    watcher: Watcher,
    trainer_options: Mapping[str, Any],
    loader_workers: int = 0,
) -> None:
    """Learn from the `split` 'train', and export the best epoch on 'validation' to `graph`.

    Training goes on from the last checkpoint in `checkpoints`, if there is one.
    """
    train, validation = (_tensors(films[films["split"] == part], size) for part in ("train", "validation"))
    best = ModelCheckpoint(checkpoints, "best", monitor=MONITOR, mode="max", enable_version_counter=False)
    last = ModelCheckpoint(checkpoints, "last", enable_version_counter=False)
    precision = trainer_options.get("precision") or fastest_precision(
        trainer_options.get("accelerator", "auto")
    )
    trainer = Trainer(
        max_epochs=epochs,
        callbacks=[EarlyStopping(MONITOR, patience=patience, mode="max"), best, last, _Epochs(seed, watcher)],
        # Inside a Slurm job Lightning would take its ranks from Slurm, and requeue the job by itself.
        plugins=[_WholeCheckpoints(), LightningEnvironment()],
        logger=False,
        use_distributed_sampler=False,
        enable_progress_bar=False,
        enable_model_summary=False,
        num_sanity_val_steps=0,
        **{**trainer_options, "precision": precision},
    )
    resume = checkpoints / "last.ckpt"
    batches = _Batches(train, validation, batch_size, seed, loader_workers)
    try:
        trainer.fit(segmenter, batches, ckpt_path=resume if resume.exists() else None)
    except BaseException:
        if trainer.strategy.launcher:  # the spawned processes would train on
            trainer.strategy.launcher.kill(signal.SIGKILL)
        raise
    segmenter.load_state_dict(torch.load(checkpoints / "best.ckpt", map_location="cpu")["state_dict"])
    export_network(segmenter.network, graph, inputs=["film"], size=size)


def segment(graph: Graph, film: Any) -> tuple[np.ndarray, Mask, Mask]:
    """The pixels of a mask set's row, its true mask, and the graph's."""
    pixels, truth = _read(film)
    return pixels, truth, lung_probability(graph, pixels) > 0.5


def measure_overlap(graph: Graph, films: pd.DataFrame) -> pd.DataFrame:
    """`films`, with the `dice` and `iou` of each."""
    masks = map_ahead(lambda film: segment(graph, film)[1:], films.itertuples())
    scores = np.array([(dice(*pair), iou(*pair)) for pair in masks])
    return films.assign(dice=scores[:, 0], iou=scores[:, 1])


def _read(film: Any) -> tuple[np.ndarray, Mask]:
    found = read_film(film_bytes(film), size=MEASURED_AT)
    return found.pixels, lay_on_film(read_parts(film.masks, film.file), found)


def _tensors(films: pd.DataFrame, size: int) -> TensorDataset:
    """Each file is decoded once. At 8 bits, ten thousand films of 256 px take 1.3 GB."""
    layers = np.empty((2, len(films), 1, size, size), np.uint8)
    for row, (pixels, mask) in enumerate(map_ahead(_read, films.itertuples())):
        layers[:, row, 0] = segmenter_input(pixels, size).round(), resize(mask * np.uint8(255), size)
    return TensorDataset(*torch.from_numpy(layers))


class _Batches(LightningDataModule):
    """The order of the films depends on the seed and the epoch, not on workers or interruptions."""

    def __init__(self, train: TensorDataset, validation: TensorDataset, size: int, seed: int, workers: int):
        super().__init__()
        self._train, self._validation = train, validation
        self._size, self._seed, self._workers = size, seed, workers
        self._first_epoch = 0

    def state_dict(self) -> dict[str, Any]:
        assert self.trainer
        return {"next_epoch": self.trainer.current_epoch + 1}

    def load_state_dict(self, state_dict: dict[str, Any]) -> None:
        self._first_epoch = state_dict["next_epoch"]

    def train_dataloader(self) -> DataLoader:
        assert self.trainer
        order = DistributedSampler[int](
            self._train, self.trainer.world_size, self.trainer.global_rank, seed=self._seed * 100_000
        )
        # Workers fetch a resumed run's first batches before Lightning has restored the epoch.
        order.set_epoch(self._first_epoch)
        return DataLoader(
            self._train,
            self._size,
            sampler=order,
            drop_last=len(order) > self._size,
            num_workers=self._workers,
            generator=torch.Generator(),  # or it would draw from the one that augments
        )

    def val_dataloader(self) -> DataLoader:
        """Every process validates on every film: sharing them out would pad the shares with repeats."""
        return DataLoader(self._validation, self._size)


class _WholeCheckpoints(TorchCheckpointIO):
    """Lightning's own writer copies from the temporary folder, which a kill can cut short."""

    def save_checkpoint(self, checkpoint: dict[str, Any], path: Any, storage_options: Any = None) -> None:
        partial = Path(f"{path}.partial")
        partial.parent.mkdir(exist_ok=True)
        torch.save(checkpoint, partial)
        partial.replace(path)


class _Epochs(Callback):
    """Reports each epoch, and seeds each apart, so that a resumed run draws what a whole one would."""

    def __init__(self, seed: int, watcher: Watcher):
        self._seed, self._watcher = seed, watcher

    def on_train_start(self, trainer: Trainer, module: LightningModule) -> None:
        self._bar = progress(None, "Training the segmenter", total=trainer.max_epochs)
        self._bar.disable = not trainer.is_global_zero
        self._bar.update(trainer.current_epoch)

    def on_train_epoch_start(self, trainer: Trainer, module: LightningModule) -> None:
        torch.manual_seed(hash((self._seed, trainer.current_epoch, trainer.global_rank)))

    def on_train_epoch_end(self, trainer: Trainer, module: LightningModule) -> None:
        metrics = {name: float(value) for name, value in trainer.callback_metrics.items()}
        stop = trainer.is_global_zero and self._watcher(trainer.current_epoch + 1, metrics)
        trainer.should_stop |= trainer.strategy.broadcast(stop)
        self._bar.set_postfix(dice=f"{metrics[MONITOR]:.4f}", refresh=False)
        self._bar.update()

    def on_train_end(self, trainer: Trainer, module: LightningModule) -> None:
        self._bar.close()
