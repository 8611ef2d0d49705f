"""From a mask set to a segmenter's graph."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any

import pandas as pd

from mavidh.training.export.network import export_network
from mavidh.training.segmenter.datamodule import SegmenterDataModule
from mavidh.training.segmenter.module import MONITOR, SegmenterModule
from mavidh.training.trainer import Checkpoints, Watcher, train


def fit_segmenter(
    segmenter: SegmenterModule,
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
    films_per_epoch: int | None = None,
    loader_workers: int = 0,
) -> None:
    """Learn from the `split` 'train', and export the best epoch on 'validation' to `graph`.

    Training goes on from the last checkpoint in `checkpoints`, if there is one. An epoch draws
    `films_per_epoch` films, or takes each once.
    """
    train(
        segmenter,
        SegmenterDataModule(
            films,
            size=size,
            batch_size=batch_size,
            seed=seed,
            workers=loader_workers,
            per_epoch=films_per_epoch,
        ),
        title="Training the segmenter",
        seed=seed,
        options=trainer_options,
        epochs=epochs,
        checkpoints=Checkpoints(checkpoints, MONITOR, "max", patience),
        watcher=watcher,
    )
    export_network(segmenter.network, graph, inputs=["film"], size=size)
