"""Agreement with radiologists' ratings, on patients that the model has not seen."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass

import numpy as np
import pandas as pd

from mavidh.evaluation.metrics.comparison import Comparison, rivals
from mavidh.evaluation.metrics.intervals import Interval, repeats, resample
from mavidh.evaluation.metrics.statistics import mean, spearman
from mavidh.evaluation.naming import under

TOTALS = ("brixia", "extent", "opacity")
# The rating on whose scale a peer answers. Any other peer is ranked against each rating.
_SCALES = {
    "peer_junior": "brixia",
    "peer_bsnet": "brixia",
    "peer_cohen_extent": "extent",
    "peer_cohen_opacity": "opacity",
}


@dataclass(frozen=True)
class Agreement:
    """With one rating. A model that does not predict it is ranked by its score, and has no error."""

    films: pd.DataFrame  # `patient`, `rating` and `prediction`
    spearman: Interval
    mae: Interval | None
    spearman_against: dict[str, Comparison]
    mae_against: dict[str, Comparison]

    def metrics(self) -> dict[str, float]:
        metrics = {"films": float(len(self.films))} | self.spearman.metrics("spearman")
        metrics |= self.mae.metrics("mae") if self.mae else {}
        for statistic, comparisons in {"spearman": self.spearman_against, "mae": self.mae_against}.items():
            for name, comparison in comparisons.items():
                metrics |= under(name, comparison.metrics(statistic))
        return metrics


def agreements(
    films: pd.DataFrame, controls: Mapping[str, pd.DataFrame], resamples: int
) -> dict[str, Agreement]:
    """For each rating that scored films have. `controls` are out-of-fold tables of the same films."""
    rated = [name for name in TOTALS if films[name][films["score"].notna()].nunique() > 1]
    return {name: _agreement(films, name, controls, resamples) for name in rated}


def _agreement(
    films: pd.DataFrame, rating: str, controls: Mapping[str, pd.DataFrame], resamples: int
) -> Agreement:
    column = f"predicted_{rating}" if f"predicted_{rating}" in films else "score"
    truth, ours = films[rating].to_numpy(), repeats(films, column)
    known = np.isfinite(truth + ours[0])

    def resampled(statistic: Callable, predictions: np.ndarray, rows: np.ndarray) -> np.ndarray:
        weights = resample(films["patient"][rows], resamples)
        return np.mean([statistic(weights, truth[rows], each[rows]) for each in predictions], axis=0)

    def compare(statistic: Callable, theirs: np.ndarray) -> Comparison:
        rows = known & np.isfinite(theirs[0])
        first, second = resampled(statistic, ours, rows), resampled(statistic, theirs, rows)
        count, patients = int(rows.sum()), films["patient"][rows].nunique()
        return Comparison.of(
            first, second, films=count, patients=patients, more_is_better=statistic is spearman
        )

    peers = [
        name for name in rivals(films) if name.startswith("peer_") and _SCALES.get(name, rating) == rating
    ]
    others = {name: repeats(films, name) for name in peers if films[name][known].count() > 2}
    others |= {name: repeats(table, column) for name, table in controls.items()}
    on_scale = [name for name in others if column != "score" and (name in _SCALES or name in controls)]
    return Agreement(
        pd.DataFrame({"patient": films["patient"], "rating": truth, "prediction": films[column]})[known],
        spearman=Interval.of(resampled(spearman, ours, known)),
        mae=Interval.of(resampled(_mae, ours, known)) if column != "score" else None,
        spearman_against={name: compare(spearman, theirs) for name, theirs in others.items()},
        mae_against={name: compare(_mae, others[name]) for name in on_scale},
    )


def _mae(weights: np.ndarray, truth: np.ndarray, predicted: np.ndarray) -> np.ndarray:
    return mean(weights, np.abs(predicted - truth))
