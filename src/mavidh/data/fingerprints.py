"""Tell whether two files hold the same picture, though re-encoded, resized, trimmed or contrast-processed.

A coarse fingerprint of each picture's edges finds look-alikes by matrix products. Look-alikes are then
aligned, and their fine detail compared: it agrees only within one exposure, even for one patient's films.
"""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import cv2
import numpy as np

from mavidh.imaging.reader import Film

#: Fine detail that correlates this well is one picture. docs/data.md has the measured margins.
SAME_PICTURE = 0.62

#: The size to read a film at, so that its central square still fills a thumbnail.
FILM_SIZE = 192

_THUMBNAIL = 128
_MARGIN = 8  # frames and captions lie here
_LOOK_ALIKE = 0.5
_TILE = 16
_CANDIDATES = 3  # look-alikes of one film that may fail before the search for it ends
_BLOCK = 256  # films in one matrix product
_ALIGNMENT_STOP = (cv2.TERM_CRITERIA_COUNT | cv2.TERM_CRITERIA_EPS, 12, 2e-3)


@dataclass(frozen=True, eq=False)
class Fingerprint:
    """Two views of a picture: all of it, and its central square, which is what many copies keep."""

    thumbnails: np.ndarray
    edges: np.ndarray


def take_fingerprint(film: Film) -> Fingerprint:
    side = film.pixels.shape[0]
    top, left = (side * (1 - min(film.shape) / length) / 2 for length in film.shape)
    square = film.pixels[round(top) : side - round(top), round(left) : side - round(left)]
    views = [film.pixels, square if square.size else film.pixels]
    thumbnails = np.stack([cv2.equalizeHist(_resize(view, _THUMBNAIL)) for view in views])
    edges = [_unit(_resize(_inner(_coarse(thumbnail)), 32)) for thumbnail in thumbnails]
    return Fingerprint(thumbnails, np.stack(edges))


def match_pictures(
    films: Sequence[Fingerprint], others: Sequence[Fingerprint] | None = None
) -> Iterator[tuple[int, int, float]]:
    """(position in `films`, position in `others`, similarity) of each pair that is one picture.

    Without `others`, the pairs inside `films`, each once and with the later film first.
    """
    within = others is None
    others = films if others is None else others
    if not films or not others:
        return
    other_edges = np.concatenate([other.edges for other in others])
    for start in range(0, len(films), _BLOCK):
        block = np.concatenate([film.edges for film in films[start : start + _BLOCK]])
        products = (block @ other_edges.T).reshape(-1, 2, len(others), 2)
        for position, by_view in enumerate(products, start):
            likeness = by_view.max(axis=(0, 2))[: position if within else None]
            alike = np.flatnonzero(likeness >= _LOOK_ALIKE)
            misses = 0
            for other in alike[np.argsort(-likeness[alike], kind="stable")]:
                view, other_view = divmod(int(by_view[:, other].argmax()), 2)
                score = similarity(films[position].thumbnails[view], others[other].thumbnails[other_view])
                if score >= SAME_PICTURE:
                    yield position, int(other), score
                elif (misses := misses + 1) == _CANDIDATES:
                    break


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
    margin = _MARGIN * len(pixels) // _THUMBNAIL
    return pixels[margin:-margin, margin:-margin]


def _resize(pixels: np.ndarray, side: int) -> np.ndarray:
    return cv2.resize(pixels, (side, side), interpolation=cv2.INTER_AREA)


def _unit(pixels: np.ndarray) -> np.ndarray:
    centred = pixels.ravel() - pixels.mean()
    return centred / max(float(np.linalg.norm(centred)), 1e-6)
