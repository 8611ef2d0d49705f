"""Radiographs as users bring them, and pictures that are none, through a model trained on real films."""

import cv2
import numpy as np
import pandas as pd
import pydicom
import pytest
from skimage import data as samples

from mavidh.data.checks.masks import inspect_masks
from mavidh.data.checks.survey import Survey
from mavidh.data.mask_sets import load_folder
from mavidh.data.phantoms import draw_phantom
from mavidh.data.sources.cohen import load_cohen
from mavidh.data.sources.hannover import load_hannover
from mavidh.imaging.reader import read_film
from mavidh.inference.screen import POSES

pytestmark = pytest.mark.real_data

LOSSY = ("q95.jpg", "cmyk.jpg", "exif_rotated.jpg")
PHOTOGRAPHS = ("astronaut", "camera", "chelsea", "clock", "coffee", "coins", "moon", "retina", "rocket")


@pytest.fixture(scope="module")
def awkward(data_dir):
    if not (data_dir.parent / "awkward").is_dir():
        pytest.skip("there is no awkward folder beside MAVIDH_DATA_DIR")
    return data_dir.parent / "awkward"


def as_png(pixels):
    return cv2.imencode(".png", cv2.normalize(pixels, None, 0, 255, cv2.NORM_MINMAX, cv2.CV_8U))[1].tobytes()


def test_every_form_of_a_film_gets_its_score(awkward, real_pipeline):
    expected, files = real_pipeline.score(awkward / "reference.png").score, [*(awkward / "same").iterdir()]
    assert len(files) == 27
    for file, answer in zip(files, real_pipeline.score_many(files), strict=True):
        assert (answer.status, answer.note) == ("ok", ""), file.name
        assert answer.score == pytest.approx(expected, abs=0.03 if file.name in LOSSY else 0.005), file.name


def test_what_archives_do_to_a_film_leaves_its_answer_zone_by_zone(awkward, real_pipeline):
    clean, answers = (
        real_pipeline.score(awkward / "quirks/clean.png"),
        [*real_pipeline.score_many(awkward / "quirks/same")],
    )
    assert len(answers) >= 13
    for answer in answers:
        assert (answer.status, answer.note) == ("ok", ""), answer.file.name
        assert answer.score == pytest.approx(clean.score, abs=0.005), answer.file.name
        assert answer.findings == pytest.approx(clean.findings, abs=0.05), answer.file.name


@pytest.mark.parametrize(
    ("name", "cause"), [("body_part_wrong.dcm", "ABDOMEN"), ("for_processing.dcm", "FOR PROCESSING")]
)
def test_a_doubtful_film_is_refused_with_the_cause(awkward, real_pipeline, name, cause):
    assert cause in real_pipeline.score(awkward / "quirks/doubtful" / name).reason


@pytest.mark.parametrize(("kind", "cause"), [("nifti", None), ("transposed", "rows and columns are swapped")])
def test_masks_are_read_and_checked(awkward, kind, cause):
    folder = awkward / "quirks/masks" / kind
    (fault,) = inspect_masks(load_folder(folder / "images", folder / "masks").films, Survey())["fault"]
    assert cause in fault if cause else fault == ""


def test_cohens_tinted_films_are_read(data_dir):
    for name in ("000012.jpg", "tpmd200203f2-a.png", "tpmd200203f2-c.png"):
        assert read_film(data_dir / "cohen/images" / name).pixels.std() > 30


def test_broken_files_are_refused(awkward, real_pipeline):
    answers = list(real_pipeline.score_many((awkward / "refuse").iterdir()))
    assert len(answers) == 12 and all(each.score is None and each.reason for each in answers)


def test_clear_lungs_score_low_and_white_lungs_high(awkward, real_pipeline):
    names = ("chest_mono1_10bit.dcm", "thnov10p5641g006-c.png", "ARDSSevere.png")
    clear, crop, white = (real_pipeline.score(awkward / "real" / name) for name in names)
    assert [(each.status, each.note) for each in (clear, crop, white)] == [("ok", "")] * 3
    assert clear.score < real_pipeline.manifest.threshold < white.score


