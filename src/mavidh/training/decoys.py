"""What the screen learns from: films as they may vary, and decoys that are no frontal chest.

Decoys are drawn, or cut from the films, so the screen needs no further data. All pictures are square
float32 arrays from 0 to 1, and every decoy goes through `vary` too, so that no artefact gives one away.
"""

from collections.abc import Callable

import cv2
import numpy as np
from numpy.random import Generator

from mavidh.inference.screen import POSES

Picture = np.ndarray


def vary(rng: Generator, picture: Picture) -> Picture:
    """The same subject under another framing, exposure, processing and state of health."""
    side = len(picture)
    if rng.random() < 0.5:
        picture = picture[:, ::-1]
    if rng.random() < 0.4:  # whitened lungs must never look like a reason to refuse
        clouds = np.clip(rng.uniform(0.2, 0.7) + 0.3 * _clouds(rng, side, rng.integers(2, 6)), 0, 0.85)
        picture = picture + np.maximum(rng.uniform(0.6, 1) - picture, 0) * clouds
    if rng.random() < 0.15:  # nor one side that has turned white
        half = np.clip((np.linspace(0, 1, side, dtype=np.float32) - 0.45) * 10, 0, 1)[:: rng.choice([1, -1])]
        picture = picture + np.maximum(np.percentile(picture, 75) - picture, 0) * half * rng.uniform(0.6, 0.9)
    if rng.random() < 0.4:  # bedside systems flatten the large contrasts and sharpen the small
        picture = picture - rng.uniform(0.2, 0.85) * (_blur(picture, rng.uniform(0.03, 0.2)) - 0.5)
    picture = _reframe(rng, picture)
    if rng.random() < 0.4:
        for _ in range(rng.integers(1, 9)):
            _annotate(rng, picture)
    if rng.random() < 0.2:
        picture = _blur(picture, rng.uniform(0.003, 0.012))
    picture = cv2.normalize(picture, None, -rng.exponential(0.04), 1 + rng.exponential(0.04), cv2.NORM_MINMAX)
    picture = picture.clip(0, 1) ** float(np.exp(rng.uniform(-0.6, 0.6)))
    if rng.random() < 0.1:  # a white label, as on a journal's figure, leaves the film itself few grey levels
        picture *= rng.uniform(0.35, 0.8)
        top, left = rng.choice([0, side - side // 8], 2)
        picture[top : top + side // 8, left : left + side // 8] = 1
    return picture + rng.exponential(0.008) * rng.standard_normal((side, side), np.float32)


def draw_decoy(rng: Generator, film: Picture) -> Picture:
    return DECOYS[rng.integers(len(DECOYS))](rng, film).astype(np.float32)


def misposed(rng: Generator, film: Picture) -> Picture:
    pose = POSES[rng.integers(1, len(POSES))]
    return np.rot90(1 - film if pose.negative else film, pose.turns)


def one_lung(rng: Generator, film: Picture) -> Picture:
    """The spine at one edge and a single lung field, much as in a side view."""
    film = film[:, ::-1] if rng.random() < 0.5 else film
    film = film + rng.uniform(0, 0.5) * (film[:, ::-1] - film)
    return _cut(
        film, rng.uniform(-0.12, 0.08), rng.uniform(-0.1, 0.1), rng.uniform(0.48, 0.6), rng.uniform(0.8, 1.1)
    )


def part(rng: Generator, film: Picture) -> Picture:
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
    figure = np.block([[vary(rng, film) for _ in range(columns)] for _ in range(rows)])
    return cv2.resize(figure, film.shape, interpolation=cv2.INTER_AREA)


def pattern(rng: Generator, film: Picture) -> Picture:
    """One shape over and over, as in tiles, windows or a contact sheet."""
    canvas = _Canvas(rng, film, 0)
    canvas.x, canvas.y = (axis * rng.uniform(1.5, 8) % 1 for axis in (canvas.x, canvas.y))
    canvas.paint(canvas.oval(0.5, 0.5, *rng.uniform(0.15, 0.7, 2), soft=rng.exponential(0.3)), 1)
    return canvas.pixels + rng.exponential(0.1) * _clouds(rng, len(film), rng.integers(2, 50))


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
    lungs = air + rng.uniform(0, 0.3) * np.maximum(_clouds(rng, len(film), rng.integers(8, 60)), 0)
    for side in (-1, 1)[: rng.choice([0, 2, 2, 2])]:
        shape = rng.uniform(0.28, 0.42) * width, rng.uniform(0.65, 0.88) * height
        canvas.paint(canvas.oval(0.5 + side * 0.45 * width, 0.5, *shape), lungs)
        if along:
            canvas.paint(canvas.oval(0.5 + side * 0.2, 0.62 + height, 0.25, 0.3), tissue)
    canvas.paint(canvas.oval(*rng.normal(0.5, 0.06, 2), *rng.uniform(0.05, 0.2, 2)), tissue)
    canvas.paint(canvas.oval(0.5, 0.5 + 0.55 * height, 0.06, 0.07), 1)
    return canvas.pixels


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
    return canvas.pixels * (1 + 2 * _detail(rng, part(rng, film)))


def scene(rng: Generator, film: Picture) -> Picture:
    """Shapes that hide each other, as in a photograph; often symmetric, as a face, skull or pelvis is."""
    canvas = _Canvas(rng, film, rng.random())
    for size in np.sort(rng.uniform(0.03, 0.5, rng.integers(2, 10)))[::-1]:
        shape = canvas.oval(*rng.random(2), *size * rng.uniform(0.3, 1.5, 2), soft=rng.exponential(0.2))
        canvas.paint(
            shape, rng.random() + rng.exponential(0.06) * _clouds(rng, len(film), rng.integers(2, 50))
        )
    pixels = canvas.pixels + _detail(rng, part(rng, film))
    return np.maximum(pixels, pixels[:, ::-1]) if rng.random() < 0.5 else pixels


def noise(rng: Generator, film: Picture) -> Picture:
    """From smooth to fine, and at times around the bright column that a spine would make."""
    slope = rng.uniform(-0.3, 1.5)
    pixels = np.sum([_clouds(rng, len(film), cells) / cells**slope for cells in (3, 6, 12, 24, 48)], axis=0)
    pixels = cv2.normalize(pixels, None, 0, 1, cv2.NORM_MINMAX)
    return pixels + rng.choice([0, 0.7]) * _Canvas(rng, film, 0).oval(
        0.5, 0.6, rng.uniform(0.05, 0.3), 1, soft=1
    )


def page(rng: Generator, film: Picture) -> Picture:
    """Lettering and lines, as in a report, a chart or a screenshot."""
    side, pitch = len(film), rng.integers(4, 20)
    ink = np.zeros((side, side), np.uint8)
    for line in range(0, side, pitch):
        _write(rng, ink, (0, line), height=pitch * 0.7, letters=int(rng.integers(60)))
    pixels = np.where(rng.random() < 0.7, 255 - ink, ink) / np.float32(255)
    for _ in range(rng.integers(8)):
        _annotate(rng, pixels)
    return pixels


DECOYS: tuple[Callable[[Generator, Picture], Picture], ...] = (
    *(one_lung, side_view, scan_slice, part, scene) * 2,
    *(panels, pattern, limbs, noise, page),
)


class _Canvas:
    """Coordinates run from 0 to 1, and are a little bent so that no oval is a perfect one."""

    def __init__(self, rng: Generator, like: Picture, level: float):
        self.pixels = np.full_like(like, level)
        axis, bend = np.linspace(0, 1, len(like), dtype=np.float32), rng.uniform(0, 0.04)
        self.x, self.y = (each + bend * _clouds(rng, len(like), 4) for each in (axis, axis[:, None]))

    def oval(self, x: float, y: float, width: float, height: float, *, soft: float = 0.05) -> Picture:
        radius = np.sqrt(
            ((self.x - float(x)) / float(width)) ** 2 + ((self.y - float(y)) / float(height)) ** 2
        )
        return np.clip(0.5 + (1 - radius) / (soft + 0.01), 0, 1)

    def paint(self, shape: Picture, level: float | Picture) -> None:
        self.pixels += shape * (level - self.pixels)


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


def _annotate(rng: Generator, picture: Picture) -> None:
    """A cable or a label."""
    side = len(picture)
    ink = np.zeros((side, side), np.uint8)
    start, radii = rng.integers(0, side, (2, 2)).tolist()
    if rng.random() < 0.7:
        cv2.ellipse(ink, start, radii, rng.uniform(0, 360), 0, rng.uniform(90, 360), 255, 1, cv2.LINE_AA)
    else:
        _write(rng, ink, start, height=side * rng.uniform(0.03, 0.07), letters=int(rng.integers(1, 9)))
    picture += ink * np.float32(rng.uniform(0.3, 1) / 255) * (float(rng.random() < 0.75) - picture)


def _write(rng: Generator, ink: np.ndarray, start: tuple[int, int], *, height: float, letters: int) -> None:
    text = "".join(map(chr, rng.integers(48, 123, letters)))
    cv2.putText(ink, text, start, cv2.FONT_HERSHEY_SIMPLEX, height / 22, 255)


def _cut(picture: Picture, left: float, top: float, right: float, bottom: float) -> Picture:
    side = len(picture)
    window = np.array([[right - left, 0, left * side], [0, bottom - top, top * side]])
    return cv2.warpAffine(picture, window, (side, side), flags=cv2.INTER_LINEAR | cv2.WARP_INVERSE_MAP)


def _detail(rng: Generator, picture: Picture) -> Picture:
    return rng.uniform(0, 1.5) * (picture - _blur(picture, 0.03))


def _clouds(rng: Generator, side: int, cells: int | np.integer) -> Picture:
    coarse = rng.standard_normal((cells, cells), np.float32)
    return cv2.resize(coarse, (side, side), interpolation=cv2.INTER_CUBIC)


def _blur(picture: Picture, reach: float) -> Picture:
    return cv2.GaussianBlur(picture, (0, 0), reach * len(picture))
