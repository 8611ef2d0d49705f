from itertools import combinations

import cv2
import numpy as np
import pandas as pd
import pytest

from mavidh.data.phantoms import draw_phantom, write_phantom_study

ZONES = [f"brixia_{zone}" for zone in "abcdef"]


@pytest.fixture(scope="module")
def study(tmp_path_factory):
    folder = tmp_path_factory.mktemp("study")
    write_phantom_study(folder, seed=0, training_patients=16, validation_patients=8, size=96)
    return folder


@pytest.fixture(scope="module")
def films(study):
    return pd.concat([pd.read_csv(study / f"{name}.csv") for name in ("training", "validation")])


@pytest.mark.parametrize("seed", range(8))
def test_the_mask_is_two_dark_lungs(seed):
    phantom = draw_phantom(seed, size=128, projection=("PA", "AP")[seed % 2])
    assert (phantom.pixels.dtype, phantom.mask.dtype, phantom.mask.shape) == (np.uint8, bool, (128, 128))
    assert cv2.connectedComponents(phantom.mask.astype(np.uint8))[0] == 3
    assert 0.15 < phantom.mask.mean() < 0.45
    assert phantom.pixels[phantom.mask].mean() < phantom.pixels[:, 60:68].mean() - 60
    assert phantom.zones == (0,) * 6


def test_severity_whitens_the_lungs_and_raises_the_ratings():
    course = [draw_phantom(3, severity=severity, size=128) for severity in (0, 0.3, 0.6, 1)]
    assert all(np.array_equal(phantom.mask, course[0].mask) for phantom in course)
    assert np.all(np.diff([phantom.pixels[phantom.mask].mean() for phantom in course]) > 0)
    assert np.all(np.diff([sum(phantom.zones) for phantom in course]) > 0)
    assert course[-1].extent == 8 and course[-1].opacity >= 5


def test_the_first_three_zones_are_on_the_left_of_the_picture():
    rated, seen = [], []
    for seed in range(12):
        sick, well = (draw_phantom(seed, severity=severity, size=96) for severity in (0.5, 0))
        haze = sick.pixels.astype(float) - well.pixels
        seen.append(haze[:, :48][sick.mask[:, :48]].mean() - haze[:, 48:][sick.mask[:, 48:]].mean())
        rated.append(sum(sick.zones[:3]) - sum(sick.zones[3:]))
    assert np.corrcoef(rated, seen)[0, 1] > 0.8


@pytest.mark.parametrize("arguments", [{"severity": 1.5}, {"projection": "LL"}])
def test_impossible_phantoms_are_errors(arguments):
    with pytest.raises(ValueError, match=next(iter(arguments))):
        draw_phantom(0, **arguments)


def test_the_seed_decides_the_study(tmp_path):
    def contents(name, seed):
        write_phantom_study(tmp_path / name, seed=seed, training_patients=1, validation_patients=1, size=64)
        return {
            path.relative_to(tmp_path / name): path.read_bytes() for path in (tmp_path / name).rglob("*.*")
        }

    assert contents("a", 1) == contents("b", 1) != contents("c", 2)


def test_tables_images_and_masks_match(study, films):
    training, validation = (pd.read_csv(study / f"{name}.csv") for name in ("training", "validation"))
    assert (training.patient.nunique(), validation.patient.nunique(), films.patient.nunique()) == (16, 8, 24)
    assert sorted(films.file) == sorted(f"images/{path.name}" for path in (study / "images").iterdir())
    masks = list((study / "masks").iterdir())
    assert set(training.file) == {f"images/{path.name}" for path in masks}
    assert set(np.unique(cv2.imread(str(masks[0])))) == {0, 255}
    assert films.groupby("patient").size().between(3, 5).all()


def test_the_course_fills_the_four_groups_in_the_expected_order(films):
    total = films[ZONES].sum(axis=1)
    not_icu = total[films.icu_admission.isna()]
    near_admission = total[films.icu_admission.abs() < 2]
    in_icu = total[(films.icu_admission < 0) & (films.icu_release > 0)]
    near_release = total[films.icu_release.abs() < 2]
    assert (films.label == films.icu_admission.notna()).all()
    assert not_icu.median() < near_release.median() < min(near_admission.median(), in_icu.median())
    assert not_icu.max() > total[films.label == 1].min()


def test_projection_hints_at_the_label(films):
    ward, icu = (films.projection == "AP").groupby(films.label).mean()
    assert 0 < ward < 0.5 < icu < 1


def test_no_two_films_are_near_duplicates(study, films):
    thumbnails = [
        cv2.resize(cv2.imread(str(study / file), 0), (32, 32), interpolation=cv2.INTER_AREA).ravel()
        for file in films.file
    ]
    correlations = np.corrcoef(thumbnails)
    assert max(correlations[pair] for pair in combinations(range(len(thumbnails)), 2)) < 0.99
