from dataclasses import replace
from pathlib import Path

import pandas as pd
import pytest

from mavidh.data.table.cells import Cells
from mavidh.data.table.moments import Moment
from mavidh.imaging.preprocess import Preprocessing
from mavidh.inference.manifest import Manifest
from mavidh.review.course import ReadFilm, follow
from mavidh.review.films import DatedFilm
from mavidh.review.measure import Measure, Reading
from mavidh.review.timeline_page import timeline_page
from mavidh.tasks.margin import Margin
from mavidh.tasks.scale import Scale
from mavidh.tasks.task import Task

EXTENT, SEVERITY, MARGIN = Scale.read("extent"), Scale.read("severity"), Margin([1, 0, 0, 0], 1)
MEASURE = Measure("extent", EXTENT, MARGIN)


def film(name, day, value, clock=None, patient="p", **more):
    dated = DatedFilm(name, Path(name), patient, Moment(str(day), day, False, clock))
    return ReadFilm(dated, Reading(value, (value - 1, value + 1), **more))


def manifest(**fields):
    return Manifest(Preprocessing.__new__(Preprocessing), [], None, {}, **fields)


def test_films_that_cannot_be_put_in_order_share_a_point_whatever_their_rows_order():
    films = [film("a", 0, 2), film("b", 1, 1, clock=0.3), film("c", 1, 4), film("d", 1, 7, clock=0.9)]
    for given in (films, films[::-1]):
        first, second = follow(given, MEASURE)[0].points
        assert (first.call, second.call, second.value, second.interval) == (None, "worse", 4, (3, 5))
        assert second.notes == ["the mean of 3 films that cannot be put in order"]


def test_a_film_listed_twice_counts_once():
    (point,) = follow([film("a", 0, 2), film("a", 0, 2), film("b", 0, 5)], MEASURE)[0].points
    assert point.value == 3.5


def test_both_steps_of_a_flagged_film_say_so():
    films = [film("a", 0, 2), film("b", 1, 6, flagged=True, note="mirrored"), film("c", 2, 2)]
    courses = follow(films, MEASURE)
    notes = [point.notes for point in courses[0].points]
    assert notes == [[], ["flagged: mirrored"], ["the film before it is flagged"]]
    assert timeline_page(courses, MEASURE, "m/1", "").count('class="flag"') == 1


def test_patients_are_apart_and_in_natural_order():
    courses = follow([film(name, 0, 1, patient=name) for name in ("p10", "", "7", "p2", "007")], MEASURE)
    assert [course.patient for course in courses] == ["7", "007", "p2", "p10", ""]


def test_the_default_scale_is_one_with_intervals_and_else_the_score():
    both = manifest(scales=[EXTENT, SEVERITY], task=Task(SEVERITY))
    assert Measure.choose(both).name == "severity"
    assert Measure.choose(replace(both, margins={"extent": MARGIN})).name == "extent"
    bare = Measure.choose(manifest())
    assert (bare.name, bare.margin) == ("score", None) and "no ratings" in bare.no_calls


def test_ordered_classes_in_a_table_are_followed_by_the_number_behind_them():
    model = manifest(scales=[SEVERITY], task=Task(SEVERITY), margins={"severity": MARGIN})
    row = {"status": "ok", "score": "0.7", "severity": "moderate"}
    table = pd.DataFrame([row | {"severity_low": "moderate", "severity_high": "severe"}])
    measure = Measure.choose(model).in_table()
    reading = measure.of_table(Cells(table, source="scores"))[0]
    assert (reading.value, reading.interval) == (pytest.approx(1.4), (0.5, 2))
    assert ">moderate<" in timeline_page(follow([film("a", 0, 1)], measure), measure, "m/1", "")
    assert Measure.choose(replace(model, task=Task())).in_table().margin is None
