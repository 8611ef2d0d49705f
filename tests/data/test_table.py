import numpy as np
import pandas as pd
import pytest

from mavidh.data import labels
from mavidh.data.cohort import COLUMNS
from mavidh.data.table import load_table
from mavidh.data.table.files import read_films
from mavidh.errors import MavidhError
from mavidh.tasks.scale import Scale


@pytest.fixture
def load(tmp_path):
    def write_and_load(text, **options):
        (tmp_path / "ward.csv").write_text(text, encoding="utf-8")
        return load_table(str(tmp_path / "ward.csv"), **options)

    return write_and_load


def test_a_minimal_table_has_every_column_and_survives_parquet(load, tmp_path):
    cohort = load("file,patient,label\nimages\\a.png,007,Y\n/scans/b.png,1e534853,\n")
    films = cohort.films
    assert (cohort.name, cohort.builtin, list(films)) == ("ward", False, list(COLUMNS))
    assert films["file"].tolist() == [str(tmp_path / "images/a.png"), "/scans/b.png"]
    assert films["patient"].tolist() == ["007", "1e534853"]
    assert films["row"].tolist() == [2, 3]
    np.testing.assert_array_equal(films["went_icu"], [1, np.nan])
    films.to_parquet(tmp_path / "films.parquet")
    pd.testing.assert_frame_equal(pd.read_parquet(tmp_path / "films.parquet"), films)


def test_a_spreadsheets_export_equals_the_clean_table(load):
    clean = load(
        "file,patient,label,projection,sex,extent,lab_ldh\na.png,1,1,AP,F,2.5,2400.5\nb.png,2,0,PA,M,2.333,\n"
    )
    saved = load(
        "\ufeffImage;MRN;ICU;Projection;Sex;Extent;LDH\n"
        "a.png;1; yes ;ap supine;female;2,5;2.400,5\nb.png;2;FALSE;P-A;m;2,333;n/a\n",
        columns={"file": "Image", "patient": "MRN", "label": "icu", "lab_ldh": "LDH"},
    )
    assert saved.problems == ()
    pd.testing.assert_frame_equal(saved.films, clean.films)


def test_an_unknown_label_is_never_a_no(load):
    cells = ["Y", "true", "1.0", "n", "0", "", "?", "NA", "maybe", "2"]
    cohort = load("file,patient,label\n" + "".join(f"a.png,p,{cell}\n" for cell in cells))
    np.testing.assert_array_equal(cohort.films["label"], [1, 1, 1, 0, 0, *[np.nan] * 5])
    assert [problem.row for problem in cohort.problems] == [10, 11]


def test_bad_cells_are_collected_with_their_rows(load):
    cohort = load(
        "file,patient,projection,modality,day,lab_ldh\n"
        'a.png,1,Lateral,DX,soon,"1,250"\nb.png,2,,CT,1,\nTotal,,,,,\n'
    )
    messages = "\n".join(map(str, cohort.problems))
    assert len(cohort.problems) == 5
    assert "ward, row 2 (a.png): projection is 'Lateral', but only frontal" in messages
    assert "row 2 (a.png): day is 'soon'" in messages
    assert "row 2 (a.png): lab_ldh is '1,250', which may be decimals or thousands" in messages
    assert "row 3 (b.png): modality is 'CT'" in messages
    assert "row 4 (Total): the row names no patient" in messages


def test_label_sets_keep_unknowns_unknown(load):
    films = load(
        f"file,patient,label,went_icu,brixia,subset_audit,{','.join(Scale.read('brixia').region_columns)}\n"
        "a,1,,Y,,Y,3,3,2,0,0,0\nb,2,N,N,7,,3,3,3,3,3,3\nc,3,Y,,,N,3,3,3,,,\n"
    ).films
    np.testing.assert_array_equal(films["brixia"], [8, 7, np.nan])
    np.testing.assert_array_equal(labels.given(films), [np.nan, 0, 1])
    np.testing.assert_array_equal(labels.icu_outcome(films), [1, 0, np.nan])
    np.testing.assert_array_equal(labels.rated_severe(films, brixia_at_least=8), [1, 0, np.nan])
    assert films["subset_audit"].tolist() == [True, False, False]


@pytest.mark.parametrize(
    ("columns", "cause"), [({"pateint": "MRN"}, "names 'pateint'"), ({"day": "Tag"}, "no column 'Tag'")]
)
def test_a_wrong_mapping_is_refused(load, columns, cause):
    with pytest.raises(MavidhError, match=cause):
        load("file,patient\na.png,1\n", columns=columns)


