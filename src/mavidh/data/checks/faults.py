"""Faults of one cohort or table of films, each tied to its row."""

from collections.abc import Iterable, Iterator, Sequence

import pandas as pd

from mavidh.data.checks.survey import Survey
from mavidh.data.ratings import rating_ranges
from mavidh.tasks.scale import Scale

#: A film's index in its table, and what is wrong with it.
Fault = tuple[int, str]


def cell_faults(films: pd.DataFrame, scales: Sequence[Scale]) -> Iterator[Fault]:
    """Values that could be read, but cannot be right."""
    ranges = [rating_ranges(scale, films) for scale in scales]
    for position, film in zip(films.index, films.to_dict("records"), strict=True):
        for columns in ranges:
            off_scale = [
                f"{column} is {film[column]:g}, off its scale of {low:g} to {high:g}"
                for column, (low, high) in columns.items()
                if film[column] < low or film[column] > high
            ]
            # The later ones may only be sums or means of the first.
            yield from ((position, cause) for cause in off_scale[:1])
        if film["icu_release"] < film["icu_admission"]:
            yield position, "icu_release comes before icu_admission; both are days from the film to the event"


def spelling_faults(films: pd.DataFrame) -> Iterator[Fault]:
    """One patient who is written in two ways would fall into two folds."""
    spelling: dict[str, str] = {}
    for position, patient in zip(films.index, films["patient"], strict=True):
        if (first := spelling.setdefault(patient.casefold(), patient)) != patient:
            yield position, f"patients {patient} and {first} differ only in letter case; write one id one way"


def file_faults(films: pd.DataFrame, survey: Survey) -> Iterator[Fault]:
    """Files that are missing or unreadable."""
    for position, inspection in zip(films.index, survey.inspect(films["file"]), strict=True):
        if inspection.refusal:
            yield position, inspection.refusal


def duplicate_faults(films: pd.DataFrame, duplicates: Iterable[tuple[int, int]]) -> Iterator[Fault]:
    """Each later copy of a picture. `duplicates` is what `find_duplicates` gives."""
    first_copy: dict[int, int] = {}
    for later, earlier in sorted(duplicates):
        first_copy.setdefault(later, earlier)
    for later, earlier in first_copy.items():
        first = films.iloc[earlier]
        where = f"row {first['row']} ({first['name']})" if "row" in first else first["name"]
        if first.get("cohort") != films.iloc[later].get("cohort"):
            where += f" of {first['cohort']}"
        yield later, f"a duplicate: the same picture as {where}"
