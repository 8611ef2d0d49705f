"""From unlabelled films to a trained screen."""

from collections.abc import Sequence

import numpy as np
import torch

from mavidh.data.phantoms import draw_phantom
from mavidh.imaging.alterations import ALTERATIONS
from mavidh.imaging.preprocess import resize
from mavidh.imaging.reader import Source, read_film
from mavidh.training.screen.datamodule import DRAWN_AT, ScreenDataModule
from mavidh.training.screen.module import ScreenModule
from mavidh.training.screen.network import ScreenNetwork
from mavidh.training.trainer import train


def small_film(source: Source) -> np.ndarray:
    """The film at the size that the screen learns from."""
    return resize(read_film(source, size=2 * DRAWN_AT).pixels, DRAWN_AT)


def fit_screen(
    films: Sequence[np.ndarray],
    *,
    refuse_phantoms: bool,
    size: int,
    channels: Sequence[int],
    steps: int,
    seed: int,
    accelerator: str,
) -> ScreenNetwork:
    """A network for pictures of `size` pixels. `films` are upright chests, as `small_film` gives them.

    It trains in 32 bits, because the screen's limits are log-odds that were chosen at that precision.
    """
    torch.manual_seed(seed)
    network = ScreenNetwork(channels)
    phantoms = [_phantom(number) for number in range(steps // 4 if refuse_phantoms else 0)]
    train(
        ScreenModule(network),
        ScreenDataModule(films, phantoms, size=size, steps=steps, seed=seed),
        title="Training the screen",
        seed=seed,
        options={"accelerator": accelerator, "precision": "32-true"},
    )
    network.eval().remember(torch.from_numpy(np.stack([_copies(film, size) for film in films])) / 255)
    return network


def _copies(film: np.ndarray, size: int) -> np.ndarray:
    """The forms of a film that must not seem strange. Mirroring has a verdict of its own."""
    forms = [film, *(np.asarray(ALTERATIONS[name](film)) for name in ("turned", "clahe"))]
    return np.array([resize(form, size)[:, ::step] for form in forms for step in (1, -1)])


def _phantom(number: int) -> np.ndarray:
    drawn = draw_phantom(number, severity=number % 11 / 10, projection="AP" if number % 2 else "PA")
    return small_film(drawn.pixels)
