"""Tell whether two files hold the same picture, though re-encoded, resized, trimmed or contrast-processed.

It may also be inverted, mirrored or turned by quarters. A coarse fingerprint of each picture's edges finds
look-alikes by matrix products. Those are then aligned, and their fine detail compared: it agrees only within
one exposure, even for one patient's films.
"""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from math import isqrt

import cv2
import numpy as np

from mavidh.data.checks.edge_index import EdgeIndex
from mavidh.imaging.film import Film, Turn
from mavidh.inference.threads import map_ahead

#: Fine detail that correlates this well is one picture. docs/data.md has the measured margins.
MIN_CORRELATION = 0.7

#: The size to read a film at, so that its central square still fills a thumbnail.
FILM_SIZE = 192

_THUMBNAIL = 128
_MARGIN = 8  # frames and captions lie here
_LOOK_ALIKE = 0.6
_TILE = 16
_CANDIDATES = 3  # look-alikes of one film that may fail before the search for it ends
_BLOCK = 16  # originals in one matrix product, which bounds its memory
_EDGES = 32
_STRIDE, _MOST_STEPS = 0.04, 8  # between windows, as a share of the picture
_TURNS = [Turn(mirrored, quarters) for mirrored in (False, True) for quarters in range(4)][1:]
_ALIGNMENT_STOP = (cv2.TERM_CRITERIA_COUNT | cv2.TERM_CRITERIA_EPS, 12, 2e-3)


#: Left, top, width and height, as shares of the picture.
Window = tuple[float, float, float, float]


@dataclass(frozen=True, eq=False)
class Fingerprint:
    """`edges` has a row for the whole picture and one for its central square."""

    pixels: np.ndarray
    shape: tuple[int, int]
    edges: np.ndarray


def take_fingerprint(film: Film) -> Fingerprint:
    pixels = cv2.equalizeHist(film.pixels)
    return Fingerprint(pixels, film.proportions, _edges(pixels, _windows(film.proportions)[:2]))


def match_pictures(
    films: Sequence[Fingerprint], others: Sequence[Fingerprint] | None = None
) -> list[tuple[int, int, float]]:
    """(position in `films`, position in `others`, similarity) of each pair that is one picture.

    Without `others`, the pairs inside `films`, each once and with the later film first.
    """
    if others is None:
        found = [(max(one, two), min(one, two), score) for one, two, score in _find_copies(films, films)]
    else:  # either side may hold the trimmed copy
        found = [*_find_copies(films, others)]
        found += [(film, other, score) for other, film, score in _find_copies(others, films)]
    best = {(film, other): score for film, other, score in sorted(found)}
    return [(film, other, score) for (film, other), score in best.items()]


def _find_copies(
    originals: Sequence[Fingerprint], copies: Sequence[Fingerprint]
) -> Iterator[tuple[int, int, float]]:
    """Each copy that shows all of an original, in any pose, or one of its `_windows`."""
    if not copies:
        return
    copy_edges = np.stack([copy.edges for copy in copies])
    index = EdgeIndex(copy_edges)

    def search(start: int) -> Iterator[tuple[int, int, float]]:
        edges = [_edges_of_views(original) for original in originals[start : start + _BLOCK]]
        for position, (views, near) in enumerate(zip(edges, index.near(edges), strict=True), start):
            if originals is copies:
                near = near[near != position]
            products = np.tensordot(copy_edges[near], views, (2, 1))
            for copy, score in _confirm(originals[position], copies, near, products):
                yield position, copy, score

    for found in map_ahead(lambda start: list(search(start)), range(0, len(originals), _BLOCK)):
        yield from found


def _confirm(
    original: Fingerprint, copies: Sequence[Fingerprint], near: np.ndarray, products: np.ndarray
) -> Iterator[tuple[int, float]]:
    """Those of the positions `near` that hold it. `products` are (near, a copy's views, the original's)."""
    strengths = np.abs(products)  # a negative's edges are opposite
    likeness = strengths.max(axis=(1, 2))
    alike, misses = np.flatnonzero(likeness >= _LOOK_ALIKE), 0
    for row in alike[np.argsort(-likeness[alike], kind="stable")]:
        copy_view, view = divmod(int(strengths[row].argmax()), products.shape[2])
        thumbnail = _view(original, view)
        if products[row, copy_view, view] < 0:
            thumbnail = ~thumbnail
        score = similarity(thumbnail, _view(copies[near[row]], copy_view))
        if score >= MIN_CORRELATION:
            yield int(near[row]), score
        elif (misses := misses + 1) == _CANDIDATES:
            return


def _edges_of_views(film: Fingerprint) -> np.ndarray:
    """A row for each of its `_windows`, and then for the whole picture under each of `_TURNS`."""
    rows = _edges(film.pixels, _windows(film.shape))
    whole = rows[0].reshape(isqrt(rows.shape[1]), -1)
    return np.vstack([rows, *(turn.apply(whole).ravel() for turn in _TURNS)])


