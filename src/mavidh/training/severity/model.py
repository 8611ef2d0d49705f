"""What every severity model offers, so that cross-validation and the bundle need know no more of it."""

from dataclasses import dataclass
from pathlib import Path
from typing import Protocol, Self

import numpy as np
import pandas as pd

from mavidh.tasks.scale import Scale
from mavidh.tasks.task import Task


@dataclass(frozen=True)
class Targets:
    """What a model gives. It is settled on the whole cohort, so that every fold's model gives the same."""

    task: Task
    findings: list[str]  # columns of the `scales`, or the names of features that are used as they are
    scales: list[Scale]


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
