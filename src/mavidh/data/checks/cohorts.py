"""Faults of one cohort or table of films, each tied to its row."""

from collections.abc import Iterable, Iterator

import pandas as pd

from mavidh.data.checks.survey import Survey
from mavidh.data.cohort import RATINGS, Cohort
from mavidh.data.problems import Problem

#: A film's position in its table, and what is wrong with it.
Fault = tuple[int, str]


def cell_faults(cohort: Cohort) -> Iterator[Fault]:
    """Values that could be read, but cannot be right."""
    spelling: dict[str, str] = {}
    for position, film in enumerate(cohort.films.to_dict("records")):
        for rating, top in RATINGS.items():
            if film[rating] < 0 or film[rating] > top:
                yield position, f"{rating} is {film[rating]:g}, off its scale of 0 to {top:g}"
        patient = film["patient"]
        if (first := spelling.setdefault(patient.casefold(), patient)) != patient:
            yield position, f"patients {patient} and {first} differ only in letter case; write one id one way"
        if film["icu_release"] < film["icu_admission"]:
            yield position, "icu_release comes before icu_admission; both are days from the film to the event"


def file_faults(films: pd.DataFrame, survey: Survey) -> Iterator[Fault]:
    """Files that are missing or unreadable."""
    for position, inspection in enumerate(survey.inspect(films["file"])):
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
        yield later, f"a duplicate: the same picture as {where}"


def class_problems(
    source: str, patients: pd.Series, labels: pd.Series, *, need: int, why: str
) -> list[Problem]:
    """Each class must have `need` patients."""
    if labels.isna().all():
        return [Problem(source, "no film has a label; add or map the column that the labels are taken from")]
    counts = {label: patients[labels == value].nunique() for label, value in (("yes", 1), ("no", 0))}
    return [
        Problem(source, f"too few patients are labelled {label}: {count}, and {why} at least {need}")
        for label, count in counts.items()
        if count < need
    ]
