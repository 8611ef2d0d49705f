"""95% intervals by bootstrap over patients, whose films are too alike to be drawn one by one.

A resample is a row of weights, one for each film, so that a statistic is computed for all resamples at once.
"""

from collections.abc import Mapping
from dataclasses import dataclass
from functools import lru_cache
from itertools import count, takewhile

import numpy as np
import pandas as pd

from mavidh.data.columns import repeat_column
from mavidh.evaluation.metrics.statistics import Statistic, auroc, over_repeats

RESAMPLES = 2000


@dataclass(frozen=True)
class Interval:
    """All three are NaN where the statistic is undefined, as AUROC is with one class."""

    value: float
    low: float
    high: float

    @classmethod
    def of(cls, statistics: np.ndarray) -> Interval:
        """From a statistic for each row of `resample`. Resamples that leave it undefined are passed over."""
        value, resampled = float(statistics[0]), statistics[1:][np.isfinite(statistics[1:])]
        low, high = np.percentile(resampled, [2.5, 97.5]) if len(resampled) else (np.nan, np.nan)
        return cls(value, float(low), float(high))

    @property
    def defined(self) -> bool:
        return not np.isnan(self.value)

    @property
    def excludes_zero(self) -> bool:
        return self.low > 0 or self.high < 0

    def __format__(self, spec: str) -> str:
        return f"{self.value:{spec}} ({self.low:{spec}} to {self.high:{spec}})" if self.defined else "n/a"

    def metrics(self, name: str) -> dict[str, float]:
        metrics = {name: self.value, f"{name}_low": self.low, f"{name}_high": self.high}
        return {name: value for name, value in metrics.items() if not np.isnan(value)}


def interval_metrics(measures: Mapping[str, Interval]) -> dict[str, float]:
    """Each measure under its name, and its interval's ends as `NAME_low` and `NAME_high`."""
    return {key: value for name, measure in measures.items() for key, value in measure.metrics(name).items()}


def resample(patients: pd.Series, resamples: int = RESAMPLES, seed: int = 0) -> np.ndarray:
    """How often each film is drawn: (1 + resamples, films). The first row is the sample itself."""
    if not resamples or not len(patients):
        return np.ones((1 + resamples, len(patients)))
    owner, names = pd.factorize(patients, sort=True)
    return _draws(len(names), resamples, seed)[:, owner]


def values(films: pd.DataFrame, column: str) -> np.ndarray:
    """One for each film. All are NaN if the table lacks the column, as a cohort may lack a scale."""
    return films[column].to_numpy(float) if column in films else np.full(len(films), np.nan)


def repeats(films: pd.DataFrame, column: str) -> np.ndarray:
    """(repeats, films). A table that is not out of fold has one repeat."""
    names = takewhile(lambda name: name in films, (repeat_column(column, repeat) for repeat in count()))
    return np.array([values(films, name) for name in [*names] or [column]])


def known(films: pd.DataFrame, *columns: str) -> np.ndarray:
    """Which films have a value in all of these columns."""
    return np.logical_and.reduce([np.isfinite(values(films, column)) for column in columns])


def bootstrap(
    statistic: Statistic,
    films: pd.DataFrame,
    truth: str,
    column: str = "score",
    *,
    rows: np.ndarray | bool = True,
    resamples: int = RESAMPLES,
    seed: int = 0,
) -> np.ndarray:
    """The statistic of `column` against `truth`, on those of `rows` that have both: (1 + resamples,).

    Out of fold it is the mean of the repeats' statistics. Sweeps, the report, the gate and `mavidh compare`
    all measure through this function, so they give one figure.
    """
    rows = rows & known(films, truth, column)
    weights = resample(films["patient"][rows], resamples, seed)
    return over_repeats(statistic, weights, values(films, truth)[rows], repeats(films, column)[:, rows])


def auroc_interval(
    films: pd.DataFrame, column: str = "score", *, resamples: int = RESAMPLES, seed: int = 0
) -> Interval:
    """Over the films that have a `label` and a value in `column`. Out of fold, the repeats' mean."""
    return Interval.of(bootstrap(auroc, films, "label", column, resamples=resamples, seed=seed))


@lru_cache(maxsize=2)  # a report measures many statistics in turn on the same patients
def _draws(patients: int, resamples: int, seed: int) -> np.ndarray:
    draws = np.random.default_rng(seed).multinomial(patients, [1 / patients] * patients, resamples)
    return np.vstack([np.ones(patients), draws])
