"""How well one score tells the labels of a set of films."""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from mavidh.evaluation.metrics.intervals import Interval, auroc_interval, resample
from mavidh.evaluation.metrics.statistics import auroc, average_precision, mean

_CALIBRATION_BINS = 5


@dataclass(frozen=True)
class Performance:
    counts: dict[str, float]
    measures: dict[str, Interval]  # over the films that have a label and were not refused
    calibration: list[tuple[float, Interval]]  # each bin's mean score, and its share of positives

    def metrics(self) -> dict[str, float]:
        intervals = (each.metrics(name) for name, each in self.measures.items())
        return self.counts | {name: value for each in intervals for name, value in each.items()}


def performance(films: pd.DataFrame, threshold: float | None, resamples: int) -> Performance:
    """A film with no `score` was refused.

    Give no `threshold` if the labels are not the outcome that the scores were fitted to. The scores' level
    then means nothing, and only their ranking is measured.
    """
    known = films.dropna(subset=["label", "score"])
    labels, scores = known["label"].to_numpy(), known["score"].to_numpy()
    weights = resample(known["patient"], resamples)
    # Refusing the hard films would otherwise raise the AUROC.
    worst = films.assign(score=films["score"].fillna(2 - 3 * films["label"]))
    measures = {
        "auroc": Interval.of(auroc(weights, labels, scores)),
        "average_precision": Interval.of(average_precision(weights, labels, scores)),
        "auroc_refusals_as_errors": auroc_interval(worst, resamples=resamples),
    }
    if threshold is None:
        return Performance(_counts(films), measures, [])
    right, bins = (scores >= threshold) == labels, _bins(scores)
    statistics = {
        "sensitivity": mean(weights * (labels == 1), right),
        "specificity": mean(weights * (labels == 0), right),
        "accuracy": mean(weights, right),
        "brier": mean(weights, (scores - labels) ** 2),
        "calibration_error": mean(weights @ bins.T, np.abs(_by_bin(weights, bins, scores - labels))),
        "calibration_offset": mean(weights, scores - labels),
    }
    measures |= {name: Interval.of(each) for name, each in statistics.items()}
    calibration = [(scores[each].mean(), Interval.of(mean(weights * each, labels))) for each in bins]
    return Performance(_counts(films), measures, calibration)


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
