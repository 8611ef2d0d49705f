from dataclasses import replace

import cv2
import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from skimage import data as samples

from mavidh.data.phantoms import draw_phantom
from mavidh.errors import Refusal
from mavidh.imaging.masks import dice
from mavidh.inference.inspection import Inspection
from mavidh.inference.lungs import LungFinder
from mavidh.inference.screen import POSES, Verdict


def misposed(pixels, pose):
    return np.rot90(255 - pixels if pose.negative else pixels, -pose.turns)


@pytest.mark.parametrize("pose", POSES[1:], ids=str)
def test_a_turned_film_or_a_negative_is_put_right_and_says_so(pipeline, pose):
    pixels = cv2.resize(draw_phantom(600, severity=0.6).pixels, (300, 360))
    upright, answer = pipeline.score(pixels), pipeline.score(misposed(pixels, pose))
    assert upright.note == ""
    assert ("negative" in answer.note, "turned" in answer.note) == (pose.negative, pose.turns > 0)
    assert answer.score == pytest.approx(upright.score, abs=0.02)
    assert dice(answer.lungs.mask(), np.rot90(upright.lungs.mask(), -pose.turns)) > 0.99


def test_the_note_names_the_direction(pipeline):
    lying = cv2.rotate(draw_phantom(600).pixels, cv2.ROTATE_90_CLOCKWISE)
    assert pipeline.score(lying).note.endswith("turned a quarter anticlockwise")


@settings(max_examples=30, derandomize=True, deadline=None)
@given(st.integers(1000, 9999), st.sampled_from([0, 0.5, 0.9, 1]), st.sampled_from(["AP", "PA"]))
def test_no_chest_is_refused_or_changed_however_sick(pipeline, seed, severity, projection):
    phantom = draw_phantom(seed, severity=severity, projection=projection)
    answer = pipeline.score(phantom.pixels)
    assert (answer.status, answer.lungs.pose) == ("ok", POSES[0])
    # The tiny segmenter can lose part of a white lung, and only then is a flag right.
    assert answer.note == "" or dice(answer.lungs.mask(), phantom.mask) < 0.85


def not_chests():
    """The demo's small screen knows the clear cases; tests/real holds the full one to harder ones."""
    blobs = cv2.resize(np.random.default_rng(0).random((12, 12)), (256, 256), interpolation=cv2.INTER_CUBIC)
    pictures = {name: getattr(samples, name)() for name in ("moon", "brick")}
    return pictures | {
        "head slice": samples.shepp_logan_phantom(),
        "smooth noise": blobs,
    }


@pytest.mark.parametrize("name", not_chests())
def test_other_grey_pictures_are_refused_in_any_pose(pipeline, name):
    pixels = cv2.normalize(not_chests()[name], None, 0, 255, cv2.NORM_MINMAX, cv2.CV_8U)
    for pose in POSES[::3]:
        assert "not a frontal chest" in pipeline.score(misposed(pixels, pose)).reason


def failed_masks():
    lungs = draw_phantom(602).mask
    one = lungs & (np.arange(256) < 128)
    with_speck = one.copy()
    with_speck[100:115, 200:215] = True
    return [
        (np.zeros_like(lungs), 0, "no lungs"),
        (np.pad(lungs[::4, ::4], 96), 1, r"covers \d% of the film"),
        (np.ones_like(lungs), 1, "covers 100%"),
        (one, 1, "only one lung"),
        (with_speck, 1, "only one lung"),
        (lungs, 0.5, "quality is 0.50"),
    ]


@pytest.mark.parametrize(("mask", "quality", "cause"), failed_masks())
def test_a_failed_mask_is_refused_with_its_cause(pipeline, mask, quality, cause):
    screen, film = pipeline.finder.screen, pipeline.finder.find(draw_phantom(602).pixels).film
    with pytest.raises(Refusal, match=f"the lung mask failed: .*{cause}"):
        Inspection(screen, film, Verdict(chest=9), mask, quality).flags()


def test_the_limits_are_the_bundles(project, demo_run, pipeline, films, tmp_path):
    bundle = demo_run.download("bundle", tmp_path)
    assert "screen.npz" in pipeline.manifest.files
    replace(pipeline.finder.screen.limits, min_quality=1).save(bundle)
    with pytest.raises(Refusal, match="a score needs 1"):
        LungFinder(bundle, pipeline.manifest.preprocessing).find(films[0])
