"""Training a segmenter on a mask set, and measuring the exported graph."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
import torch
from pytorch_lightning import Callback, LightningModule, Trainer
from pytorch_lightning.callbacks import EarlyStopping, ModelCheckpoint
from pytorch_lightning.loggers import Logger
from torch.utils.data import DataLoader, TensorDataset

from mavidh.data.mask_sets import read_mask
from mavidh.imaging.masks import Mask, dice, iou
from mavidh.imaging.preprocess import resize, segmenter_input
from mavidh.imaging.reader import read_film
from mavidh.inference.graph import Graph
from mavidh.inference.lungs import lung_probability
from mavidh.inference.threads import map_ahead
from mavidh.progress import progress
from mavidh.training.export import export_network
from mavidh.training.segmenter import Segmenter

MEASURED_AT = 512  # as in the paper, whatever size the network takes
MONITOR = "segmenter/validation_dice"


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
    logger: Logger,
    trainer_options: Mapping[str, Any],
) -> None:
    """Learn from the `split` 'train', and export the best epoch on 'validation' to `graph`.

    Training goes on from the last checkpoint in `checkpoints`, if there is one.
    """
    train, validation = (_tensors(films[films["split"] == part], size) for part in ("train", "validation"))
    best = ModelCheckpoint(checkpoints, "best", monitor=MONITOR, mode="max", enable_version_counter=False)
    last = ModelCheckpoint(checkpoints, "last", enable_version_counter=False)
    trainer = Trainer(
        max_epochs=epochs,
        callbacks=[EarlyStopping(MONITOR, patience=patience, mode="max"), best, last, _Epochs(seed)],
        logger=logger,
        enable_progress_bar=False,
        enable_model_summary=False,
        num_sanity_val_steps=0,
        **{**trainer_options, "precision": trainer_options["precision"] or _fastest_precision()},
    )
    resume = checkpoints / "last.ckpt"
    trainer.fit(
        segmenter,
        DataLoader(train, batch_size, shuffle=True, drop_last=len(train) > batch_size),
        DataLoader(validation, batch_size),
        ckpt_path=resume if resume.exists() else None,
    )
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
    return read_film(film.file, size=MEASURED_AT).pixels, read_mask(film.masks, size=MEASURED_AT)


def _tensors(films: pd.DataFrame, size: int) -> TensorDataset:
    """Each file is decoded once. At 8 bits, ten thousand films of 256 px take 1.3 GB."""
    layers = np.empty((2, len(films), 1, size, size), np.uint8)
    for row, (pixels, mask) in enumerate(map_ahead(_read, films.itertuples())):
        layers[:, row, 0] = segmenter_input(pixels, size), resize(mask * np.uint8(255), size)
    return TensorDataset(*torch.from_numpy(layers))


def _fastest_precision() -> str:
    if torch.cuda.is_available():
        return "bf16-mixed" if torch.cuda.is_bf16_supported(including_emulation=False) else "16-mixed"
    return "bf16-mixed" if torch.cpu.get_capabilities().get("avx512_bf16") else "32-true"


class _Epochs(Callback):
    """Shows progress, and seeds each epoch apart, so that a resumed run draws what a whole one would."""

    def __init__(self, seed: int):
        self._seed = seed

    def on_train_start(self, trainer: Trainer, module: LightningModule) -> None:
        self._bar = progress(None, "Training the segmenter", total=trainer.max_epochs)
        self._bar.update(trainer.current_epoch)

    def on_train_epoch_start(self, trainer: Trainer, module: LightningModule) -> None:
        torch.manual_seed(hash((self._seed, trainer.current_epoch, trainer.global_rank)))

    def on_train_epoch_end(self, trainer: Trainer, module: LightningModule) -> None:
        self._bar.set_postfix(dice=f"{trainer.callback_metrics[MONITOR]:.4f}", refresh=False)
        self._bar.update()

    def on_train_end(self, trainer: Trainer, module: LightningModule) -> None:
        self._bar.close()
