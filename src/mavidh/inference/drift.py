"""Summaries of the training cohort, stored in the bundle, and how far a new batch of films is from them."""

import json
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import asdict, dataclass
from pathlib import Path
from statistics import NormalDist
from typing import Any, Self

import numpy as np

REFERENCE = "reference.json"
REFUSED, SCORE, MASK_QUALITY = "refused", "score", "mask quality"
FALSE_ALARMS = 0.05  # the chance that anything is said to have moved, when nothing has
SMALLEST_GAP = 0.1  # a large batch makes any gap significant

_LEVELS = np.arange(1, 20) / 20
_COMPONENTS = 3


@dataclass(frozen=True)
class Shift:
    """`before` and `after` are medians, or for refusals shares. `gap` is between shares of films."""

    measure: str
    before: float
    after: float
    gap: float
    limit: float

    @property
    def moved(self) -> bool:
        return bool(abs(self.gap) > self.limit)


@dataclass(frozen=True)
class Distribution:
    """Of one measure in the training cohort."""

    edges: list[float]  # every fifth percentile
    shares: list[float]  # of films at or below each edge; more than its level where values tie
    independent: float

    @classmethod
    def of(cls, values: np.ndarray, patients: Sequence[str]) -> Self:
        edges = np.quantile(values, _LEVELS)
        return cls(edges.tolist(), _shares(values, edges).tolist(), independent_films(patients))

    def shift(self, measure: str, values: np.ndarray, independent: float, alpha: float) -> Shift:
        """Kolmogorov and Smirnov's test, at the stored edges. A positive gap is a rise."""
        gaps = self.shares - _shares(values, self.edges)
        limit = np.sqrt(-np.log(alpha / 2) / 2 * (1 / self.independent + 1 / independent))
        median = self.edges[len(self.edges) // 2]
        return Shift(measure, median, float(np.median(values)), max(gaps, key=abs), max(limit, SMALLEST_GAP))


@dataclass(frozen=True)
class FeatureSpace:
    """An extractor has hundreds of features. These few numbers say where a film lies among them."""

    centre: list[float]
    spread: list[float]
    axes: list[list[float]]

    @classmethod
    def of(cls, features: np.ndarray) -> Self:
        centre, spread = features.mean(0, np.float64), features.std(0, np.float64)
        spread = np.maximum(spread, 0.1 * spread.mean() + 1e-9)  # a nearly dead feature would drown the rest
        scaled = (features - centre) / spread
        # Later axes are fitted to noise, along which unseen films spread less than the training films do.
        axes = np.linalg.svd(scaled, full_matrices=False)[2][:_COMPONENTS]
        return cls(centre.tolist(), spread.tolist(), axes.tolist())

    def measures(self, features: np.ndarray) -> dict[str, np.ndarray]:
        scaled = (features - self.centre) / self.spread
        along = {f"feature axis {number}": scaled @ axis for number, axis in enumerate(self.axes, 1)}
        return {"feature distance": np.sqrt(np.mean(scaled**2, axis=-1)), **along}


@dataclass(frozen=True)
class Reference:
    """No film's name, picture or features, and no patient's id."""

    films: int
    independent: float
    refused: float  # a share
    space: FeatureSpace
    measures: dict[str, Distribution]

    def write(self, folder: Path) -> None:
        (folder / REFERENCE).write_text(json.dumps(asdict(self)))

    @classmethod
    def read(cls, folder: Path) -> Self:
        fields = json.loads((folder / REFERENCE).read_bytes())
        measures = {name: Distribution(**each) for name, each in fields["measures"].items()}
        return cls(**fields | {"space": FeatureSpace(**fields["space"]), "measures": measures})

    def compare(self, scored: Sequence[Mapping[str, Any]], films: int, independent: float) -> list[Shift]:
        """`scored` has the measures of those of the `films` that were not refused."""
        alpha, share = FALSE_ALARMS / (len(self.measures) + 1), len(scored) / films
        shifts = [
            each.shift(name, np.array([film[name] for film in scored]), independent * share, alpha)
            for name, each in self.measures.items()
            if scored
        ]
        return [self._refusal_shift(1 - share, independent, alpha), *shifts]

    def _refusal_shift(self, refused: float, independent: float, alpha: float) -> Shift:
        """The test of two proportions."""
        sizes = np.array([self.independent, independent])
        pooled = np.average([self.refused, refused], weights=sizes)
        error = np.sqrt(pooled * (1 - pooled) * np.sum(1 / sizes))
        # With the continuity correction, one odd file in a small batch is no alarm.
        limit = NormalDist().inv_cdf(1 - alpha / 2) * error + np.sum(1 / sizes) / 2
        return Shift(REFUSED, self.refused, refused, refused - self.refused, limit)


def independent_films(patients: Iterable[str]) -> float:
    """How many independent films these are worth, if a patient's films are all alike (Kish's size)."""
    counts = np.unique(list(patients), return_counts=True)[1]
    return float(counts.sum() ** 2 / np.sum(counts**2))


def _shares(values: np.ndarray, edges: np.ndarray | list[float]) -> np.ndarray:
    # The margin keeps ties together, such as a tree's scores, however float32 has rounded them.
    return np.searchsorted(np.sort(values), np.add(edges, 1e-6), side="right") / len(values)
