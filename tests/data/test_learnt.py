import hashlib

import cv2
import numpy as np
import pytest
from image_forms import dicom, raster

from mavidh.data.checks import find_learnt
from mavidh.data.checks.fingerprints import FILM_SIZE
from mavidh.data.checks.learnt import take_signature
from mavidh.data.phantoms import draw_phantom
from mavidh.imaging.reader import read_film

COPIES = {
    "jpeg": lambda pixels: raster(pixels, "JPEG", quality=75),
    "smaller": lambda pixels: raster(cv2.resize(pixels, None, fx=0.6, fy=0.6, interpolation=cv2.INTER_AREA)),
    "squashed": lambda pixels: raster(cv2.resize(pixels, (512, 512))),
    "dicom": lambda pixels: dicom(pixels.astype(np.uint16) * 16),
    "inverted dicom": lambda pixels: dicom(255 - pixels, "MONOCHROME1"),
    "gamma": lambda pixels: raster((255 * (pixels / 255) ** 1.8).astype(np.uint8)),
    "square": lambda pixels: raster(pixels[:, 32:-32]),
    "framed": lambda pixels: raster(np.pad(pixels, ((20, 40), (60, 10)))),
}
# Of `film(1)`, as bundles hold it. If this stops matching, every stored model has forgotten its films.
STORED = (
    "000000000000:Sy%!n;EOhzb1wh4<xsIB+u+WTyf80aVJ@k7eR`B^WYsDeq+8^B*JmQ#fK2f;S$F~|;EOhzb3XsK<xsIB+u+U"
    "-ydf`LVJ@k7e0r2@Wz{Mfq+6sr*JmQ#fJE^$d5VuPA`4Q~f*(`!)7(;exkC8cBl~!tEh>zjwgi+d55X=uugPJK%~kT&gJ#ZA"
)


def film(seed, visit=0):
    return cv2.resize(draw_phantom(seed, severity=0.4, size=320, visit=visit).pixels, (320, 256))


def signature(content):
    return take_signature(hashlib.sha256(content).hexdigest(), read_film(content, size=FILM_SIZE))


@pytest.mark.parametrize("form", COPIES)
def test_a_copy_is_recognised_from_a_stored_signature(form):
    copy, other = (signature(COPIES[form](film(seed))) for seed in (1, 2))
    assert len(copy) <= 200
    assert find_learnt([other, copy], [STORED]).tolist() == [False, True]


def test_a_patients_other_films_are_not():
    signatures = [signature(raster(film(seed, visit))) for seed in (1, 2) for visit in range(8)]
    for position, own in enumerate(signatures):
        assert np.flatnonzero(find_learnt(signatures, [own])).tolist() == [position]


def test_a_bare_digest_matches_only_the_same_file():
    content = raster(film(1))
    signatures = [signature(content), signature(COPIES["jpeg"](film(1))), ""]
    assert find_learnt(signatures, ["", hashlib.sha256(content).hexdigest()]).tolist() == [True, False, False]
    assert find_learnt(signatures, []).tolist() == [False] * 3
    assert find_learnt([], signatures).shape == (0,) and find_learnt([], []).dtype == bool
