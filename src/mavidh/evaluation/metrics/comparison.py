"""The model against other scores of the same films: controls, which should lose, peers, and other models."""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from mavidh.data.columns import Columns, prediction_column
from mavidh.evaluation.metrics.intervals import RESAMPLES, Interval, bootstrap, known, values
from mavidh.evaluation.metrics.statistics import Statistic, auroc, kappa, mae
from mavidh.tasks.task import Task

FEWEST_PATIENTS = 5  # a bootstrap of fewer is too sure of itself


def rivals(films: pd.DataFrame) -> list[str]:
    """The columns that hold another score for any of the films; peers first."""
    columns = Columns.of(films)
    return [name for name in (*columns.peers.values(), *columns.controls.values()) if films[name].count()]


@dataclass(frozen=True)
class Comparison:
    """One statistic for both scores, on the same films and the same resamples."""

    films: int
    ours: Interval
    theirs: Interval
    difference: Interval  # ours less theirs
    enough_patients: bool
    more_is_better: bool

    @classmethod
    def of(
        cls, ours: np.ndarray, theirs: np.ndarray, *, films: int, patients: int, more_is_better: bool = True
    ) -> Comparison:
        """From each one's statistic for each resample. `patients` are those of the smaller class."""
        intervals = Interval.of(ours), Interval.of(theirs), Interval.of(ours - theirs)
        return cls(films, *intervals, patients >= FEWEST_PATIENTS, more_is_better)

    @property
    def verdict(self) -> str:
        if not self.enough_patients:
            return "too few patients"
        if not self.difference.excludes_zero:
            return "no clear difference"
        return "model ahead" if (self.difference.value > 0) == self.more_is_better else "model behind"

    def metrics(self, statistic: str) -> dict[str, float]:
        return self.theirs.metrics(statistic) | self.difference.metrics(f"{statistic}_difference")


def compare(
    statistic: Statistic,
    truth: str,
    ours: tuple[pd.DataFrame, str],
    theirs: tuple[pd.DataFrame, str],
    *,
    rows: np.ndarray | bool = True,
    resamples: int = RESAMPLES,
) -> Comparison:
    """Each side is a table and its column of predictions. The tables hold the same films, row for row.

    The truth and the patients are read from ours. Films that either side left unanswered are passed over.
    """
    (films, column), (other, other_column) = ours, theirs
    rows = rows & known(films, truth, column) & known(other, other_column)
    other = other.assign(**{"patient": films["patient"].to_numpy(), truth: values(films, truth)})
    groups = [values(films, truth) == label for label in (0, 1)] if statistic is auroc else [True]
    return Comparison.of(
        bootstrap(statistic, films, truth, column, rows=rows, resamples=resamples),
        bootstrap(statistic, other, truth, other_column, rows=rows, resamples=resamples),
        films=int(rows.sum()),
        patients=min(films["patient"][rows & group].nunique() for group in groups),
        more_is_better=statistic is not mae,
    )


def compare_auroc(films: pd.DataFrame, rival: str, resamples: int) -> Comparison:
    return compare(auroc, "label", (films, "score"), (films, rival), resamples=resamples)


def paired_difference(
    films: pd.DataFrame, other: pd.DataFrame, task: Task, *, resamples: int = RESAMPLES
) -> Interval:
    """How much better `films` is scored than `other`, which holds the same films row for row.

    The figure is AUROC for a binary task, weighted kappa for an ordinal one, and for a continuous one the
    MAE as a share of the scale's range. Above 0 always means that `films` is better.
    """
    statistic = {"binary": auroc, "ordinal": kappa, "continuous": mae}[task.kind]
    column = prediction_column(task.target) if task.scale else "score"
    change = compare(statistic, task.target, (films, column), (other, column), resamples=resamples).difference
    if task.scale is None or statistic is not mae:
        return change
    low, high = task.scale.total_range
    # Subtracting from 0 keeps "no change" from being printed as -0.
    return Interval(*(0 - error / (high - low) for error in (change.value, change.high, change.low)))
