"""Ratings in a user's table: scales, regions, ordered classes, readers, and the columns that are not read."""

import numpy as np
import pandas as pd
import pytest

from mavidh.data import labels
from mavidh.data.checks.faults import cell_faults
from mavidh.data.cohort import Cohort
from mavidh.data.outcome import Outcome
from mavidh.data.table import load_table
from mavidh.errors import MavidhError
from mavidh.tasks.scale import Scale

MRALE, SEVERITY = Scale.read("mrale"), Scale.read("severity")
NAN = np.nan


@pytest.fixture
def load(tmp_path):
    def write_and_load(header, *rows, films=None, **options):
        """A film and a patient of its own for each row, unless `films` numbers them."""
        lines = [
            f"{film}.png,p{film},{row}" for film, row in zip(films or range(len(rows)), rows, strict=True)
        ]
        (tmp_path / "ward.csv").write_text("\n".join([f"file,patient,{header}", *lines]), encoding="utf-8")
        return load_table(tmp_path / "ward.csv", **options)

    return write_and_load


def same(column, values):
    np.testing.assert_allclose(column, values)


def causes(cohort):
    return [problem.cause for problem in cohort.problems]


def test_totals_need_no_regions_and_no_label(load):
    cohort = load("mRALE,rale", "7,", ",", "24,")
    assert (cohort.scales, cohort.problems, cohort.notes) == ((MRALE,), (), ())
    same(cohort.films["mrale"], [7, NAN, 24])
    assert not {"mrale_right", "rale", "brixia"} & set(cohort.films)


def test_regions_are_added_up_only_where_all_are_rated(load):
    same(load("mrale_right,mrale_left", "3,4", "3,", ",").films["mrale"], [7, NAN, NAN])
    one_lung = load("mrale_right", "3", "4")
    assert one_lung.scales == (MRALE,) and one_lung.films["mrale"].isna().all()


def test_a_users_scale_may_average_its_regions_and_replace_a_built_in_one(load):
    own = Scale("opacity", high=10, regions={"r": "right", "l": "left"}, adds_up="mean")
    cohort = load("opacity_r,opacity_l,opacity", "9,10,", "1,2,2", "1,2,3", scales=[own])
    assert cohort.scales == (own,) and [problem.row for problem in cohort.problems] == [4]
    same(cohort.films["opacity"], [9.5, 2, 3])


@pytest.mark.parametrize(
    ("rows", "wrong"),
    [
        (["3,4,7", "3,4,8"], "mrale is 8, but its regions give 7"),
        (["3,,15", "3,,2"], "mrale is 2, but its regions give between 3 and 15"),
        (["2.3,2.3,4.7", "2.3,2.3,5"], "mrale is 5, but its regions give 4.6"),
        (["2.5,2,5", "2.5,2,6"], "mrale is 6, but its regions give 4.5"),
        (["3,3,5.5", "3,3,8"], "mrale is 8, but its regions give 6"),
    ],
)
def test_a_total_may_differ_from_its_regions_only_by_rounding(load, rows, wrong):
    (problem,) = load("mrale_right,mrale_left,mrale", *rows, scales=[MRALE]).problems
    assert (problem.row, problem.cause) == (3, wrong)


@pytest.mark.parametrize(
    ("cells", "expected"),
    [
        (["Mild", "SEVERE", " moderate ", ""], [0, 2, 1, NAN]),
        (["0", "1.0", "n/a"], [0, 1, NAN]),
        (["3", "2", "mild"], [2, 1, 0]),
    ],
)
def test_classes_are_read_by_name_or_by_numbers_that_show_where_they_start(load, cells, expected):
    cohort = load("severity", *cells)
    same(cohort.films["severity"], expected)
    assert not cohort.problems and bool(cohort.notes) == cells[0].isdigit()


@pytest.mark.parametrize(
    ("cells", "doubt"), [("12", "may start at 0 or at 1"), ("013", "more than 3 classes")]
)
def test_where_numbered_classes_start_is_never_guessed(load, cells, doubt):
    cohort = load("severity", *cells, scales=[SEVERITY])
    (problem,) = cohort.problems
    assert doubt in problem.cause and problem.row is None and cohort.scales == ()


def test_a_class_may_be_called_none_or_by_a_number(load):
    grade = Scale("grade", classes=["none", "-", "Very bad"])
    same(load("grade", "None", "-", "very  bad", "", scales=[grade]).films["grade"], [0, 1, 2, NAN])
    cohort = load("grade", "1", "2.0", "0", scales=[Scale("grade", classes=["1", "2", "3"])])
    same(cohort.films["grade"], [0, 1, NAN])
    assert [problem.row for problem in cohort.problems] == [4]
    assert "none of mild, moderate, severe" in causes(load("severity", "none", scales=[SEVERITY]))[0]


def test_readers_in_columns_are_averaged_and_keep_their_totals(load):
    header = "mrale_reader_ann,mrale_right_reader_bob,Bob left"
    cohort = load(header, "10,4,8", ",1,2", "5,3,", columns={"mrale_left_reader_bob": "Bob left"})
    same(cohort.films["mrale"], [11, 3, 5])
    same(cohort.films["mrale_reader_bob"], [12, 3, NAN])
    same(cohort.films["mrale_right"], [4, 1, 3])
    assert (cohort.problems, cohort.notes) == ((), ())


def test_a_rating_beside_its_readers_must_be_their_mean(load):
    cohort = load("mrale,mrale_reader_a,mrale_reader_b", "4,3,4", "9,,", "9,3,4", scales=[MRALE])
    same(cohort.films["mrale"][:2], [3.5, 9])
    (problem,) = cohort.problems
    assert problem.row == 4 and "its readers' mean is 3.5" in problem.cause


