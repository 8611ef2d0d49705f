"""The model against other scores of the same films: controls, which should lose, and peers."""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from mavidh.evaluation.metrics.intervals import Interval, resample
from mavidh.evaluation.metrics.statistics import auroc

_FEWEST_PATIENTS = 5  # a bootstrap of fewer is too sure of itself


def rivals(films: pd.DataFrame) -> list[str]:
    """The columns that hold another score for any of the films; peers first."""
    columns = [name for kind in ("peer_", "control_") for name in films if name.startswith(kind)]
    return [name for name in columns if films[name].notna().any()]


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
    ) -> "Comparison":
        """From each one's statistic for each resample. `patients` are those of the smaller class."""
        intervals = Interval.of(ours), Interval.of(theirs), Interval.of(ours - theirs)
        return cls(films, *intervals, patients >= _FEWEST_PATIENTS, more_is_better)

    @property
    def verdict(self) -> str:
        if not self.enough_patients:
            return "too few patients"
        if not self.difference.excludes_zero:
            return "no clear difference"
        return "model ahead" if (self.difference.value > 0) == self.more_is_better else "model behind"

    def metrics(self, statistic: str) -> dict[str, float]:
        return self.theirs.metrics(statistic) | self.difference.metrics(f"{statistic}_difference")


def compare_auroc(films: pd.DataFrame, rival: str, resamples: int) -> Comparison:
    known = films.dropna(subset=["label", "score", rival])
    weights = resample(known["patient"], resamples)
    ours, theirs = (auroc(weights, known["label"], known[each]) for each in ("score", rival))
    fewest = min(known["patient"][known["label"] == label].nunique() for label in (0, 1))
    return Comparison.of(ours, theirs, films=len(known), patients=fewest)
