from datetime import datetime

import numpy as np
import pytest

from mavidh.data.cohort import COLUMNS
from mavidh.data.table import load_table

FORMS = [
    *("%Y-%m-%d", "%Y-%m-%d %H:%M", "%Y-%m-%dT%H:%M:%S.%fZ", "%Y-%m-%dT%H:%M:%S+01:00", "%Y/%m/%d"),
    *("%Y%m%d", "%Y%m%d.0", "%Y%m%d%H%M%S", "%Y%m%d_%H%M%S.%f"),
    *("%d.%m.%Y", "%d/%m/%Y %H:%M", "%d-%m-%Y", "%m/%d/%Y", "%m/%d/%Y %I:%M %p", "%m/%d/%y"),
    *("%d %b %Y", "%d-%b-%y", "%B %d, %Y", "%d%b%Y"),
]


@pytest.fixture
def load(tmp_path):
    def write_and_load(header, *rows, **options):
        lines = [f"file;patient;{header}", *(f"a.png;{row}" for row in rows)]
        (tmp_path / "ward.csv").write_text("\n".join(lines), encoding="utf-8")
        return load_table(tmp_path / "ward.csv", **options)

    return write_and_load


@pytest.mark.parametrize("column", ["day", "date", "Taken"])
@pytest.mark.parametrize("form", FORMS)
def test_dates_become_days(load, form, column):
    def on(month, day, hour=9):
        return datetime(2020, month, day, hour).strftime(form)

    cohort = load(
        f"{column};icu_admission;icu_release",
        f"p;{on(3, 4)};{on(3, 2)};{on(3, 25)}",
        f"p;{on(2, 3, hour=23)};{on(3, 2)};",
        f"q;{on(4, 1)};;",
        "q;;;",
        columns={"date": column} if column == "Taken" else None,
    )
    assert cohort.problems == ()
    assert list(cohort.films) == list(COLUMNS)
    np.testing.assert_array_equal(
        cohort.films[["day", "icu_admission", "icu_release"]],
        [[30, -2, 21], [0, 28, np.nan], [0, np.nan, np.nan], [np.nan] * 3],
    )


def test_days_that_are_given_stand_and_the_date_places_the_icu(load):
    cohort = load("day;date;icu_admission;icu_release", "p;5;2020-03-04;2020-03-06;9")
    assert cohort.problems == ()
    assert cohort.films[["day", "icu_admission", "icu_release"]].to_numpy().tolist() == [[5, 2, 9]]


def test_a_date_that_nothing_needs_is_not_read(load):
    cohort = load("day;date", "p;5;3/4/2020", "p;6;spring")
    assert (cohort.films["day"].tolist(), cohort.problems) == ([5, 6], ())


def test_a_column_settles_its_own_order_before_the_table_does(load):
    films = load("date;icu_admission", "p;04/03/2020;03/06/2020", "p;25/03/2020;03/26/2020").films
    assert films["icu_admission"].tolist() == [2, 1]


@pytest.mark.parametrize(
    ("header", "rows", "column", "cause"),
    [
        ("day", ["3/4/2020"], "day", "'3/4/2020', which may be 2020-03-04 or 2020-04-03; write dates as"),
        ("date", ["04.03.2020", "05.05.2020"], "day", "may be 2020-03-04 or 2020-04-03"),
        ("date", ["3/4/2020", "25/3/2020", "3/26/2020"], "day", "may be 2020-03-04 or 2020-04-03"),
        ("date;icu_release", ["04.03.2020;3/25/2020"], "day", "may be 2020-03-04 or 2020-04-03"),
        ("date", ["20-03-04"], "day", "may be 2004-03-20 or 2020-03-04"),
        ("day", ["3", "2020-03-04", "2020-03-05"], "day", "'3', which is not a date"),
        ("day", ["2020-03-04", "3", "4"], "day", "a date among numbers"),
        ("day", ["43894"], "day", "may be a date shown as a number"),
        ("day", ["04032020"], "day", "may be a date shown as a number"),
        ("date", ["43894"], "day", "not a date"),
        ("date", ["2020-02-30"], "day", "not a date"),
        ("date", ["1900-01-01"], "day", "not a date"),
        ("date;icu_admission", ["2020-03-04;43894,5"], "icu_admission", "may be a date shown as a number"),
        ("day;icu_admission", ["0;2020-03-04"], "icu_admission", "the film has no date"),
        ("date;icu_release", [";2020-03-04"], "icu_release", "the film has no date"),
    ],
)
def test_a_doubtful_date_is_reported_and_unknown(load, header, rows, column, cause):
    cohort = load(header, *(f"p;{row}" for row in rows))
    (problem,) = cohort.problems
    assert problem.row == 2
    assert cause in problem.cause
    assert np.isnan(cohort.films[column][0])


def test_two_dates_for_one_film_are_reported(load):
    (problem,) = load("day;date", "p;2020-03-04;2020-03-05", "p;2020-03-06;2020-03-06").problems
    assert (problem.row, problem.cause) == (2, "date and day give the film two dates; keep one")
