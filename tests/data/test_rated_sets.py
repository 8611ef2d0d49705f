"""RALO, COVID-Net's ratings and COVID-QU-Ex, in their published layouts, on invented rows and phantoms."""

import cv2
import numpy as np
import pandas as pd
import pytest

from mavidh.data.checks import prepare_data
from mavidh.data.cohort import Cohort
from mavidh.data.mask_sets import load_covid_qu_ex
from mavidh.data.phantoms import draw_phantom
from mavidh.data.sources.covidnet import with_covidnet_ratings
from mavidh.data.sources.ralo import load_ralo
from mavidh.data.sources.ralo_split import TEST_PATIENTS
from mavidh.data.splits import split_masks
from mavidh.errors import MavidhError

TESTED = min(TEST_PATIENTS)
READER = "Right GEOGRAPHIC,Right OPACITY,Left GEOGRAPHIC,Left OPACITY,Total GEOGRAPHIC,Total OPACITY,Notes"
RALO = f"""\
0,1,2,3,4,5,6,7,8,9,10,11,12,geo,opac,15
Subject_ID,Exam_DateTime,{READER},{READER}
S1,20200330_180000.338,1,1,2,1,3,2,"a note
of two lines",2,1,3,3,5,4,
{TESTED},20200401_000000,4,2,4,2,8,4,,3,2,3,2,6,4,
S1,20200329_060000.1,,,,,0,0,,1,1,1,1,2,2,
"""


@pytest.fixture
def ralo(tmp_path):
    (folder := tmp_path / "ralo/RALO-Dataset/inner").mkdir(parents=True)
    (folder / "ralo-dataset-metadata.csv").write_text(RALO)
    (folder / "CXR_images_scored").mkdir()
    (tmp_path / "ralo/peer-covidnet-s.csv").write_text("###,fname,geographic,opacity\n###,1.jpg, 1.5, 3.5\n")
    return tmp_path


def test_ralo_has_both_readers_and_numbers_its_films_by_row(ralo):
    films = load_ralo(ralo, split="train").films
    assert films["name"].tolist() == ["0.jpg", "2.jpg"] and films["day"].tolist() == [1.5, 0]
    assert films["extent"].tolist() == [4, 2] and films["ralo_opacity_left"].tolist() == [2, 1]
    np.testing.assert_array_equal(films["extent_reader_1"], [3, np.nan])


def test_ralos_test_patients_are_kept_apart_with_their_peers_scores(ralo):
    films = load_ralo(ralo, split="test").films
    assert films[["patient", "extent", "peer_covidnet_extent"]].to_numpy().tolist() == [[TESTED, 7, 1.5]]


def test_a_missing_source_names_the_override_that_does_without(tmp_path):
    with pytest.raises(MavidhError, match=r"download --only ralo.*data=cohen"):
        load_ralo(tmp_path, split="train")
    with pytest.raises(MavidhError, match=r"download --only covid-qu-ex.*masks=v7"):
        load_covid_qu_ex(tmp_path)


def test_covidnets_ratings_fill_gaps_by_file_stem(tmp_path):
    cohort = Cohort("set", pd.DataFrame({"name": ["a.png", "b.png", "c.png"], "extent": [1, np.nan, np.nan]}))
    without = with_covidnet_ratings(cohort, tmp_path)
    assert without.films.equals(cohort.films) and "download --only covidnet" in without.notes[0]
    (tmp_path / "ratings").mkdir()
    (tmp_path / "ratings/covidnet.csv").write_text(
        "filename,Geographic,Opacity\na.jpg,2,3\nb.jpg,4,5\nc.jpg,,\n"
    )
    films = with_covidnet_ratings(cohort, tmp_path).films
    np.testing.assert_array_equal(films[["extent", "ralo_opacity"]], [[1, 3], [4, 5], [np.nan, np.nan]])

    # Where Cohen gives an opacity, COVID-Net's is the same number, and so not on RALO's scale.
    cohort.films["opacity"] = [3, np.nan, np.nan]
    films = with_covidnet_ratings(cohort, tmp_path).films
    np.testing.assert_array_equal(films["ralo_opacity"], [np.nan, 5, np.nan])


def test_covid_qu_ex_keeps_its_test_split_and_leaks_to_no_other_set(tmp_path):
    def cohort(name, seeds):
        files = [str(tmp_path / f"{name}{seed}.png") for seed in seeds]
        for file, seed in zip(files, seeds, strict=True):
            cv2.imwrite(file, draw_phantom(seed, severity=0.5).pixels)
        rows = {"file": files, "name": files, "patient": ["x", "x", "y", "z"], "label": [1, 1, 0, 0]}
        return Cohort(name, pd.DataFrame(rows), builtin=True)

    # 1 is in both splits, 10 and 11 are one training patient's, and 20 is a validation film.
    groups = {"Train/COVID-19": [1, 2, 3, 4, 10, 20], "Val/Non-COVID": [5], "Test/COVID-19": [1, 6, 11]}
    for group, seeds in groups.items():
        folder = tmp_path / "covid-qu-ex" / group
        for seed in seeds:
            phantom = draw_phantom(seed, severity=0.5)
            layers = {"images": phantom.pixels, "lung masks": phantom.mask, "infection masks": phantom.opaque}
            for kind, pixels in layers.items():
                (folder / kind).mkdir(parents=True, exist_ok=True)
                cv2.imwrite(
                    str(folder / kind / f"{seed}.png"), np.uint8(pixels * (1 if kind == "images" else 255))
                )
    sets = cohort("training", [10, 11, 12, 13]), cohort("validation", [20, 21, 22, 23])
    prepared = prepare_data(*sets, load_covid_qu_ex(tmp_path), folds=1)

    assert dict(prepared.dropped[["name", "evidence"]].to_numpy()) == {
        "Train/COVID-19/images/1.png": "a repeated picture",
        "Train/COVID-19/images/10.png": "the patient of a test film",
        "Train/COVID-19/images/20.png": "same picture",
    }
    films = prepared.masks.films.set_index("name")
    assert films["patient"]["Test/COVID-19/images/11.png"] == "x"
    assert films.index[films["opacities"] == ""].tolist() == ["Val/Non-COVID/images/5.png"]
    split = split_masks(films, seed=0, validation=0.2, test=0.5)
    assert ((split == "test") == films.index.str.startswith("Test")).all()