def test_ids_are_text_but_a_float_is_its_whole_number(load):
    ids = ["12.0", "12", "007", "7", "1.10", "1.1", '"=""007"""', "Pen\u0303a", "Peña"]
    cohort = load("file,patient\n" + "".join(f"a.png,{patient}\n" for patient in ids))
    assert cohort.films["patient"].tolist() == ["12", "12", "007", "7", "1.10", "1.1", "007", "Peña", "Peña"]
    assert cohort.problems == ()


@pytest.mark.parametrize(
    ("patient", "cause"),
    [
        *((rounded, "has rounded") for rounded in ("1.23457E+11", "1,23457E+11", "1e+15", "1.2345e17")),
        *((mark, "write the id itself") for mark in ('""""', "#REF!", "#####")),
    ],
)
def test_an_id_that_would_merge_patients_is_reported(load, patient, cause):
    (problem,) = load(f"file;patient\na.png;{patient}\n").problems
    assert cause in problem.cause


@pytest.mark.parametrize(
    ("delimiter", "rows", "first"),
    [
        (";", ["1.250", "980"], None),
        (";", ["1.250", "12.5"], 1.25),
        (";", ["1.250", "12.5", "3,5"], None),
        (";", ["1,250", "980"], 1.25),
        (";", ["1,250", "12.5"], None),
        (",", ["1.250", "980"], 1.25),
        ("\t", ["1.250", "980"], 1.25),
        ("\t", ["1.250\t2,5", "980"], None),
    ],
)
def test_three_digits_after_a_mark_are_decimals_only_when_the_table_says_so(load, delimiter, rows, first):
    lines = ["file|patient|lab_ddimer|extent", *(f"a.png|1|{row}" for row in rows)]
    cohort = load("\n".join(lines).replace("|", delimiter))
    if first is None:
        assert "decimals or thousands; write 1250 or" in cohort.problems[0].cause
        assert np.isnan(cohort.films["lab_ddimer"][0])
    else:
        assert (cohort.films["lab_ddimer"][0], cohort.problems) == (first, ())


@pytest.mark.parametrize(("saved", "written"), [("\u00fc", "u\u0308"), ("u\u0308", "\u00fc")])
def test_a_file_is_found_however_its_accents_are_stored(load, tmp_path, saved, written):
    (tmp_path / f"{saved}.png").touch()
    assert (tmp_path / f"{saved}.png").samefile(load(f"file,patient\n{written}.png,1\n").films["file"][0])


def test_a_mapped_column_is_not_read_again_under_its_own_name(load):
    rated = load("file,patient,label\na.png,1,0\nb.png,2,15\n", columns={"brixia": "label"})
    assert rated.problems == () and rated.films["brixia"].tolist() == [0, 15]
    assert rated.films["label"].isna().all()
    admitted = load(
        "file,patient,icu_admission\na.png,1,yes\nb.png,2,no\n", columns={"label": "icu_admission"}
    )
    assert admitted.problems == () and admitted.films["went_icu"].tolist() == [1, 0]


def test_admission_as_zero_or_one_is_not_taken_for_days(load):
    (problem,) = load("file,patient,icu_admission\na.png,1,0\nb.png,2,1\n").problems
    assert problem.row is None and "name it went_icu" in problem.cause
    assert load("file,patient,icu_admission\na.png,1,0\nb.png,2,1\nc.png,3,\n").problems == ()


def test_a_lab_value_past_the_limit_of_its_test_is_that_limit(load):
    cohort = load("file,patient,lab_crp,extent\na.png,1,<5,1\nb.png,2,> 300,<2\n")
    assert cohort.films["lab_crp"].tolist() == [5, 300]
    assert [problem.row for problem in cohort.problems] == [3]


def test_a_linked_table_has_its_films_beside_the_link(tmp_path):
    (cached := tmp_path / "cache" / "3f9a").parent.mkdir()
    cached.write_text("file,patient\na.png,1\n")
    (tmp_path / "ward.csv").symlink_to(cached)
    cohort = load_table(tmp_path / "ward.csv")
    assert (cohort.name, cohort.films["file"].tolist()) == ("ward", [str(tmp_path / "a.png")])


def test_a_file_named_with_a_hash_is_no_comment(tmp_path):
    (tmp_path / "list.csv").write_text("# exported in May\nfile\n0.png\n#1.png\n# the rest\n2.png\n")
    assert read_films(tmp_path / "list.csv", "file")["file"].tolist() == ["0.png", "#1.png", "2.png"]
