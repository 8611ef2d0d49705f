"""95% intervals by bootstrap over patients, whose films are too alike to be drawn one by one.

A resample is a row of weights, one for each film, so that a statistic is computed for all resamples at once.
"""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from mavidh.evaluation.metrics.statistics import auroc, over_repeats

RESAMPLES = 2000


@dataclass(frozen=True)
class Interval:
    """All three are NaN where the statistic is undefined, as AUROC is with one class."""

    value: float
    low: float
    high: float

    @classmethod
    def of(cls, statistics: np.ndarray) -> "Interval":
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


def resample(patients: pd.Series, resamples: int = RESAMPLES, seed: int = 0) -> np.ndarray:
    """How often each film is drawn: (1 + resamples, films). The first row is the sample itself."""
    owner, names = pd.factorize(patients, sort=True)
    if not len(names):
        return np.zeros((1 + resamples, 0))
    draws = np.random.default_rng(seed).multinomial(len(names), [1 / len(names)] * len(names), resamples)
    return np.vstack([np.ones(len(names)), draws])[:, owner]


def repeats(films: pd.DataFrame, column: str) -> np.ndarray:
    """(repeats, films). A table that is not out of fold has one repeat."""
    each = [name for name in films if name.startswith(f"{column}@")]
    return films[each or [column]].to_numpy(float).T


def auroc_interval(
    films: pd.DataFrame, column: str = "score", *, resamples: int = RESAMPLES, seed: int = 0
) -> Interval:
    """Over the films that have a `label` and a value in `column`. Out of fold, the repeats' mean."""
    known = films.dropna(subset=["label", column])
    weights = resample(known["patient"], resamples, seed)
    return Interval.of(over_repeats(auroc, weights, known["label"], repeats(known, column)))


def paired_auroc_difference(
    films: pd.DataFrame, first: str, second: str, *, resamples: int = RESAMPLES, seed: int = 0
) -> Interval:
    """The AUROC of `first` less that of `second`, on the films that both scored and the same resamples."""
    known = films.dropna(subset=["label", first, second])
    weights, labels = resample(known["patient"], resamples, seed), known["label"]
    return Interval.of(auroc(weights, labels, known[first]) - auroc(weights, labels, known[second]))