def test_a_side_view_and_a_leg_are_refused_in_any_pose(awkward, real_pipeline):
    side, leg = awkward / "real/lateral_9.png", awkward / "real/lower_leg.dcm"
    assert real_pipeline.score(leg).status == "refused"
    for pixels in (cv2.imread(str(side), cv2.IMREAD_GRAYSCALE), pydicom.dcmread(leg).pixel_array):
        for picture in (pixels, pixels[:, ::-1], np.rot90(pixels), pixels.max() - pixels):
            assert "not a frontal chest" in real_pipeline.score(as_png(picture)).reason


@pytest.mark.parametrize("name", PHOTOGRAPHS)
def test_a_grey_photograph_is_refused(real_pipeline, name):
    assert real_pipeline.score(as_png(np.atleast_3d(getattr(samples, name)()).mean(2))).status == "refused"


@pytest.mark.parametrize("pose", POSES[1:], ids=str)
def test_a_turned_film_or_a_negative_is_put_right(awkward, real_pipeline, pose):
    for file in (awkward / "reference.png", awkward / "real/ARDSSevere.png"):
        pixels = read_film(file).pixels
        answer = real_pipeline.score(np.rot90(255 - pixels if pose.negative else pixels, -pose.turns))
        assert answer.note == pose.note
        assert answer.score == pytest.approx(real_pipeline.score(pixels).score, abs=0.03)


def test_under_one_in_a_hundred_frontal_films_is_refused_or_turned(data_dir, real_pipeline):
    nlm = [file for name in ("montgomery", "shenzhen") for file in (data_dir / name).glob("images/*")]
    films = pd.concat(
        [load_cohen(data_dir).films, load_hannover(data_dir).films, pd.DataFrame({"file": nlm})]
    )
    spoilt, flagged = np.transpose(
        [
            (each.status == "refused" or each.lungs.pose != POSES[0], each.flagged)
            for each in real_pipeline.score_many(films["file"])
        ]
    )
    icu = films["went_icu"].eq(1).to_numpy()
    print(f"{flagged.sum()} flagged")
    print(f"{spoilt.sum()} of {len(films)} films; of ICU patients' films, {spoilt[icu].sum()} of {icu.sum()}")
    assert spoilt.mean() < 0.01 and spoilt[icu].mean() < 0.01
    assert flagged.mean() < 0.05


@pytest.mark.parametrize(
    ("name", "cause"),
    [
        ("bases_cut_off.png", "cut off at the bottom"),
        ("blurred.png", "too little detail"),
        ("two_side_by_side.png", "several films"),
        ("two_stacked.png", "several films"),
        ("orientation_lateral.dcm", "side view"),
    ],
)
def test_a_film_that_cannot_be_rated_is_refused_with_the_cause(awkward, real_pipeline, name, cause):
    assert cause in real_pipeline.score(awkward / "quirks/refuse" / name).reason


def test_a_film_without_its_apices_is_refused_or_flagged(awkward, real_pipeline):
    """Masks that take in the heart, as this model's do, make a cut at the top seem smaller."""
    answer = real_pipeline.score(awkward / "quirks/refuse/apices_cut_off.png")
    assert "cut off" in answer.reason + answer.note


def test_cohens_ct_slices_and_side_views_are_refused(data_dir, real_pipeline):
    rows = pd.read_csv(data_dir / "cohen/metadata.csv").query("modality == 'CT' or view == 'L'")
    files = [file for name in rows["filename"] if (file := data_dir / "cohen/images" / name).is_file()]
    assert len(files) >= 60
    scored = [answer.file.name for answer in real_pipeline.score_many(files) if answer.status == "ok"]
    assert len(scored) <= 1  # coronal slices lie near the limits, and each processor trains another screen


def test_a_real_model_refuses_phantoms(real_pipeline):
    phantoms = (draw_phantom(5000 + number, severity=number / 20).pixels for number in range(20))
    assert all("phantom" in answer.reason for answer in real_pipeline.score_many(phantoms))


def test_a_mirrored_film_is_flagged(awkward, real_pipeline):
    pixels = cv2.imread(str(awkward / "quirks/clean.png"), cv2.IMREAD_GRAYSCALE)
    assert "mirrored" in real_pipeline.score(pixels[:, ::-1]).note
