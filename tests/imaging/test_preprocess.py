from dataclasses import replace
from pathlib import Path

import cv2
import numpy as np
import pytest
import yaml
from hypothesis import given, settings
from hypothesis import strategies as st

from mavidh.data.phantoms import draw_phantom
from mavidh.imaging.masks import close_mask, dice, iou
from mavidh.imaging.preprocess import Preprocessing, clean_lungs, isolate, lung_box

CONF = Path(__file__).parents[2] / "conf" / "preprocess"
PAPER = Preprocessing(**yaml.safe_load((CONF / "paper.yaml").read_text()))
LUNGS = replace(
    PAPER, **{k: v for k, v in yaml.safe_load((CONF / "lungs.yaml").read_text()).items() if k != "defaults"}
)
seeded = settings(derandomize=True, deadline=None, max_examples=30)


def blobs(seed):
    return (
        cv2.resize(np.random.default_rng(seed).random((8, 8)), (96, 96), interpolation=cv2.INTER_CUBIC) > 0.6
    )


def picture(pixels, mask, steps):
    lungs = clean_lungs(cv2.GaussianBlur(mask.astype(np.float32), (0, 0), 1), steps)
    return [*isolate(pixels, lungs, lung_box(lungs, steps), steps)[0].values()][-1]


@seeded
@given(st.integers(0, 10_000), st.sampled_from([0, 3, 7]))
def test_closing_only_adds_and_is_done_after_once(seed, kernel):
    mask = blobs(seed)
    closed = close_mask(mask, kernel=kernel, min_area=0, fill_holes=False)
    assert (closed >= mask).all()
    assert (close_mask(closed, kernel=kernel, min_area=0, fill_holes=False) == closed).all()


@seeded
@given(st.integers(0, 10_000), st.integers(0, 10_000))
def test_dice_and_iou_agree(first, second):
    overlap = iou(blobs(first), blobs(second))
    assert dice(blobs(first), blobs(second)) == pytest.approx(2 * overlap / (1 + overlap))


def test_specks_go_and_holes_fill():
    lungs = draw_phantom(0).mask
    flawed = lungs.copy()
    row, column = np.unravel_index(
        cv2.distanceTransform(lungs.view(np.uint8), cv2.DIST_L2, 3).argmax(), lungs.shape
    )
    flawed[2:6, 2:6], flawed[row - 3 : row + 3, column - 3 : column + 3] = True, False
    assert (close_mask(flawed, kernel=0, min_area=0.01, fill_holes=True) == lungs).all()
    assert (close_mask(flawed, kernel=0, min_area=0, fill_holes=True, max_parts=2) == lungs).all()
    assert not close_mask(flawed, kernel=0, min_area=0.01, fill_holes=False)[row, column]


@seeded
@given(st.integers(0, 10_000), st.sampled_from([PAPER, LUNGS]))
def test_nothing_outside_the_lungs_reaches_the_extractor(seed, steps):
    phantom = draw_phantom(seed, severity=0.5)
    far = cv2.dilate(phantom.mask.view(np.uint8), np.ones((31, 31), np.uint8)) == 0
    scribbled = np.where(
        far, np.random.default_rng(seed).integers(0, 256, far.shape, np.uint8), phantom.pixels
    )
    assert (picture(scribbled, phantom.mask, steps) == picture(phantom.pixels, phantom.mask, steps)).all()


@pytest.mark.parametrize(
    "change",
    [
        {"closing": 0}, {"soft_edges": True}, {"mask": False}, {"crop": False}, {"background": 128},
        {"standardize": True, "equalize": False}, {"equalize": False}, {"clahe_clip": 0}, {"clahe_grid": 8},
        {"smoothing": 1},
    ],
)  # fmt: skip
def test_each_step_can_be_switched(change):
    phantom = draw_phantom(0, severity=0.5)
    before, after = (
        picture(phantom.pixels, phantom.mask, each) for each in (PAPER, replace(PAPER, **change))
    )
    assert np.abs(before - after).max() > 5