def test_a_reading_off_its_scale_is_found_though_the_mean_is_on_it(load):
    cohort = load("mrale_reader_a,mrale_reader_b", "30,2", "40,40", scales=[MRALE])
    assert [cause for _, cause in cell_faults(cohort.films, cohort.scales)] == [
        "mrale_reader_a is 30, off its scale of 0 to 24",
        "mrale_reader_a is 40, off its scale of 0 to 24",
    ]


def test_readers_in_rows_become_one_film(load):
    rows = ["Ann,1,2,mild,Y,Y", "Ann,5,5,,,", "bob,3,4,severe,,", "ANN.,0,0,mild,N,"]
    header = "Rater,mrale_right,mrale_left,severity,label,subset_audit"
    cohort = load(header, *rows, films=[0, 1, 0, 2], columns={"reader": "rater"})
    films = cohort.films
    assert (films["row"].tolist(), cohort.problems, cohort.notes) == ([2, 3, 5], (), ())
    same(films["mrale"], [5, 10, 0])
    same(films["mrale_reader_ann"], [3, 10, 0])
    same(films["mrale_reader_bob"], [7, NAN, NAN])
    same(films["severity"], [1, NAN, 0])
    same(films["label"], [1, NAN, 0])
    assert films["subset_audit"].tolist() == [True, False, False] and films["sex"].tolist() == [""] * 3


def test_problems_in_a_films_later_rows_are_the_films(load):
    rows = ["ann,1,Y", "bob,high,Y", "ann,1,Y", "bob,2,N", "ann,1,", ",2,", "ann,1,", "ann,2,"]
    cohort = load("reader,mrale,label", *rows, films=[0, 0, 1, 1, 2, 2, 3, 3], scales=[MRALE])
    assert {problem.row: problem.cause for problem in cohort.problems} == {
        2: "in row 3, mrale is 'high', which is not a plain number",
        4: "rows 4, 5 are readings of one film, but differ in label",
        6: "in row 7, reader is blank, but the film has several rows; name the reader of each",
    }
    assert cohort.films["row"].tolist() == [2, 4, 6, 8, 9]  # the last two are a repeated picture


def test_a_reader_column_changes_nothing_where_each_film_has_one_row(load):
    pd.testing.assert_frame_equal(load("reader,mrale", "ann,1", "bob,2").films, load("mrale", "1", "2").films)


def test_every_column_that_is_not_read_is_noted(load):
    cohort = load("mRALE score,mrale_2,brixia_g,Ward (old),,empty", "1,2,3,x,4,")
    assert cohort.unread == ("mrale_score", "mrale_2", "brixia_g", "ward_(old)") and not cohort.problems
    brixia, mrale, other, unnamed = cohort.notes
    assert "brixia_g" in brixia and "brixia_f" in brixia
    assert "mrale_score, mrale_2" in mrale and "+data.columns.mrale=mrale_score" in mrale
    assert """'+data.columns.NAME="ward_(old)"'""" in other
    assert all("scales=[FILE.yaml]" in note for note in (brixia, mrale, other)) and "column 7" in unnamed
    assert "+data.columns.reader=" in load("rater,mrale", "a,1", "b,2", films=[0, 0]).notes[-1]


@pytest.mark.parametrize(("column", "cells"), [("severity", ["mild", "critical"]), ("rale", ["3", "99"])])
def test_a_column_that_only_shares_a_scales_name_is_a_note_until_that_scale_is_asked_for(load, column, cells):
    cohort = load(column, *cells)
    (note,) = cohort.notes
    assert not cohort.problems and not cohort.scales and column not in cohort.films and cells[1] in note
    for asked in ({"scales": [Scale.read(column)]}, {"columns": {column: column}}):
        cohort = load(column, *cells, **asked)
        assert len([*cohort.problems, *cell_faults(cohort.films, cohort.scales)]) == 1


def test_a_mapped_column_is_no_rating_under_its_own_name(load):
    cohort = load("opacity,severity", "8,0", "2,1", columns={"ralo_opacity": "opacity", "label": "severity"})
    assert [scale.name for scale in cohort.scales] == ["ralo_opacity"]
    with pytest.raises(MavidhError, match=r"names 'grade'.*scales=\[FILE.yaml\]"):
        load("grade", "1", columns={"grade": "grade"})


def test_a_users_own_loader_gets_totals_and_keeps_its_other_columns():
    zones = dict.fromkeys(Scale.read("brixia").region_columns, (1, 2))
    table = pd.DataFrame({**zones, "severity": ["Severe", "critical"], "rale": [50, 60]})
    cohort = Cohort("own", table)
    assert [scale.name for scale in cohort.scales] == ["brixia"]
    assert cohort.films["brixia"].tolist() == [6, 12] and cohort.films["severity"][0] == "Severe"
    asked = Cohort("own", table, scales=(SEVERITY,))
    same(asked.films["severity"], [2, NAN])
    assert causes(asked) == ["severity is 'critical', which is not on its scale"]


def test_a_cohort_without_labels_or_brixia_has_no_outcome(load):
    films = load("mrale", "1", "2").films
    assert labels.rated_severe(films, brixia_at_least=9).isna().all()
    for label_set in (labels.given, labels.icu_outcome, lambda films: films["lab_crp"] > 100):
        outcome = Outcome.of(films, label_set)
        assert outcome.labels.isna().all() and outcome.as_trained and "no labels" in str(outcome)
