"""What runs before any training: every check at once, then the removal of what cannot be used."""

from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import replace
from types import MappingProxyType
from typing import Any

import pandas as pd

from mavidh.data.checks.leaks import LeakError
from mavidh.data.checks.ledger import Ledger
from mavidh.data.checks.pooling import reunite_patients
from mavidh.data.checks.prepared import FAULT_COLUMNS, Prepared, faults_remain
from mavidh.data.checks.selection import select_films, select_masks
from mavidh.data.checks.survey import Survey
from mavidh.data.checks.targets import scale_problems, target_problems, with_scale
from mavidh.data.cohort import Cohort
from mavidh.data.labels import LabelSet, given
from mavidh.data.mask_sets.loaders import MaskSet
from mavidh.data.problems import DataError, Problem
from mavidh.errors import MavidhError
from mavidh.tasks.task import Task

__all__ = ["Examination", "Prepared", "faults_remain", "find_problems", "prepare_cohort", "prepare_data"]

_BINARY = Task()
_NO_REPORTS: Mapping[str, Cohort] = MappingProxyType({})


class Examination:
    """Checks the data and prepares it, in one pass, because classes are counted after films are left out.

    A model learns from `training` and `also_train`, and a segmenter from `masks`, if there are any. None
    may overlap `validation` or `also_report`. `labels` is the label set that a binary `task` is trained on.
    `prepared` is fit to use only if there are no `problems`; `leaks` says whether an overlap is among them.
    """

    def __init__(
        self,
        training: Cohort,
        validation: Cohort,
        masks: MaskSet | None,
        *,
        folds: int,
        labels: LabelSet = given,
        task: Task = _BINARY,
        also_train: Sequence[Cohort] = (),
        also_report: Mapping[str, Cohort] = _NO_REPORTS,
    ) -> None:
        if taken := sorted({"training", "validation", "masks"} & set(also_report)):
            raise MavidhError(f"A further cohort cannot be called {taken[0]}; give it another name.")
        ledger, survey = Ledger(), Survey()
        if training.split_from and training.split_from == validation.split_from:
            training, validation = reunite_patients(training, validation, survey)
        further = {f"training {number}": cohort for number, cohort in enumerate(also_train, 2)}
        by_role = _named_apart({"training": training, **further, "validation": validation, **also_report})
        by_role = {role: with_scale(cohort, task) for role, cohort in by_role.items()}
        reports = {role: by_role[role] for role in ("validation", *also_report)}
        learners = {f"training ({by_role[role].name})": by_role[role] for role in further}

        # Overlap is sought among all the rows: a film that cannot be used still shows whose the others are.
        against = list(reports.values())
        trained = select_films({"training": by_role["training"], **learners}, against, ledger, survey)
        reports = {role: select_films({role: reports[role]}, [], ledger, survey).cohort for role in reports}
        ledger.problems += scale_problems(list(by_role.values()), task)
        ledger.problems += target_problems(
            trained.cohort, reports["validation"], task=task, labels=labels, folds=folds
        )
        sources = {"training": trained.source, "ratings": trained.ratings}
        faulty: list[tuple[str, ...]] = []
        if masks is not None:
            masked = select_masks(
                masks, trained, against, ledger, survey, skip_unusable=training.skip_unusable
            )
            masks, sources["masks"], faulty = masked.masks, masked.source, masked.faulty_files

        faulty = [(file, "", "", refusal) for file, refusal in survey.refusals().items()] + faulty
        faulty_files = pd.DataFrame(faulty, columns=FAULT_COLUMNS, dtype=str)
        self.problems, self.leaks = ledger.sorted_problems(), ledger.leaks
        self.prepared = Prepared(trained.cohort, reports, masks, ledger.dropped(), faulty_files, sources)


def find_problems(
    training: Cohort, validation: Cohort, masks: MaskSet | None, **options: Any
) -> list[Problem]:
    """Everything that would stop `prepare_data`. The arguments are `Examination`'s."""
    return Examination(training, validation, masks, **options).problems


def prepare_data(training: Cohort, validation: Cohort, masks: MaskSet | None, **options: Any) -> Prepared:
    """Raises one `DataError` that lists every problem: a `LeakError` when an overlap is among them."""
    examination = Examination(training, validation, masks, **options)
    if examination.problems:
        raise (LeakError if examination.leaks else DataError)(examination.problems)
    return examination.prepared


def prepare_cohort(cohort: Cohort) -> tuple[Cohort, pd.DataFrame]:
    """One cohort on its own, with each film's `digest` and `signature`, and the rows that were left out.

    Those are as in `Prepared.dropped`, with the cohort's name as their `set`. Raises `DataError` for its
    files, cells and repeated pictures, unless it skips them. It needs no labels or ratings.
    """
    ledger = Ledger()
    prepared = select_films({cohort.name: cohort}, [], ledger, Survey()).cohort
    if ledger.problems:
        raise DataError(ledger.sorted_problems())
    return prepared, ledger.dropped()


def _named_apart(by_role: Mapping[str, Cohort]) -> dict[str, Cohort]:
    """Cohorts that share a name, such as train/films.csv and test/films.csv, get their role after it."""
    counts = Counter(cohort.name for cohort in by_role.values())
    return {
        role: _renamed(cohort, f"{cohort.name} ({role})") if counts[cohort.name] > 1 else cohort
        for role, cohort in by_role.items()
    }


def _renamed(cohort: Cohort, name: str) -> Cohort:
    problems = tuple(replace(problem, source=name) for problem in cohort.problems)
    return replace(cohort, name=name, problems=problems)
