"""Recognise the pictures that a model learnt from, without keeping them.

A signature is the start of the file's digest and a locality-sensitive hash (SimHash) of the picture's detail.
Each bit is the sign of a sum over pixels from all over the film, so the bits are far too few to draw it from.
Bundles store signatures: a change to how they are taken would make every model forget its films.
"""

import hashlib
from base64 import urlsafe_b64decode, urlsafe_b64encode
from collections.abc import Sequence
from functools import cache

import numpy as np

from mavidh.data.checks.fingerprints import Fingerprint, detail_maps

#: The most bits in which two hashes of one picture differ. docs/data.md has the measured margins.
SAME_PICTURE = 120

_BITS = 512
_VIEWS = 2  # the whole picture and its central square
_DIGEST = 16  # hexadecimal digits
_DETAIL = (0.8, 1.6)
_BLOCK = 256  # signatures in one matrix product, which bounds its memory


def take_signature(digest: str, fingerprint: Fingerprint) -> str:
    """189 characters. `digest` is the sha256 of the file."""
    details = [detail.ravel() for detail in detail_maps(fingerprint, *_DETAIL)]
    bits, signs = _projection(details[0].size)
    sums = [np.bincount(bits, signs * detail, _BITS) for detail in details]
    return f"{digest[:_DIGEST]}:{urlsafe_b64encode(np.packbits(np.array(sums) > 0).tobytes()).decode()}"


def find_learnt(signatures: Sequence[str], learnt: Sequence[str]) -> np.ndarray:
    """A bool for each of `signatures`: whether its picture is among `learnt`.

    Either side may hold bare sha256 digests, which match only the very same file. Empty text matches nothing.
    """
    return distances(signatures, learnt) <= SAME_PICTURE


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


def _hashes(entries: Sequence[str]) -> np.ndarray:
    """(entries, views, bits) of 1 or -1. A bare digest has zeros, which agree with nothing."""
    hashes = np.zeros((len(entries), _VIEWS, _BITS), np.float32)
    for position, entry in enumerate(entries):
        if encoded := entry.partition(":")[2]:
            bits = np.unpackbits(np.frombuffer(urlsafe_b64decode(encoded), np.uint8)).reshape(_VIEWS, _BITS)
            hashes[position] = 2.0 * bits - 1
    # A flat picture has no detail to hash, and must not match every other flat one.
    hashes[np.abs(hashes.mean(axis=2)) > 0.5] = 0
    return hashes


@cache
def _projection(pixels: int) -> tuple[np.ndarray, np.ndarray]:
    """Each pixel's bit, and its sign there. They come from SHAKE, since NumPy's generators may change."""
    codes = np.frombuffer(hashlib.shake_128(b"mavidh signature").digest(2 * pixels), "<u2")
    return codes % _BITS, np.where(codes >> 15, 1.0, -1.0)
