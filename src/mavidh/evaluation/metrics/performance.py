"""How well one score tells the labels of a set of films."""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from mavidh.evaluation.metrics.intervals import Interval, bootstrap, interval_metrics, resample
from mavidh.evaluation.metrics.statistics import auroc, average_precision, brier, mean

#: Where a table has this column, the score's level is judged by it: the site's calibration, out of fold.
HELD_OUT_SCORE = "held_out_score"
_CALIBRATION_BINS = 5


@dataclass(frozen=True)
class Performance:
    counts: dict[str, float]
    measures: dict[str, Interval]  # those that the labelled, scored films define
    calibration: list[tuple[float, Interval]]  # each bin's mean score, and its share of positives

    def metrics(self) -> dict[str, float]:
        return self.counts | interval_metrics(self.measures)


def performance(
    films: pd.DataFrame, threshold: float | None, resamples: int, *, probability: bool = True
) -> Performance:
    """A film with no `score` was refused.

    Give no `threshold` if the labels are not the outcome that the scores were fitted to. The scores' level
    then means nothing, and only their ranking is measured. The Brier score and calibration are measured only
    for a score that is a `probability`.
    """
    known = films.dropna(subset=["label", "score"])
    labels, scores = known["label"].to_numpy(), known.get(HELD_OUT_SCORE, known["score"]).to_numpy()
    # Refusing the hard films would otherwise raise the AUROC.
    worst = films.assign(score=films["score"].fillna(2 - 3 * films["label"]))
    statistics = {
        "auroc": bootstrap(auroc, films, "label", resamples=resamples),
        "average_precision": bootstrap(average_precision, films, "label", resamples=resamples),
        "auroc_refusals_as_errors": bootstrap(auroc, worst, "label", resamples=resamples),
    }
    weights, calibration = resample(known["patient"], resamples), []
    if threshold is not None:
        right = positive(known, threshold) == labels
        statistics["sensitivity"] = mean(weights * (labels == 1), right)
        statistics["specificity"] = mean(weights * (labels == 0), right)
        statistics["accuracy"] = mean(weights, right)
    if threshold is not None and probability:
        bins = _bins(scores)
        statistics["brier"] = brier(weights, labels, scores)
        statistics["calibration_error"] = mean(
            weights @ bins.T, np.abs(_by_bin(weights, bins, scores - labels))
        )
        statistics["calibration_offset"] = mean(weights, scores - labels)
        calibration = [(scores[rows].mean(), Interval.of(mean(weights * rows, labels))) for rows in bins]
    measures = {name: Interval.of(figures) for name, figures in statistics.items() if np.isfinite(figures[0])}
    return Performance(_counts(films), measures, calibration)


def positive(films: pd.DataFrame, threshold: float) -> np.ndarray:
    """Which films reach the threshold. A film's own, in the column `threshold`, comes before this one."""
    own = films["threshold"].fillna(threshold) if "threshold" in films else threshold
    return (films["score"] >= own).to_numpy()


def _counts(films: pd.DataFrame) -> dict[str, float]:
    refused = films["score"].isna()
    counts: dict[str, float] = {}
    parts = {"": films, "_positive": films[films["label"] == 1], "_negative": films[films["label"] == 0]}
    for suffix, part in parts.items():
        counts[f"films{suffix}"], counts[f"patients{suffix}"] = len(part), part["patient"].nunique()
        counts[f"refused{suffix}"] = refused[part.index].sum()
        counts[f"refusal_rate{suffix}"] = refused[part.index].mean()
    return counts


def _bins(scores: np.ndarray) -> np.ndarray:
    """(bins, films), of about equal size. Tied scores share a bin."""
    place = np.searchsorted(np.sort(scores), scores) * _CALIBRATION_BINS // max(len(scores), 1)
    return place == np.unique(place)[:, None]


def _by_bin(weights: np.ndarray, bins: np.ndarray, values: np.ndarray) -> np.ndarray:
    return (weights * values) @ bins.T / np.maximum(weights @ bins.T, 1)
