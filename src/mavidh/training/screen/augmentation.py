"""Random changes that leave a picture's subject as it is."""

import cv2
import numpy as np
from numpy.random import Generator

from mavidh.training.screen.drawing import Picture, annotate, blur, smooth_noise


def augment(rng: Generator, picture: Picture) -> Picture:
    """Change the framing, exposure, processing and lung opacity of a square picture from 0 to 1."""
    side = len(picture)
    if rng.random() < 0.4:  # the screen must accept opaque lungs
        clouds = np.clip(rng.uniform(0.2, 0.7) + 0.3 * smooth_noise(rng, side, rng.integers(2, 6)), 0, 0.85)
        picture = picture + np.maximum(rng.uniform(0.6, 1) - picture, 0) * clouds
    if rng.random() < 0.15:  # and a film with one side wholly white
        half = np.clip((np.linspace(0, 1, side, dtype=np.float32) - 0.45) * 10, 0, 1)[:: rng.choice([1, -1])]
        picture = picture + np.maximum(np.percentile(picture, 75) - picture, 0) * half * rng.uniform(0.6, 0.9)
    if rng.random() < 0.4:  # bedside systems flatten the large contrasts and sharpen the small
        picture = picture - rng.uniform(0.2, 0.85) * (blur(picture, rng.uniform(0.03, 0.2)) - 0.5)
    picture = _reframe(rng, picture)
    if rng.random() < 0.4:
        for _ in range(rng.integers(1, 9)):
            annotate(rng, picture)
    if rng.random() < 0.2:
        picture = blur(picture, rng.uniform(0.003, 0.012))
    picture = cv2.normalize(picture, None, -rng.exponential(0.04), 1 + rng.exponential(0.04), cv2.NORM_MINMAX)
    picture = picture.clip(0, 1) ** float(np.exp(rng.uniform(-0.6, 0.6)))
    if rng.random() < 0.1:  # a white label, as on a journal's figure, leaves the film itself few grey levels
        picture = picture * rng.uniform(0.35, 0.8)
        top, left = rng.choice([0, side - side // 8], 2)
        picture[top : top + side // 8, left : left + side // 8] = 1
    return picture + rng.exponential(0.008) * rng.standard_normal((side, side), np.float32)


def _reframe(rng: Generator, picture: Picture) -> Picture:
    side = len(picture)
    zoom = rng.uniform(0.55, 0.85) if rng.random() < 0.25 else rng.uniform(0.85, 1.2)
    move: np.ndarray = cv2.getRotationMatrix2D(
        (side / 2, side / 2), np.clip(rng.laplace(0, 5), -25, 25), zoom
    )
    stretch = rng.uniform(0.87, 1.15)
    move[0] = move[0] * stretch + (0, 0, side / 2 * (1 - stretch))
    move[:, 2] += rng.uniform(-1, 1, 2) * side * (0.06 + max(1 - zoom, 0) * 0.35)
    border = rng.choice([cv2.BORDER_CONSTANT, cv2.BORDER_REPLICATE])
    level = rng.choice([0, 0, 1, rng.random()])
    return cv2.warpAffine(picture, move, (side, side), borderMode=int(border), borderValue=float(level))
