"""Recognise the pictures that a model learnt from, without keeping them.

A signature is the start of the file's digest and a locality-sensitive hash (SimHash) of the picture's fine
detail. Each bit is the sign of a sum over pixels from all over the film, and there are far too few to draw it
from. Bundles store signatures, so a change to how they are taken would make every model forget its films.
"""

import hashlib
from base64 import b85decode, b85encode
from collections.abc import Sequence
from functools import cache

import cv2
import numpy as np

from mavidh.imaging.film import Film

#: The most bits in which two hashes of one picture differ. docs/data.md has the measured margins.
MAX_DIFFERING_BITS = 90

_BITS = 384
_VIEWS = 3
_DIGEST = 12  # hexadecimal digits
_CANVAS, _THUMBNAIL = 512, 128
_MARGIN = 8  # frames and captions lie here
_DETAIL = (0.6, 1.2)  # the Gaussians whose difference is hashed, in pixels of a thumbnail
_BLOCK = 256  # signatures in one matrix product, which bounds its memory


def take_signature(digest: str, film: Film) -> str:
    """193 characters. `digest` is the sha256 of the file."""
    bits, signs = _projection()
    sums = [np.bincount(bits, signs * _detail(view).ravel(), _BITS) for view in _views(film)]
    return f"{digest[:_DIGEST]}:{b85encode(np.packbits(np.array(sums) > 0).tobytes()).decode()}"


def find_learnt(signatures: Sequence[str], learnt: Sequence[str]) -> np.ndarray:
    """A bool for each of `signatures`: whether its picture is among `learnt`.

    Either side may hold bare sha256 digests, which match only the very same file. Empty text matches nothing.
    """
    return distances(signatures, learnt) <= MAX_DIFFERING_BITS


def distances(signatures: Sequence[str], learnt: Sequence[str]) -> np.ndarray:
    """For each signature, the bits in which it differs from the nearest of `learnt`; 0 for the same file."""
    ours, theirs = _hashes(signatures), _hashes(learnt).reshape(-1, _BITS)
    nearest = np.empty(len(ours))
    for start in range(0, len(ours), _BLOCK):
        agreement = ours[start : start + _BLOCK].reshape(-1, _BITS) @ theirs.T
        best = agreement.max(axis=1, initial=0).reshape(-1, _VIEWS).max(axis=1)
        nearest[start : start + _BLOCK] = (_BITS - best) / 2
    files = {entry[:_DIGEST] for entry in learnt if entry}
    return np.where([entry[:_DIGEST] in files for entry in signatures], 0, nearest)


def _views(film: Film) -> list[np.ndarray]:
    """The radiograph, the whole picture and that one's central square. What the reader trimmed off is NaN.

    The first survives a new frame. But the reader may trim a dark edge from one copy and not from another,
    and only the other two survive that.
    """
    pixels = cv2.equalizeHist(film.pixels).astype(np.float32)
    top, bottom, left, right = np.rint(_CANVAS * np.divide(film.region, np.repeat(film.shape, 2))).astype(int)
    canvas = np.full((_CANVAS, _CANVAS), np.nan, np.float32)
    if bottom > top and right > left:
        canvas[top:bottom, left:right] = cv2.resize(film.turn.undo(pixels), (right - left, bottom - top))
    down, across = (
        min(round(_CANVAS * (1 - min(film.shape) / side) / 2), _CANVAS // 2 - 1) for side in film.shape
    )
    square = canvas[down : _CANVAS - down, across : _CANVAS - across]
    return [pixels, film.turn.apply(canvas), film.turn.apply(square)]


def _detail(view: np.ndarray) -> np.ndarray:
    """Divided by its local strength, so that neither contrast nor a few strong outlines decide the hash."""
    thumbnail = cv2.resize(view, (_THUMBNAIL, _THUMBNAIL), interpolation=cv2.INTER_AREA)
    fine, coarse = (cv2.GaussianBlur(thumbnail, (0, 0), sigma) for sigma in _DETAIL)
    detail = np.nan_to_num(fine - coarse)
    strength = np.sqrt(cv2.GaussianBlur(detail * detail, (0, 0), 2 * _DETAIL[1]))
    return (detail / (strength + 0.3))[_MARGIN:-_MARGIN, _MARGIN:-_MARGIN]


@cache
def _projection() -> tuple[np.ndarray, np.ndarray]:
    """Each pixel's bit, and its sign there. They come from SHAKE, since NumPy's generators may change."""
    pixels = (_THUMBNAIL - 2 * _MARGIN) ** 2
    codes = np.frombuffer(hashlib.shake_128(b"mavidh signature").digest(2 * pixels), "<u2")
    return (codes >> 1) % _BITS, np.where(codes & 1, 1.0, -1.0)


def _hashes(entries: Sequence[str]) -> np.ndarray:
    """(entries, views, bits) of 1 or -1. A bare digest has zeros, which agree with nothing."""
    hashes = np.zeros((len(entries), _VIEWS, _BITS), np.float32)
    for position, entry in enumerate(entries):
        if encoded := entry.partition(":")[2]:
            bits = np.unpackbits(np.frombuffer(b85decode(encoded), np.uint8))
            hashes[position] = 2.0 * bits.reshape(_VIEWS, _BITS) - 1
    # A view with next to no detail has mostly empty sums, and must not match every other such view.
    hashes[hashes.mean(axis=2) < -0.25] = 0
    return hashes
