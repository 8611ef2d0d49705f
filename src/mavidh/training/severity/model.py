"""What every severity model offers, so that cross-validation and the bundle need know no more of it."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Protocol, Self

import numpy as np
import pandas as pd

from mavidh.tasks.scale import ZONES, Scale
from mavidh.tasks.task import Task

MIN_PATIENTS = 5  # with fewer, a fold of the cross-validation may be left with none


@dataclass(frozen=True)
class Targets:
    """What a model gives. It is settled on the whole cohort, so that every fold's model gives the same."""

    task: Task
    columns: list[str]  # of the head: columns of the `scales`, or names of features that are used as they are
    scales: list[Scale]

    @property
    def findings(self) -> list[str]:
        """What a scorer reads: the columns, but a scale that rates each lung as a whole by its total."""
        totals = {name: scale.name for name, scale in self.scale_of.items() if len(scale.regions) <= 2}
        return list(dict.fromkeys(totals.get(column, column) for column in self.columns))

    @property
    def ratings(self) -> list[str]:
        """The columns, and the totals that are added up from them."""
        return list(dict.fromkeys([*self.columns, *(scale.name for scale in self.scales)]))

    @property
    def scale_of(self) -> dict[str, Scale]:
        return {column: scale for scale in self.scales for column in scale.ranges}

    @property
    def zones(self) -> dict[str, list[str]]:
        """Those that each column of the scales covers."""
        regions = {
            f"{scale.name}_{name}": zones for scale in self.scales for name, zones in scale.regions.items()
        }
        return {column: regions.get(column, list(ZONES)) for column in self.scale_of}


def rated_targets(films: pd.DataFrame, task: Task, scales: Sequence[Scale]) -> Targets:
    """Each scale that enough patients are rated on: its regions where those are rated, or else its total."""

    def is_rated(column: str) -> bool:
        return column in films and films["patient"][films[column].notna()].nunique() >= MIN_PATIENTS

    learnt, columns = [], []
    for scale in scales:
        by_region = bool(scale.regions) and all(map(is_rated, scale.region_columns))
        if by_region or is_rated(scale.name) or scale == task.scale:
            learnt.append(scale)
            columns += scale.region_columns if by_region else [scale.name]
    return Targets(task, columns, learnt)


class SeverityModel(Protocol):
    """`films` are rows of a prepared cohort. Any of their labels and ratings may be unknown."""

    @property
    def targets(self) -> Targets: ...

    def fit(self, films: pd.DataFrame) -> Self:
        """A fitted copy, which has learnt from these films and no others."""

    def predict(self, films: pd.DataFrame) -> dict[str, np.ndarray]:
        """For each film: its `score`, from 0 to 1, and each rating, by its column."""

    def export(self, folder: Path) -> None:
        """Write its files into a bundle."""
