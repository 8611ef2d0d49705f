"""Whether a cohort has enough labels or ratings for the task."""

from collections.abc import Sequence
from dataclasses import replace

import pandas as pd

from mavidh.data.cohort import Cohort
from mavidh.data.columns import resembles
from mavidh.data.labels import LabelSet
from mavidh.data.outcome import Outcome
from mavidh.data.problems import Problem
from mavidh.data.table.notes import mapping
from mavidh.tasks.scale import Scale
from mavidh.tasks.task import Task


def with_scale(cohort: Cohort, task: Task) -> Cohort:
    """A user's own loader may return the task's column without knowing its scale."""
    if task.scale is None or any(scale.name == task.target for scale in cohort.scales):
        return cohort
    return replace(cohort, scales=(*cohort.scales, task.scale))


def scale_problems(cohorts: Sequence[Cohort], task: Task) -> list[Problem]:
    """One name must mean one scale in all of a run's cohorts, or their ratings would be mixed."""
    first = {task.target: (task.scale, "the task")} if task.scale else {}
    problems = []
    for cohort in cohorts:
        for scale in cohort.scales:
            other, owner = first.setdefault(scale.name, (scale, cohort.name))
            if (scale.ranges, scale.classes) != (other.ranges, other.classes):
                cause = f"its ratings are on another scale called {scale.name} than that of {owner}"
                problems.append(Problem(cohort.name, f"{cause}; give your own scale another name"))
    return problems


def target_problems(
    training: Cohort, validation: Cohort, *, task: Task, labels: LabelSet, folds: int
) -> list[Problem]:
    """Of the films that are kept. The other report cohorts need no labels or ratings."""
    if task.scale:
        found = _rating_problems(training, task.scale, need=folds, why=f"{folds} folds need", must_vary=True)
        held_out = _rating_problems(validation, task.scale, need=1, why="evaluation needs")
    else:
        found = _class_problems(training, labels(training.films), need=folds, why=f"{folds} folds need")
        outcome = Outcome.of(validation.films, labels)
        held_out = _class_problems(validation, outcome.labels, need=1, why="evaluation needs")
    # A column that one table lacks is missing from both of its parts.
    told = {problem.cause for problem in found} if validation.split_from else set()
    return found + [problem for problem in held_out if problem.cause not in told]


def _class_problems(cohort: Cohort, labels: pd.Series, *, need: int, why: str) -> list[Problem]:
    """Each class must have `need` patients."""
    if labels.isna().all():
        cause = "no film has a label; add or map the column that the labels are taken from"
        if cohort.scales:
            cause += f", or predict a rating with task={cohort.scales[0].name}"
        return [Problem(cohort.name, cause + _unread(cohort, "label"))]
    patients = cohort.films["patient"]
    counts = {label: patients[labels == value].nunique() for label, value in (("yes", 1), ("no", 0))}
    return [
        Problem(cohort.name, f"too few patients are labelled {label}: {count}, and {why} at least {need}")
        for label, count in counts.items()
        if count < need
    ]


def _rating_problems(
    cohort: Cohort, scale: Scale, *, need: int, why: str, must_vary: bool = False
) -> list[Problem]:
    rated = cohort.films.reindex(columns=["patient", scale.name]).dropna()
    if rated.empty:
        regions = f", or all of {', '.join(scale.region_columns)}" if scale.regions else ""
        cause = f"no film has a rating on {scale.title}; give the column {scale.name}{regions}"
        return [Problem(cohort.name, cause + _unread(cohort, scale.name))]
    causes = []
    if (count := rated["patient"].nunique()) < need:
        causes.append(f"too few patients are rated on {scale.title}: {count}, and {why} at least {need}")
    if must_vary and rated[scale.name].nunique() == 1:
        causes.append(f"every rated film has the same {scale.name}, so there is nothing to learn")
    return [Problem(cohort.name, cause) for cause in causes]


def _unread(cohort: Cohort, target: str) -> str:
    if not cohort.unread:
        return ""
    likeliest = next((column for column in cohort.unread if resembles(column, target)), "COLUMN")
    columns = ", ".join(cohort.unread)
    return f". These columns were not read: {columns}. To use one, add {mapping(target, likeliest)}"
