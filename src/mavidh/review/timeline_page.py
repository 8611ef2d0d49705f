"""The page of `mavidh timeline`: a chart and a table for each patient."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from math import ceil, floor, log10

from mavidh.review.course import Course, in_days
from mavidh.review.measure import Measure
from mavidh.review.pages import render
from mavidh.tasks.margin import COVERAGE
from mavidh.tasks.scale import Scale

_MOST_TICKS = 7


@dataclass(frozen=True)
class Chart:
    """Places one course's days and values in a drawing of `width` by `height`."""

    scale: Scale
    first: float
    last: float
    is_dated: bool

    width, height, right, top, bottom = 560, 230, 545, 14, 186

    @property
    def left(self) -> int:
        return 14 + 7 * min(14, max(len(label) for label, _ in self.y_ticks))

    def x(self, day: float) -> float:
        share = (day - self.first) / (self.last - self.first) if self.last > self.first else 0.5
        return round(self.left + 14 + share * (self.right - self.left - 28), 1)

    def y(self, value: float) -> float:
        return round(self.bottom - self.scale.share(value) * (self.bottom - self.top), 1)

    @property
    def x_ticks(self) -> list[tuple[str, float]]:
        origin = self.first if self.is_dated else 0
        return [(f"{day:g}", origin + day) for day in _ticks(self.first - origin, self.last - origin)]

    @property
    def y_ticks(self) -> list[tuple[str, float]]:
        if self.scale.classes:
            return [(name, place) for place, name in enumerate(self.scale.classes)]
        low, high = self.scale.total_range
        inner = [tick for tick in _ticks(low, high) if 0.08 < self.scale.share(tick) < 0.92]
        return [(f"{value:g}", value) for value in (low, *inner, high)]


def timeline_page(courses: Sequence[Course], measure: Measure, model: str, intended_use: str) -> str:
    return render(
        "timeline.html",
        charted=[(course, _chart(course, measure.scale)) for course in courses],
        measure=measure,
        places=1 if measure.scale.total_range[1] - measure.scale.total_range[0] > 3 else 2,
        summary=summarise(courses),
        model=model,
        intended_use=intended_use,
        coverage=f"{COVERAGE:.0%}",
        in_days=in_days,
    )


def summarise(courses: Sequence[Course]) -> str:
    """Such as "2 patients, 5 steps: 1 worse, 4 no clear change; 1 film left out"."""
    calls = Counter(point.call for course in courses for point in course.points[1:])
    patients = sum(bool(course.patient) for course in courses)
    text = f"{_count(patients, 'patient')}, {_count(calls.total(), 'step')}"
    if called := [f"{calls[call]} {call}" for call in ("worse", "better", "no clear change") if calls[call]]:
        text += f": {', '.join(called)}"
    left_out = sum(len(course.left_out) for course in courses)
    return f"{text}; {_count(left_out, 'film')} left out" if left_out else text


def _count(number: int, noun: str) -> str:
    return f"{number} {noun}{'s' * (number != 1)}"


def _chart(course: Course, scale: Scale) -> Chart | None:
    if not course.points:
        return None
    refused = [in_days(read.film.moment) for read in course.left_out if read.film.moment]
    days = [*(point.day for point in course.points), *refused]
    return Chart(scale, min(days), max(days), course.points[0].moment.is_date)


def _ticks(low: float, high: float) -> list[float]:
    """Round numbers from `low` to `high`."""
    if high <= low:
        return [low]
    power = 10 ** floor(log10((high - low) / _MOST_TICKS))
    step = next(power * factor for factor in (1, 2, 5, 10) if (high - low) / (power * factor) <= _MOST_TICKS)
    step = max(step, 1) if high - low >= 2 else step
    return [number * step for number in range(ceil(low / step), floor(high / step + 1e-9) + 1)]