def _view(film: Fingerprint, row: int) -> np.ndarray:
    """The thumbnail that belongs to a row of `_edges_of_views`."""
    windows = _windows(film.shape)
    if row < len(windows):
        return _cut(film.pixels, windows[row], _THUMBNAIL)
    return _TURNS[row - len(windows)].apply(_resize(film.pixels, _THUMBNAIL))


def _windows(shape: tuple[int, int]) -> list[Window]:
    """The whole picture and its central square, then the other parts that a trimmed copy may keep."""
    height, width = (min(shape) / length for length in shape)
    windows = [(0.0, 0.0, 1.0, 1.0), ((1 - width) / 2, (1 - height) / 2, width, height)]
    for across, down in ((width, height), (0.94 * width, 0.94 * height), (0.9, 0.9)):
        windows += [(left, top, across, down) for left in _offsets(across) for top in _offsets(down)]
    return windows


def _offsets(share: float) -> list[float]:
    steps = min(round((1 - share) / _STRIDE), _MOST_STEPS)
    return [(1 - share) * step / steps for step in range(steps + 1)] if steps else [(1 - share) / 2]


def _edges(pixels: np.ndarray, windows: list[Window]) -> np.ndarray:
    # Filtered once, at the thumbnail's size, so that a window can be cut to within half a coarse pixel.
    band = _band(_resize(pixels, _THUMBNAIL), 2.0, 4.5, 6.0)
    inner = _MARGIN * _EDGES // _THUMBNAIL
    cuts = [_cut(band, window, _EDGES, cv2.INTER_LINEAR)[inner:-inner, inner:-inner] for window in windows]
    rows = np.stack(cuts).reshape(len(windows), -1)
    rows -= rows.mean(axis=1, keepdims=True)
    return rows / np.maximum(np.linalg.norm(rows, axis=1, keepdims=True), 1e-6)


def _cut(pixels: np.ndarray, window: Window, side: int, interpolation: int = cv2.INTER_AREA) -> np.ndarray:
    left, top, width, height = (share * len(pixels) for share in window)
    rows, columns = (
        slice(min(round(first), len(pixels) - 1), max(round(first + length), round(first) + 1))
        for first, length in ((top, height), (left, width))
    )
    return cv2.resize(pixels[rows, columns], (side, side), interpolation=interpolation)


def similarity(thumbnail: np.ndarray, other: np.ndarray) -> float:
    """The correlation of two thumbnails' fine detail, as they lie or once aligned."""
    detail, other_detail = _fine(thumbnail), _fine(other)
    score = _agreement(detail, other_detail)
    if score >= 0.95:
        return score
    try:
        _, warp = cv2.findTransformECC(
            _coarse(thumbnail),
            _coarse(other),
            np.eye(2, 3, dtype=np.float32),
            cv2.MOTION_AFFINE,
            _ALIGNMENT_STOP,
        )
    except cv2.error:  # the alignment diverged, as it does for unrelated pictures
        return score
    warp[:, 2] = (
        2 * warp[:, 2] + 0.5 - 0.5 * warp[:, :2].sum(axis=1)
    )  # from the coarse grid to the thumbnail's
    aligned = cv2.warpAffine(other_detail, warp, other.shape, flags=cv2.INTER_CUBIC | cv2.WARP_INVERSE_MAP)
    return max(score, _agreement(detail, aligned))


def _agreement(detail: np.ndarray, other: np.ndarray) -> float:
    """The median correlation over tiles: a caption cannot lower it, nor a few shared outlines raise it."""
    across = (_THUMBNAIL - 2 * _MARGIN) // _TILE
    first, second = (_inner(pixels).reshape(across, _TILE, across, _TILE) for pixels in (detail, other))
    strengths = np.sqrt((first * first).sum(axis=(1, 3)) * (second * second).sum(axis=(1, 3)))
    products = (first * second).sum(axis=(1, 3))
    # Padding and collimation are flat, and say nothing either way.
    textured = strengths > 1
    return float(np.median(products[textured] / strengths[textured])) if textured.any() else 0.0


def _coarse(thumbnail: np.ndarray) -> np.ndarray:
    return _band(_resize(thumbnail, _THUMBNAIL // 2), 0.75, 2.0, 3.0)


def _fine(thumbnail: np.ndarray) -> np.ndarray:
    return _band(thumbnail, 0.4, 0.8, 2.0)


def _band(pixels: np.ndarray, finest: float, coarsest: float, reach: float) -> np.ndarray:
    """Detail between two scales, divided by its local strength so that no tone curve or CLAHE changes it."""
    grey = pixels.astype(np.float32)
    detail = cv2.GaussianBlur(grey, (0, 0), finest) - cv2.GaussianBlur(grey, (0, 0), coarsest)
    return detail / (np.sqrt(cv2.GaussianBlur(detail * detail, (0, 0), reach)) + 0.3)


def _inner(pixels: np.ndarray) -> np.ndarray:
    return pixels[_MARGIN:-_MARGIN, _MARGIN:-_MARGIN]


def _resize(pixels: np.ndarray, side: int) -> np.ndarray:
    return cv2.resize(pixels, (side, side), interpolation=cv2.INTER_AREA)
