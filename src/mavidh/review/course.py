"""Each patient's films in order of time, and what each step between them is called."""

import re
from collections import defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from statistics import fmean

from mavidh.data.table.moments import Moment
from mavidh.review.films import DatedFilm
from mavidh.review.measure import Measure, Reading
from mavidh.tasks.margin import Change


@dataclass(frozen=True)
class ReadFilm:
    film: DatedFilm
    reading: Reading

    @property
    def why_left_out(self) -> str:
        """Empty for a film that has a place in a course."""
        causes = {
            f"refused: {self.reading.note}": self.reading.value is None,
            "no patient": not self.film.patient,
            "no time": self.film.moment is None,
        }
        return "; ".join(cause for cause, holds in causes.items() if holds)


@dataclass
class Point:
    """One time in a course, with the step that led to it. Films that cannot be put in order share a point."""

    day: float
    moment: Moment
    films: list[ReadFilm]
    previous: Point | None = None
    call: Change | None = None

    @property
    def values(self) -> list[float]:
        return [read.reading.value for read in self.films if read.reading.value is not None]

    @property
    def value(self) -> float:
        return fmean(self.values)

    @property
    def interval(self) -> tuple[float, float] | None:
        """The mean of the films' ends. Errors on one patient are alike, so more films do not narrow it."""
        if not (ends := [read.reading.interval for read in self.films if read.reading.interval]):
            return None
        return fmean(low for low, _ in ends), fmean(high for _, high in ends)

    @property
    def change(self) -> float | None:
        return self.value - self.previous.value if self.previous else None

    @property
    def flagged(self) -> bool:
        return any(read.reading.flagged for read in self.films)

    @property
    def notes(self) -> list[str]:
        readings = [read.reading for read in self.films]
        notes = [f"flagged: {reading.note}" if reading.flagged else reading.note for reading in readings]
        if len(readings) > 1:
            notes.append(f"the mean of {len(readings)} films that cannot be put in order")
        if self.previous and self.previous.flagged:
            notes.append("the film before it is flagged")
        return list(dict.fromkeys(filter(None, notes)))


@dataclass
class Course:
    """Films that name no patient are `left_out` of a course whose `patient` is blank."""

    patient: str
    points: list[Point] = field(default_factory=list)
    left_out: list[ReadFilm] = field(default_factory=list)


def follow(films: Iterable[ReadFilm], measure: Measure) -> list[Course]:
    """A step passes over refused films. A film that is listed twice counts once."""
    by_patient: dict[str, dict[object, ReadFilm]] = defaultdict(dict)
    for read in films:
        film = read.film
        by_patient[film.patient].setdefault((film.file, film.moment) if film.file else object(), read)
    courses = []
    for patient in sorted(by_patient, key=_natural_order):
        own = by_patient[patient].values()
        course = Course(patient, _points([read for read in own if not read.why_left_out]))
        course.left_out = [read for read in own if read.why_left_out]
        for previous, point in zip(course.points, course.points[1:], strict=False):
            point.previous = previous
            point.call = measure.margin.call(point.value - previous.value) if measure.margin else None
        courses.append(course)
    return courses


def in_days(moment: Moment) -> float:
    return moment.day + (moment.clock or 0)


def _points(films: Sequence[ReadFilm]) -> list[Point]:
    timed = [(read, read.film.moment) for read in films if read.film.moment]
    # A film with no time of day may be before or after the others of its day.
    vague = {moment.day: moment for _, moment in timed if moment.clock is None}
    points: dict[float, Point] = {}
    for read, moment in timed:
        moment = vague.get(moment.day, moment)
        day = round(in_days(moment), 6)
        points.setdefault(day, Point(day, moment, [])).films.append(read)
    return [points[day] for day in sorted(points)]


def _natural_order(patient: str) -> tuple[bool, list[str]]:
    """p2 comes before p10, and films of no patient come last."""
    return not patient, [part.zfill(30) if part.isdigit() else part for part in re.split(r"(\d+)", patient)]
