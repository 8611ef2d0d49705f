"""A mask set's films and masks, decoded once and kept in memory."""

import numpy as np
import pandas as pd
import torch
from torch.utils.data import TensorDataset

from mavidh.imaging.preprocess import resize, segmenter_input
from mavidh.inference.threads import map_ahead
from mavidh.training.datamodules import EpochDataModule
from mavidh.training.segmenter.overlap import read_with_mask


class SegmenterDataModule(EpochDataModule):
    """Batches of films and masks, both (batch, 1, size, size) in 8 bits.

    `films` is a mask set's table, whose `split` is 'train' or 'validation' for the rows that are used.
    Ten thousand films of 256 px take 1.3 GB.
    """

    def __init__(
        self,
        films: pd.DataFrame,
        *,
        size: int,
        batch_size: int,
        seed: int,
        workers: int = 0,
        per_epoch: int | None = None,
    ):
        # Decoding here, and not in `setup`, lets the processes of DDP share one copy.
        train, validation = (
            _decode(films[films["split"] == split], size) for split in ("train", "validation")
        )
        super().__init__(
            train, validation, batch_size=batch_size, seed=seed, workers=workers, per_epoch=per_epoch
        )


def _decode(films: pd.DataFrame, size: int) -> TensorDataset:
    layers = np.empty((2, len(films), 1, size, size), np.uint8)
    for row, (pixels, mask) in enumerate(map_ahead(read_with_mask, films.itertuples())):
        layers[:, row, 0] = segmenter_input(pixels, size).round(), resize(mask * np.uint8(255), size)
    return TensorDataset(*torch.from_numpy(layers))
