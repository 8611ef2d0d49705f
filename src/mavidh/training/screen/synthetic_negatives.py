"""Synthetic negatives: pictures that are no upright frontal chest.

They are drawn, or cut from the films, so the screen needs no further data. Each function takes a square
float32 film from 0 to 1, and gives a picture of the same shape and about that range.
"""

from collections.abc import Callable

import cv2
import numpy as np
from numpy.random import Generator

from mavidh.data.phantoms import draw_phantom
from mavidh.inference.screen import POSES
from mavidh.training.screen.augmentation import augment
from mavidh.training.screen.drawing import Picture, annotate, blur, smooth_noise, write_text


def draw_negative(rng: Generator, film: Picture) -> Picture:
    """A negative of a random kind."""
    return _KINDS[rng.integers(len(_KINDS))](rng, film).astype(np.float32)


def wrong_pose(rng: Generator, film: Picture) -> Picture:
    """The film turned, with its grey levels inverted, or both."""
    pose = POSES[rng.integers(1, len(POSES))]
    return np.rot90(1 - film if pose.negative else film, pose.turns)


def one_lung(rng: Generator, film: Picture) -> Picture:
    """The spine at one edge and a single lung field, much as in a side view."""
    film = film[:, ::-1] if rng.random() < 0.5 else film
    film = film + rng.uniform(0, 0.5) * (film[:, ::-1] - film)
    return _cut(
        film, rng.uniform(-0.12, 0.08), rng.uniform(-0.1, 0.1), rng.uniform(0.48, 0.6), rng.uniform(0.8, 1.1)
    )


def body_part(rng: Generator, film: Picture) -> Picture:
    """Bone and soft tissue without whole lungs: a shoulder, a neck, a spine, an abdomen."""
    width, height = rng.uniform(0.15, 0.45, 2)
    if rng.random() < 0.5:
        left, top = rng.uniform(0, 0.55, 2)
        return _cut(film, left, top, left + width, top + height)
    top = rng.choice([0, 1 - 0.7 * height])
    return _cut(film, 0.4 - width, top, 0.6 + width, top + 0.7 * height)


def panels(rng: Generator, film: Picture) -> Picture:
    """A figure that holds several films."""
    rows, columns = [(1, 2), (2, 1), (2, 2), (1, 3), (2, 3)][rng.integers(5)]
    figure = np.block([[augment(rng, film) for _ in range(columns)] for _ in range(rows)])
    return cv2.resize(figure, film.shape, interpolation=cv2.INTER_AREA)


def pattern(rng: Generator, film: Picture) -> Picture:
    """One shape over and over, as in tiles, windows or a contact sheet."""
    canvas = _Canvas(rng, film, 0)
    canvas.x, canvas.y = (axis * rng.uniform(1.5, 8) % 1 for axis in (canvas.x, canvas.y))
    canvas.paint(canvas.oval(0.5, 0.5, *rng.uniform(0.15, 0.7, 2), soft=rng.exponential(0.3)), 1)
    return canvas.pixels + rng.exponential(0.1) * smooth_noise(rng, len(film), rng.integers(2, 50))


def side_view(rng: Generator, film: Picture) -> Picture:
    """One lung field, with the heart in front and the spine behind."""
    canvas = _Canvas(rng, film, rng.uniform(0, 0.1))
    depth, dome = rng.uniform(0.27, 0.42), rng.uniform(0.6, 0.85)
    body = canvas.oval(0.5, 0.6, depth + rng.uniform(0.05, 0.18), rng.uniform(0.65, 1.1), soft=0.2)
    lung = canvas.oval(0.5, 0.62, depth, rng.uniform(0.45, 0.6), soft=rng.uniform(0.05, 0.3))
    lung *= 1 - canvas.oval(rng.uniform(0.25, 0.45), dome + 0.4, 0.55, 0.4)
    lung *= 1 - rng.uniform(0.3, 0.9) * canvas.oval(0.55 - depth / 2, dome - 0.08, depth / 1.8, 0.2, soft=0.3)
    lung *= 1 - rng.uniform(0, 0.7) * canvas.oval(0.52, 0.45, rng.uniform(0.03, 0.1), 0.2, soft=0.8)
    lung *= 1 - rng.uniform(0, 0.9) * canvas.oval(0.55, 0.05, 0.4, 0.3, soft=0.8)
    spine = canvas.oval(0.5 + depth * rng.uniform(0.4, 0.8), 0.5, 0.07, 0.8, soft=0.3)
    canvas.paint(body, rng.uniform(0.6, 0.9))
    canvas.paint(lung, rng.uniform(0.1, 0.5))
    canvas.paint(spine * rng.uniform(0, 0.4) * (1 + 0.4 * np.sin(canvas.y * rng.uniform(60, 110))), 1)
    return canvas.pixels + body * _detail(rng, one_lung(rng, film))


