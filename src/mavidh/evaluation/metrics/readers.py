"""How well the readers of a cohort agree with each other, which shows how close a model can hope to come."""

from dataclasses import dataclass
from itertools import combinations

import numpy as np
import pandas as pd

from mavidh.data.columns import Columns, reading_column
from mavidh.evaluation.metrics.intervals import Interval, interval_metrics, resample, values
from mavidh.evaluation.metrics.statistics import kappa, mae, mean, pearson
from mavidh.tasks.scale import Scale

_FEWEST_SHARED = 3  # films; any two are perfectly correlated


@dataclass(frozen=True)
class ReaderAgreement:
    """Each measure is the mean over pairs of readers, on the films that the pair shares."""

    readers: int
    films: int  # that some pair shares
    measures: dict[str, Interval]  # only those that the films define

    def metrics(self) -> dict[str, float]:
        return {"films": float(self.films)} | interval_metrics(self.measures)


def reader_agreement(
    films: pd.DataFrame, scale: Scale, column: str, resamples: int
) -> ReaderAgreement | None:
    """On one of the scale's columns. None unless two readers share three films."""
    readings = _readings(films, scale, column)
    shared = {
        (first, second): rows
        for first, second in combinations(readings, 2)
        if (rows := np.isfinite(readings[first] + readings[second])).sum() >= _FEWEST_SHARED
    }
    if not shared:
        return None
    used = np.any(list(shared.values()), axis=0)
    weights, measures = resample(films["patient"][used], resamples), {}
    for name, statistic in {"mae": mae, "pearson": pearson, "kappa": kappa}.items():
        by_pair = np.transpose(
            [
                statistic(weights[:, rows[used]], readings[first][rows], readings[second][rows])
                for (first, second), rows in shared.items()
            ]
        )
        if (measure := Interval.of(mean(np.isfinite(by_pair), np.nan_to_num(by_pair)))).defined:
            measures[name] = measure
    return ReaderAgreement(len({reader for pair in shared for reader in pair}), int(used.sum()), measures)


def _readings(films: pd.DataFrame, scale: Scale, column: str) -> dict[str, np.ndarray]:
    """By reader. A reader's total is added up from the regions where the table does not give it."""
    parts = scale.region_columns if column == scale.name else []
    columns, readings = Columns.of(films).readings, {}
    for reader in dict.fromkeys(reader for rating in (column, *parts) for reader in columns.get(rating, {})):
        given = values(films, reading_column(column, reader))
        regions = {part: values(films, reading_column(part, reader)) for part in parts}
        readings[reader] = np.where(np.isnan(given), scale.add_up(regions), given) if parts else given
    return readings
