"""The gate's comparison of a version's answers with the champion's, film for film."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from typing import Self

import numpy as np
import pandas as pd

from mavidh.data.columns import prediction_column
from mavidh.errors import MavidhError
from mavidh.evaluation.metrics.comparison import FEWEST_PATIENTS, paired_difference
from mavidh.registry.checks import learnt
from mavidh.registry.evidence import VALIDATION, Evidence
from mavidh.registry.gate import Gate
from mavidh.registry.verdict import Check, Figure
from mavidh.tasks.scale import built_in_scales
from mavidh.tasks.task import Task

COMPARABLE = "comparable with the champion"


@dataclass(frozen=True)
class Pairing:
    """One of a version's cohorts, and the champion's answers for the same films, row for row."""

    cohort: str
    task: Task
    ours: pd.DataFrame
    theirs: pd.DataFrame

    @classmethod
    def find(cls, evidence: Evidence, champion: Evidence) -> Self:
        """The validation cohort if it will do, and else the largest, preferring those with no learnt film.

        The champion may have scored the films under any name, and among others: a validation cohort is often
        a part of a table, and `mavidh evaluate` scores a table whole. Raises if there is no such cohort.
        """
        task = evidence.task
        if _describe(task) != _describe(champion.task):
            raise MavidhError(
                f"the champion predicts {_describe(champion.task)}, and this version {_describe(task)}:"
                " train it under another name, or give --force"
            )
        pairings = [
            cls(cohort, task, *tables)
            for cohort, films in evidence.cohorts.items()
            for others in champion.cohorts.values()
            if (tables := _row_for_row(films, others, task.target))
        ]
        if not pairings:
            raise MavidhError(
                f"the champion was scored on other films or labels: {_remedy(evidence, champion)}"
            )
        return min(
            pairings, key=lambda pair: (pair.cohort != VALIDATION, learnt(pair.ours).any(), -len(pair.ours))
        )

    def checks(self, gate: Gate) -> Iterator[Check]:
        found = f"on the {len(self.ours)} films of {self.cohort}"
        if count := learnt(self.theirs).sum():
            found += f"; the champion learnt from {count} of them, which flatters it"
        yield Check(COMPARABLE, found)
        figures = Figure.ends("difference", paired_difference(self.ours, self.theirs, self.task))
        bedside = self.ours["projection"] == "AP"
        figures["ap_films/difference"] = Figure.of(
            paired_difference(self.ours[bedside], self.theirs[bedside], self.task)
        )
        if any(rule.metric == "ratings/difference" for rule in gate.paired_rules):
            figures["ratings/difference"] = self._ratings_difference()
        yield from (rule.check(figures[rule.metric]) for rule in gate.paired_rules)

    def _ratings_difference(self) -> Figure:
        """The fall in relative MAE, on the built-in scale where it is least."""
        ours, shared = self.ours, set(self.ours) & set(self.theirs)
        changes = {
            name: paired_difference(ours, self.theirs, Task(scale))
            for name, scale in built_in_scales().items()
            if not scale.classes and name in ours and prediction_column(name) in shared
            if ours["patient"][ours[name].notna()].nunique() >= FEWEST_PATIENTS
        }
        if not (defined := [name for name, change in changes.items() if change.defined]):
            return Figure(np.nan, "too few patients have a rating that both models give")
        figure = Figure.of(changes[worst := min(defined, key=lambda name: changes[name].value)])
        return replace(figure, detail=f"{figure.detail} in {worst}")


def _row_for_row(
    films: pd.DataFrame, others: pd.DataFrame, target: str
) -> tuple[pd.DataFrame, pd.DataFrame] | None:
    """None unless `others` has all the `films` with the same truth, and that truth can tell models apart."""
    if target not in films or target not in others or films[target].nunique() < 2:
        return None
    # By content, since names and order may change. A picture that is listed twice pairs in turn.
    ordered = (table.sort_values(["digest", target]) for table in (films, others))
    ours, theirs = (table.set_index(["digest", table.groupby("digest").cumcount()]) for table in ordered)
    if not ours.index.isin(theirs.index).all():
        return None
    theirs = theirs.loc[ours.index]
    if not np.allclose(ours[target], theirs[target], equal_nan=True):
        return None
    return ours.reset_index(drop=True), theirs.reset_index(drop=True)


def _describe(task: Task) -> str:
    """Equal for tasks whose answers mean the same, whatever their scales' titles and instructions."""
    if task.scale is None:
        return "a binary outcome"
    answers = ", ".join(task.scale.classes) or "{:g} to {:g}".format(*task.scale.total_range)
    return f"{task.scale.name} ({answers})"


def _remedy(evidence: Evidence, champion: Evidence) -> str:
    data = evidence.run.config().get("data") or {}
    validation = data.get("validation") or {"csv": None}
    table = validation.get("csv")
    if table is None and "csv" in validation:  # one table, split by patient
        table = (data.get("training") or {}).get("csv") or data.get("csv")
    if table:
        return f"run {champion.evaluate_command(str(table))}"
    return f"run {champion.evaluate_command('TABLE')}, with the table of this version's validation films"
