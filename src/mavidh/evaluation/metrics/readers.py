"""How well the readers of a cohort agree with each other, which shows how close a model can hope to come."""

from dataclasses import dataclass
from itertools import combinations

import numpy as np
import pandas as pd

from mavidh.data.columns import Columns
from mavidh.evaluation.metrics.intervals import Interval, interval_metrics, resample, values
from mavidh.evaluation.metrics.statistics import FEWEST_FILMS, kappa, mae, mean, pearson


@dataclass(frozen=True)
class ReaderAgreement:
    """Each measure is the mean over pairs of readers, on the films that the pair shares."""

    readers: int
    films: int  # that some pair shares
    measures: dict[str, Interval]  # only those that the films define

    def metrics(self) -> dict[str, float]:
        return {"films": float(self.films)} | interval_metrics(self.measures)


def reader_agreement(films: pd.DataFrame, rating: str, resamples: int) -> ReaderAgreement | None:
    """On the column `rating`. None unless two readers share three films."""
    columns = Columns.of(films).readings.get(rating, {})
    readings = {reader: values(films, column) for reader, column in columns.items()}
    shared = {
        (first, second): rows
        for first, second in combinations(readings, 2)
        if (rows := np.isfinite(readings[first] + readings[second])).sum() >= FEWEST_FILMS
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
