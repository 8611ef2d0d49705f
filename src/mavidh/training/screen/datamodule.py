"""The screen's batches: upright chests, chests in a wrong pose, and synthetic negatives."""

from collections.abc import Sequence

import numpy as np
import torch
from torch import Tensor

from mavidh.imaging.preprocess import resize
from mavidh.progress import progress
from mavidh.training.datamodules import StepDataModule
from mavidh.training.screen.augmentation import augment
from mavidh.training.screen.drawing import Picture
from mavidh.training.screen.synthetic_negatives import draw_negative, wrong_pose

DRAWN_AT = 96  # pixels; pictures are drawn at this size and then shrunk to the network's
_PER_KIND = 16  # pictures in a batch, of each of the three kinds
_PHANTOMS = 2  # in a batch
_REUSES = 3  # of each picture on average, because drawing one costs more than a training step on it


class ScreenDataModule(StepDataModule):
    """Batches of pictures (batch, 1, size, size) from 0 to 1, and their labels (batch, 3), NaN where moot.

    The labels say whether a picture is an upright chest, and if so whether it is mirrored, and a phantom.
    `films` and `phantoms` are upright chests, (`DRAWN_AT`, `DRAWN_AT`) in 8 bits.
    """

    def __init__(
        self, films: Sequence[np.ndarray], phantoms: Sequence[np.ndarray], *, size: int, steps: int, seed: int
    ):
        super().__init__(steps)
        self._rng = rng = np.random.default_rng(seed)
        self._chests: list[Picture] = []
        self._negatives: list[Picture] = []
        for index in progress(range(steps * _PER_KIND // _REUSES), "Drawing synthetic negatives"):
            film = films[index % len(films)] / np.float32(255)
            self._chests.append(resize(augment(rng, film), size))
            # Negatives are augmented too, or the augmentation's artefacts would tell the classes apart.
            self._negatives.append(resize(augment(rng, draw_negative(rng, film)), size))
        self._phantoms = [resize(augment(rng, phantom / np.float32(255)), size) for phantom in phantoms]

    def draw_batch(self) -> tuple[Tensor, Tensor]:
        rng, chests, negatives = self._rng, self._chests, self._negatives
        upright, turned, synthetic = rng.integers(len(chests), size=(3, _PER_KIND))
        drawn = rng.choice(len(self._phantoms), _PHANTOMS if self._phantoms else 0)
        pictures = [chests[row] for row in upright] + [self._phantoms[row] for row in drawn]
        whole = len(pictures)
        pictures += [wrong_pose(rng, chests[row]) for row in turned]
        # The screen tries every pose of what it is given, so it must refuse a negative in all of them.
        pictures += [
            wrong_pose(rng, negatives[row]) if rng.random() < 0.5 else negatives[row] for row in synthetic
        ]
        rows, mirrored = np.arange(len(pictures)), rng.random(len(pictures)) < 0.5
        pictures = [
            picture[:, :: -1 if flip else 1] for picture, flip in zip(pictures, mirrored, strict=True)
        ]
        labels = np.column_stack([rows < whole, mirrored, rows >= _PER_KIND]).astype(np.float32)
        labels[whole:, 1:] = np.nan
        return torch.from_numpy(np.stack(pictures))[:, None], torch.from_numpy(labels)
