"""What runs before any training: every check at once, then the removal of known overlaps."""

from collections.abc import Callable
from dataclasses import dataclass, replace

import pandas as pd

from mavidh.data.cohort import Cohort
from mavidh.data.cohort_checks import class_problems, cohort_problems, file_problems
from mavidh.data.labels import given
from mavidh.data.leaks import PATIENT_OF_MATCH, LeakError, merge_patients, without_overlap
from mavidh.data.mask_checks import inspect_masks
from mavidh.data.mask_sets import MaskSet
from mavidh.data.problems import DataError, Problem
from mavidh.data.survey import Survey

__all__ = ["DataError", "Prepared", "Problem", "find_problems", "prepare_data"]

LabelSet = Callable[[pd.DataFrame], pd.Series]

_DROPPED = ["set", "file", "name", "patient", "evidence", "match", "similarity"]


@dataclass(frozen=True, eq=False)
class Prepared:
    """Data that is fit to train on; each table of films has gained a `digest` column.

    `dropped` has the built-in rows that were left out: their `set` ("training" or "masks"), `file`, `name`
    and `patient`, the `evidence` against them, and for an overlap its `match` and `similarity`.
    """

    training: Cohort
    validation: Cohort
    masks: MaskSet
    dropped: pd.DataFrame


def find_problems(
    training: Cohort, validation: Cohort, masks: MaskSet, *, folds: int, labels: LabelSet = given
) -> list[Problem]:
    """Everything that would stop `prepare_data`. `labels` is the label set that training will use."""
    return _Examination(training, validation, masks, folds, labels).problems


def prepare_data(
    training: Cohort, validation: Cohort, masks: MaskSet, *, folds: int, labels: LabelSet = given
) -> Prepared:
    """Raises one `DataError` that lists every problem: a `LeakError` when an overlap is among them."""
    examination = _Examination(training, validation, masks, folds, labels)
    if examination.problems:
        raise (LeakError if examination.leaks else DataError)(examination.problems)
    return examination.prepared


class _Examination:
    """Checking and preparing are one pass, because classes are counted after the overlap is gone."""

    def __init__(self, training: Cohort, validation: Cohort, masks: MaskSet, folds: int, labels: LabelSet):
        self.problems: list[Problem] = []
        self.leaks = False
        self._survey = Survey()
        self._dropped: list[pd.DataFrame] = []
        if training.name == validation.name:  # such as train/films.csv and test/films.csv
            training, validation = _renamed(training, "training"), _renamed(validation, "validation")
        self._validation = validation

        self.problems += cohort_problems(training, self._survey)
        films = merge_patients(training.films, survey=self._survey) if training.builtin else training.films
        patient_of = dict(zip(films["file"], films["patient"], strict=True))
        kept = self._without_overlap(films, "training", training.name, builtin=training.builtin)
        leaked = set(films["patient"]) - set(kept["patient"])
        self.problems += class_problems(
            training.name, kept["patient"], labels(kept), need=folds, why=f"{folds} folds need"
        )

        self.problems += cohort_problems(validation, self._survey)
        held_out = validation.films
        self.problems += class_problems(
            validation.name, held_out["patient"], given(held_out), need=1, why="evaluation needs"
        )

        self.prepared = Prepared(
            replace(training, films=self._with_digests(kept)),
            replace(validation, films=self._with_digests(held_out)),
            replace(masks, films=self._usable_masks(masks, patient_of, leaked)),
            pd.concat(self._dropped, ignore_index=True)[_DROPPED],
        )
        sources = list(dict.fromkeys(problem.source for problem in self.problems))
        self.problems.sort(key=lambda problem: (sources.index(problem.source), problem.row or float("inf")))

    def _usable_masks(self, masks: MaskSet, patient_of: dict[str, str], leaked: set[str]) -> pd.DataFrame:
        source = masks.name if masks.builtin else "masks"
        films = masks.films
        self.problems += masks.problems
        self.problems += file_problems(source, films, self._survey, allow_duplicates=masks.builtin)

        # The training cohort knows best whose film this is: it has the patients' other films too.
        films = films.assign(patient=films["file"].map(patient_of).fillna(films["patient"]).astype(str))
        self.problems += [
            Problem(source, "the table of patients gives this film none, or more than one", name=name)
            for name in films.loc[films["patient"] == "", "name"]
        ]
        if masks.builtin:
            films = merge_patients(films, survey=self._survey)
        films = self._without_overlap(films, "masks", source, builtin=masks.builtin)
        if masks.builtin:
            related = films["file"].map(patient_of).isin(leaked)
            self._dropped.append(films[related].assign(set="masks", evidence=PATIENT_OF_MATCH, match=""))
            films = films[~related]

        inspected = inspect_masks(films, self._survey)
        faulty = inspected["fault"] != ""
        faults = films.assign(set="masks", evidence=inspected["fault"], match="")[faulty]
        if masks.builtin:  # nobody can be asked to mend a public mask
            self._dropped.append(faults)
        else:
            self.problems += [
                Problem(source, row["evidence"], name=row["name"]) for _, row in faults.iterrows()
            ]
        if masks.builtin and faulty.all():
            self.problems.append(Problem(source, "no film with a usable mask is left to train on"))
        return films.assign(digest=inspected["digest"])[~faulty]

    def _without_overlap(self, films: pd.DataFrame, role: str, name: str, *, builtin: bool) -> pd.DataFrame:
        try:
            kept, dropped = without_overlap(
                films, self._validation, builtin=builtin, name=name, survey=self._survey
            )
        except LeakError as error:
            self.problems += error.problems
            self.leaks = True
            kept, dropped = films, pd.DataFrame(columns=_DROPPED)
        self._dropped.append(dropped.assign(set=role))
        return kept

    def _with_digests(self, films: pd.DataFrame) -> pd.DataFrame:
        return films.assign(digest=[inspection.digest for inspection in self._survey.inspect(films["file"])])


def _renamed(cohort: Cohort, role: str) -> Cohort:
    name = f"{cohort.name} ({role})"
    return replace(
        cohort, name=name, problems=tuple(replace(found, source=name) for found in cohort.problems)
    )