def scan_slice(rng: Generator, film: Picture) -> Picture:
    """A CT slice, across the body or along it: flat tissues, sharp edges, and perhaps two dark lungs."""
    canvas = _Canvas(rng, film, rng.uniform(0, 0.2))
    width, height = rng.uniform(0.38, 0.65), rng.uniform(0.28, 0.55)
    along = rng.random() < 0.35
    tissue, air = rng.uniform(0.45, 1), rng.uniform(0, 0.3)
    canvas.paint(canvas.oval(0.5, 0.5, width, 2 if along else height), tissue)
    lungs = air + rng.uniform(0, 0.3) * np.maximum(smooth_noise(rng, len(film), rng.integers(8, 60)), 0)
    for side in (-1, 1)[: rng.choice([0, 2, 2, 2])]:
        shape = rng.uniform(0.28, 0.42) * width, rng.uniform(0.65, 0.88) * height
        canvas.paint(canvas.oval(0.5 + side * 0.45 * width, 0.5, *shape), lungs)
        if along:
            canvas.paint(canvas.oval(0.5 + side * 0.2, 0.62 + height, 0.25, 0.3), tissue)
    canvas.paint(canvas.oval(*rng.normal(0.5, 0.06, 2), *rng.uniform(0.05, 0.2, 2)), tissue)
    canvas.paint(canvas.oval(0.5, 0.5 + 0.55 * height, 0.06, 0.07), 1)
    return canvas.pixels


def coronal_slice(rng: Generator, film: Picture) -> Picture:
    """A CT slice along the body has a film's outline, but flat tissue and no rib across its lungs."""
    side, canvas = len(film), _Canvas(rng, film, rng.uniform(0.55, 0.95))
    lungs = blur(draw_phantom(int(rng.integers(1000)), size=side).mask.astype(np.float32), 0.01)
    around = blur(lungs, 0.035)
    canvas.pixels += rng.uniform(0, 0.05) * np.sign(smooth_noise(rng, side, rng.integers(4, 14)))
    vessels = np.maximum(smooth_noise(rng, side, rng.integers(25, 70)) - rng.uniform(0, 1), 0)
    patches = np.maximum(smooth_noise(rng, side, rng.integers(5, 20)), 0)
    canvas.paint(
        lungs, rng.uniform(0, 0.25) + vessels * rng.uniform(0.1, 0.4) + patches * rng.uniform(0, 0.4)
    )
    ribs = (abs(around - 0.15) < 0.08) & (abs(canvas.x - 0.5) > 0.2) & (canvas.y < 0.8)
    canvas.paint(ribs * np.sin(canvas.y * rng.uniform(50, 80)).clip(0), 1)
    canvas.paint(canvas.oval(0.5, 0.5, 0.06, 1) * np.sin(canvas.y * 45) ** 2 * rng.uniform(0, 0.8), 1)
    canvas.paint(1 - canvas.oval(0.5, 0.7, rng.uniform(0.48, 0.9), rng.uniform(0.7, 1.2)), 0)
    return _cut(canvas.pixels.clip(0, 1), *rng.uniform(0, 0.08, 2), *rng.uniform([0.92, 0.75], 1))


