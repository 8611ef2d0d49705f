"""Faults of one cohort or table of films, each tied to its row."""

from collections.abc import Iterator

import pandas as pd

from mavidh.data.cohort import RATINGS, Cohort
from mavidh.data.leaks import find_duplicates
from mavidh.data.problems import Problem
from mavidh.data.survey import Survey


def cohort_problems(cohort: Cohort, survey: Survey) -> Iterator[Problem]:
    films = cohort.films
    yield from cohort.problems
    yield from file_problems(cohort.name, films, survey, allow_duplicates=cohort.builtin)

    spelling: dict[str, str] = {}
    for film in films.to_dict("records"):
        causes = [
            f"{rating} is {film[rating]:g}, off its scale of 0 to {top:g}"
            for rating, top in RATINGS.items()
            if film[rating] < 0 or film[rating] > top
        ]
        patient = film["patient"]
        if (first := spelling.setdefault(patient.casefold(), patient)) != patient:
            causes.append(f"patients {patient} and {first} differ only in letter case; write one id one way")
        if film["icu_release"] < film["icu_admission"]:
            causes.append("icu_release comes before icu_admission; both are days from the film to the event")
        yield from (Problem(cohort.name, cause, film["row"], film["name"]) for cause in causes)


def file_problems(
    source: str, films: pd.DataFrame, survey: Survey, *, allow_duplicates: bool
) -> Iterator[Problem]:
    """Files that are missing or unreadable, and pictures that are there twice."""
    rows = films.to_dict("records")
    for film, inspection in zip(rows, survey.inspect(films["file"]), strict=True):
        if inspection.refusal:
            yield Problem(source, inspection.refusal, film.get("row"), film["name"])
    if allow_duplicates:
        return
    first_copy: dict[int, int] = {}
    for later, earlier in sorted(find_duplicates(films, survey=survey)):
        first_copy.setdefault(later, earlier)
    for later, earlier in first_copy.items():
        film, first = rows[later], rows[earlier]
        where = f"row {first['row']} ({first['name']})" if "row" in first else first["name"]
        yield Problem(source, f"a duplicate: the same picture as {where}", film.get("row"), film["name"])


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
