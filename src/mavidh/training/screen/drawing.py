"""Noise, blur, cables and lettering, for square float32 pictures from 0 to 1."""

import cv2
import numpy as np
from numpy.random import Generator

Picture = np.ndarray


def annotate(rng: Generator, picture: Picture) -> None:
    """Draw a cable or a label on `picture`, in place."""
    side = len(picture)
    ink = np.zeros((side, side), np.uint8)
    (x, y), radii = rng.integers(0, side, (2, 2)).tolist()
    if rng.random() < 0.7:
        cv2.ellipse(ink, (x, y), radii, rng.uniform(0, 360), 0, rng.uniform(90, 360), 255, 1, cv2.LINE_AA)
    else:
        write_text(rng, ink, (x, y), height=side * rng.uniform(0.03, 0.07), letters=int(rng.integers(1, 9)))
    picture += ink * np.float32(rng.uniform(0.3, 1) / 255) * (float(rng.random() < 0.75) - picture)


def write_text(
    rng: Generator, ink: np.ndarray, start: tuple[int, int], *, height: float, letters: int
) -> None:
    """Write random letters of `height` pixels on the 8-bit `ink`, in place."""
    text = "".join(map(chr, rng.integers(48, 123, letters)))
    cv2.putText(ink, text, start, cv2.FONT_HERSHEY_SIMPLEX, height / 22, 255)


def smooth_noise(rng: Generator, side: int, cells: int | np.integer) -> Picture:
    """Gaussian noise on a grid of `cells` by `cells`, enlarged to (side, side)."""
    coarse = rng.standard_normal((cells, cells), np.float32)
    return cv2.resize(coarse, (side, side), interpolation=cv2.INTER_CUBIC)


def blur(picture: Picture, sigma: float) -> Picture:
    """`sigma` is a share of the side."""
    return cv2.GaussianBlur(picture, (0, 0), sigma * len(picture))