def limbs(rng: Generator, film: Picture) -> Picture:
    """Long bones in their flesh, side by side like knees or fingers."""
    canvas = _Canvas(rng, film, rng.uniform(0, 0.15))
    count = rng.choice([1, 1, 1, 2, 3, 5])
    for centre in (np.arange(count) + 0.5) / count:
        width = rng.uniform(0.15, 0.45) / count
        canvas.paint(canvas.oval(centre, 0.6, width, rng.uniform(0.5, 2), soft=0.5), rng.uniform(0.3, 0.7))
        for _ in range(rng.integers(1, 5)):
            shape = width * rng.uniform(0.15, 0.6), rng.uniform(0.1, 0.8)
            canvas.paint(0.6 * canvas.oval(rng.normal(centre, width / 4), rng.random(), *shape, soft=0.2), 1)
    return canvas.pixels * (1 + 2 * _detail(rng, body_part(rng, film)))


def scene(rng: Generator, film: Picture) -> Picture:
    """Shapes that hide each other, as in a photograph; often symmetric, as a face, skull or pelvis is."""
    canvas = _Canvas(rng, film, rng.random())
    for size in np.sort(rng.uniform(0.03, 0.5, rng.integers(2, 10)))[::-1]:
        shape = canvas.oval(*rng.random(2), *size * rng.uniform(0.3, 1.5, 2), soft=rng.exponential(0.2))
        canvas.paint(
            shape, rng.random() + rng.exponential(0.06) * smooth_noise(rng, len(film), rng.integers(2, 50))
        )
    pixels = canvas.pixels + _detail(rng, body_part(rng, film))
    return np.maximum(pixels, pixels[:, ::-1]) if rng.random() < 0.5 else pixels


def noise(rng: Generator, film: Picture) -> Picture:
    """From smooth to fine, and at times around the bright column that a spine would make."""
    slope = rng.uniform(-0.3, 1.5)
    pixels = np.sum(
        [smooth_noise(rng, len(film), cells) / cells**slope for cells in (3, 6, 12, 24, 48)], axis=0
    )
    pixels = cv2.normalize(pixels, None, 0, 1, cv2.NORM_MINMAX)
    return pixels + rng.choice([0, 0.7]) * _Canvas(rng, film, 0).oval(
        0.5, 0.6, rng.uniform(0.05, 0.3), 1, soft=1
    )


def page(rng: Generator, film: Picture) -> Picture:
    """Lettering and lines, as in a report, a chart or a screenshot."""
    side, pitch = len(film), rng.integers(4, 20)
    ink = np.zeros((side, side), np.uint8)
    for line in range(0, side, pitch):
        write_text(rng, ink, (0, line), height=pitch * 0.7, letters=int(rng.integers(60)))
    pixels = np.where(rng.random() < 0.7, 255 - ink, ink) / np.float32(255)
    for _ in range(rng.integers(8)):
        annotate(rng, pixels)
    return pixels


_KINDS: tuple[Callable[[Generator, Picture], Picture], ...] = (
    *(one_lung, side_view, scan_slice, coronal_slice, body_part, scene) * 2,
    *(panels, pattern, limbs, noise, page),
)


class _Canvas:
    """Coordinates run from 0 to 1, and are a little bent so that no oval is a perfect one."""

    def __init__(self, rng: Generator, like: Picture, level: float):
        self.pixels = np.full_like(like, level)
        axis, bend = np.linspace(0, 1, len(like), dtype=np.float32), rng.uniform(0, 0.04)
        self.x, self.y = (along + bend * smooth_noise(rng, len(like), 4) for along in (axis, axis[:, None]))

    def oval(self, x: float, y: float, width: float, height: float, *, soft: float = 0.05) -> Picture:
        radius = np.sqrt(
            ((self.x - float(x)) / float(width)) ** 2 + ((self.y - float(y)) / float(height)) ** 2
        )
        return np.clip(0.5 + (1 - radius) / (soft + 0.01), 0, 1)

    def paint(self, shape: Picture, level: float | Picture) -> None:
        self.pixels += shape * (level - self.pixels)


def _cut(picture: Picture, left: float, top: float, right: float, bottom: float) -> Picture:
    side = len(picture)
    window = np.array([[right - left, 0, left * side], [0, bottom - top, top * side]])
    return cv2.warpAffine(picture, window, (side, side), flags=cv2.INTER_LINEAR | cv2.WARP_INVERSE_MAP)


def _detail(rng: Generator, picture: Picture) -> Picture:
    return rng.uniform(0, 1.5) * (picture - blur(picture, 0.03))
