"""The loaders of the public layouts, on invented rows."""

import json

import numpy as np
import pytest

from mavidh.data.sources.cohen import load_cohen
from mavidh.data.sources.hannover import load_hannover
from mavidh.errors import MavidhError

COHEN = """\
patientid,offset,sex,finding,went_icu,in_icu,view,modality,folder,filename,
1,0,M,Pneumonia/Viral/COVID-19,Y,N,AP Supine,X-ray,images,before.jpg,
1,4,M,Pneumonia/Viral/COVID-19,Y,Y,AP Erect,X-ray,images,during.jpg,
1,4,M,Pneumonia/Viral/COVID-19,Y,Y,L,X-ray,images,side.jpg,
1,4,M,Pneumonia/Viral/COVID-19,Y,Y,Axial,CT,volumes,scan.nii.gz,
2a,?,F,"COVID-19, ARDS",N,,PA,X-ray,images,never.jpg,
3,,,COVID-19,Not stated,Not stated,,X-ray,images,unknown.jpg,
4,,,Pneumonia/Bacterial,N,N,PA,X-ray,images,other.jpg,
"""
HANNOVER = """\
patient_id,image_id,sex,admission_offset,icu_admission_offset,icu_release_offset,projection,crp_offset,crp_val
00a,1e000001,f,-3,-2.0,5.0,ap,1.0,80
00a,00000002,f,-9,-8.0,-1.0,ap,-6.0,40
00b,00000003,m,0,,,pa,0.0,-inf
"""


def write(root, files):
    for name, text in files.items():
        (root / name).parent.mkdir(parents=True, exist_ok=True)
        (root / name).write_text(text)


def test_cohen_keeps_frontal_films_and_labels_only_what_is_stated(tmp_path):
    write(tmp_path, {"cohen/metadata.csv": COHEN})
    cohort = load_cohen(str(tmp_path))
    films = cohort.films
    assert cohort.builtin and not cohort.problems
    assert [note.split()[0] for note in cohort.notes] == ["ratings/brixia.csv", "ratings/extent-opacity.csv"]
    assert films["name"].tolist() == ["before.jpg", "during.jpg", "never.jpg", "unknown.jpg", "other.jpg"]
    assert films["projection"].tolist() == ["AP", "AP", "PA", "", "PA"]
    np.testing.assert_array_equal(films["label"], [1, np.nan, 0, np.nan, np.nan])
    np.testing.assert_array_equal(films["went_icu"], [1, 1, 0, np.nan, np.nan])
    assert cohort.scales == () and "brixia" not in films
    assert [(each.name, each.cause) for each in cohort.passed_over] == [
        ("side.jpg", "not a frontal view"),
        ("scan.nii.gz", "not a radiograph"),
    ]


def test_an_unreadable_rating_is_a_problem_of_its_film_alone(tmp_path):
    peer = "fname,pxs\nnever.jpg,high\nbefore.jpg,2\nabsent.jpg,low\n"
    write(tmp_path, {"cohen/metadata.csv": COHEN, "ratings/peer-pxs.csv": peer})
    cohort = load_cohen(tmp_path)
    assert [(each.row, each.name) for each in cohort.problems] == [(6, "never.jpg")]
    assert cohort.films["peer_pxs"][0] == 2


@pytest.mark.parametrize(
    "severity", ["ratings/extent-opacity.csv", "cohen/annotations/covid-severity-scores.csv"]
)
def test_cohen_joins_the_ratings(tmp_path, severity):
    header = ",".join(f"{rater}-{part}" for rater in "SJ" for part in (*"ABCDEF", "Global"))
    files = {
        "cohen/metadata.csv": COHEN,
        "ratings/brixia.csv": f"filename,{header}\nnever.jpg,3,0,0,0,0,1,4,2,0,0,0,0,0,2\n",
        "ratings/peer-pxs.csv": "fname,pxs\nnever.jpg, 1.234\nabsent.jpg,2\n",
        severity: "## Scores\nfilename,geographic_mean,opacity_mean\nnever.jpg,2.7,2.0\n",
    }
    write(tmp_path, files)
    films = load_cohen(tmp_path).films.set_index("name")
    expected = {
        "brixia_a": 2.5,
        "brixia": 4,
        "peer_junior": 2,
        "peer_pxs": 1.234,
        "extent": 2.7,
        "opacity": 2,
    }
    assert films.loc["never.jpg", list(expected)].to_dict() == expected
    assert films["extent"].count() == 1


def test_hannover_offsets_labs_and_the_papers_subset(tmp_path):
    write(tmp_path, {"hannover/data.csv": HANNOVER})
    films = load_hannover(tmp_path).films
    assert films["name"].tolist() == ["1e000001.png", "00000002.png", "00000003.png"]
    assert (films["label"].tolist(), films["day"].tolist()) == ([1, 1, 0], [3, 9, 0])
    np.testing.assert_array_equal(films["icu_release"], [5, -1, np.nan])
    np.testing.assert_array_equal(films["lab_crp"], [80, np.nan, 40])
    assert "subset_paper" not in films

    published = {
        "published/hanno_icu_selected_preproc_last.txt": "1e000001.png,",
        "published/hanno_non_icu_selected_preproc_last.txt": "00000003.png",
        "published/brescia_score.json": json.dumps({"image_id": ["00000003.png"], "score": [2.0]}),
    }
    write(tmp_path, published)
    films = load_hannover(tmp_path).films
    assert films["subset_paper"].tolist() == [True, False, True]
    np.testing.assert_array_equal(films["peer_bsnet"], [np.nan, np.nan, 2])


@pytest.mark.parametrize("load", [load_cohen, load_hannover])
def test_missing_data_says_how_to_get_it(tmp_path, load):
    with pytest.raises(MavidhError, match="mavidh download"):
        load(tmp_path)
