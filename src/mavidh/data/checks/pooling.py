"""Put several cohorts in one table."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np
import pandas as pd

from mavidh.data.checks.leaks import find_overlap, merge_patients
from mavidh.data.checks.survey import Survey
from mavidh.data.cohort import Cohort
from mavidh.data.columns import Columns
from mavidh.data.splits import divide_cohort


def pool(cohorts: Sequence[Cohort]) -> Cohort:
    """All their films in turn, with a column `cohort` if there are several.

    A user's own tables draw their patient ids from one register, as they do in the leak check. Each public
    set has its own, so its name goes before its ids.
    """
    if len(cohorts) == 1:
        return cohorts[0]
    tables = []
    for cohort in cohorts:
        patients = cohort.films["patient"]
        if cohort.builtin:
            patients = patients.mask(patients != "", f"{cohort.split_from or cohort.name}/" + patients)
        tables.append(cohort.films.assign(patient=patients, cohort=cohort.name))
    return _joined(" + ".join(cohort.name for cohort in cohorts), cohorts, tables)


def reunite_patients(training: Cohort, validation: Cohort, survey: Survey) -> tuple[Cohort, Cohort]:
    """The two parts of a split, with every patient who shares a picture with the second moved into it.

    The copies then lie in one cohort, where they are a repeat and not a leak.
    """
    shared = find_overlap(training.films, validation.films, by_patient=False, survey=survey)
    if shared.empty:
        return training, validation
    whole = _joined(training.split_from, [training, validation], [training.films, validation.films])
    count = len(training.films)
    patients = merge_patients(whole.films, survey=survey)["patient"]
    held_out = patients.isin(set(patients[count:]) - {""}) | (patients.index >= count)
    held_out.loc[shared.index] = True  # also where a row names no patient
    order = np.argsort(whole.films["row"].to_numpy(), kind="stable")
    parts = divide_cohort(replace(whole, films=whole.films.iloc[order]), held_out.to_numpy()[order])
    return replace(parts[0], name=training.name), replace(parts[1], name=validation.name)


def _joined(name: str, cohorts: Sequence[Cohort], tables: Sequence[pd.DataFrame]) -> Cohort:
    films = pd.concat(tables, ignore_index=True)
    for subset in Columns.of(films).subsets.values():
        films[subset] = films[subset].eq(True)
    return Cohort(
        name,
        films,
        builtin=all(cohort.builtin for cohort in cohorts),
        problems=tuple(problem for cohort in cohorts for problem in cohort.problems),
        passed_over=tuple(problem for cohort in cohorts for problem in cohort.passed_over),
        skip_unusable=cohorts[0].skip_unusable,
        scales=tuple(scale for cohort in cohorts for scale in cohort.scales),
        notes=tuple(note for cohort in cohorts for note in cohort.notes),
        unread=tuple(dict.fromkeys(column for cohort in cohorts for column in cohort.unread)),
    )
