"""The table of steps that `mavidh timeline` writes."""

import csv
from collections.abc import Iterator, Sequence
from pathlib import Path

from mavidh.csv_cells import as_cell, csv_line
from mavidh.errors import MavidhError
from mavidh.review.course import Course, Point, ReadFilm
from mavidh.review.measure import Measure

COLUMNS = [
    *("patient", "time", "previous_time", "days", "scale", "value", "low", "high", "change", "least_change"),
    *("call", "flagged", "note", "file", "model"),
]

Cell = str | float | None


def steps_csv(courses: Sequence[Course], measure: Measure, model: str) -> str:
    """A row for each point, with the step that led to it, and one for each film that is left out."""
    lines = [csv_line(COLUMNS)]
    for course in courses:
        for row in _rows(course, measure):
            row |= {"patient": course.patient, "scale": measure.name, "model": model}
            lines.append(csv_line(_text(row.get(name)) for name in COLUMNS))
    return "".join(lines)


def check_steps_replaceable(path: Path) -> None:
    if path.is_dir():
        raise MavidhError(f"{path} is a folder, and --output takes the name of a CSV file.")
    if path.is_file() and path.stat().st_size:
        with path.open(encoding="utf-8", errors="replace", newline="") as file:
            rows = csv.reader(file)
            if file.readline() != csv_line(COLUMNS) or any(len(row) != len(COLUMNS) for row in rows if row):
                raise MavidhError(
                    f"{path} exists and is not a table of steps as `mavidh timeline` writes it,"
                    " or has been added to. Choose another name."
                )


def _rows(course: Course, measure: Measure) -> Iterator[dict[str, Cell]]:
    yield from (_of_point(point, measure) for point in course.points)
    yield from map(_of_left_out, course.left_out)


def _of_point(point: Point, measure: Measure) -> dict[str, Cell]:
    low, high = point.interval or (None, None)
    row: dict[str, Cell] = {"time": point.moment.written, "value": point.value, "low": low, "high": high}
    row |= {"flagged": str(point.flagged), "file": " | ".join(read.film.name for read in point.films)}
    if point.previous is None:
        return row | {"note": "; ".join(["the first film", *point.notes])}
    notes = point.notes if point.call else [f"no call: {measure.no_calls}", *point.notes]
    return row | {
        "previous_time": point.previous.moment.written,
        "days": point.day - point.previous.day,
        "change": point.change,
        "least_change": measure.margin.least_change if measure.margin else None,
        "call": point.call,
        "note": "; ".join(notes),
    }


def _of_left_out(read: ReadFilm) -> dict[str, Cell]:
    film, reading = read.film, read.reading
    low, high = reading.interval or (None, None)
    row: dict[str, Cell] = {"time": film.moment.written if film.moment else None, "file": film.name}
    row |= {"value": reading.value, "low": low, "high": high, "note": f"left out: {read.why_left_out}"}
    return row if reading.value is None else row | {"flagged": str(reading.flagged)}


def _text(cell: Cell) -> str:
    if cell is None:
        return ""
    return as_cell(cell) if isinstance(cell, str) else f"{cell:z.4f}".rstrip("0").removesuffix(".")
