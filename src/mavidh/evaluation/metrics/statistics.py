"""Statistics for many resamples at once.

Each takes `weights`, (resamples, films), which say how often each film was drawn, and gives one value for
each resample: NaN where it is undefined.
"""

from collections.abc import Callable

import numpy as np
from numpy.typing import ArrayLike


def mean(weights: np.ndarray, values: ArrayLike) -> np.ndarray:
    return _ratio((weights * np.asarray(values, float)).sum(1), weights.sum(1))


def auroc(weights: np.ndarray, labels: ArrayLike, scores: ArrayLike) -> np.ndarray:
    positives, negatives = _classes_by_score(weights, labels, scores)
    beaten = negatives.cumsum(1) - negatives / 2
    return _ratio((positives * beaten).sum(1), positives.sum(1) * negatives.sum(1))


def average_precision(weights: np.ndarray, labels: ArrayLike, scores: ArrayLike) -> np.ndarray:
    positives, negatives = _classes_by_score(weights, labels, -np.asarray(scores, float))
    precision = positives.cumsum(1) / np.maximum((positives + negatives).cumsum(1), 1)
    return _ratio((positives * precision).sum(1), positives.sum(1) * negatives.any(1))


def spearman(weights: np.ndarray, first: ArrayLike, second: ArrayLike) -> np.ndarray:
    x, y = _centred_ranks(weights, first), _centred_ranks(weights, second)
    return _ratio((weights * x * y).sum(1), np.sqrt((weights * x * x).sum(1) * (weights * y * y).sum(1)))


def over_repeats(
    statistic: Callable, weights: np.ndarray, truth: ArrayLike, scores: np.ndarray
) -> np.ndarray:
    """The mean of each repeat's statistic; `scores` is (repeats, films).

    The statistic of their mean score would be an ensemble's, which is better than the model that is served.
    """
    return np.mean([statistic(weights, truth, repeat) for repeat in scores], axis=0)


def _ratio(top: np.ndarray, bottom: np.ndarray) -> np.ndarray:
    return np.divide(top, bottom, out=np.full(len(top), np.nan), where=bottom > 0)


def _by_value(weights: np.ndarray, values: ArrayLike) -> tuple[np.ndarray, np.ndarray]:
    """The weight on each distinct value, in rising order; and which of them each film has."""
    values = np.asarray(values, float)
    _, place, counts = np.unique(values, return_inverse=True, return_counts=True)
    return np.add.reduceat(weights[:, np.argsort(values)], counts.cumsum() - counts, axis=1), place


def _classes_by_score(
    weights: np.ndarray, labels: ArrayLike, scores: ArrayLike
) -> tuple[np.ndarray, np.ndarray]:
    positive = np.asarray(labels) == 1
    return _by_value(weights * positive, scores)[0], _by_value(weights * ~positive, scores)[0]


def _centred_ranks(weights: np.ndarray, values: ArrayLike) -> np.ndarray:
    totals, place = _by_value(weights, values)
    return (totals.cumsum(1) - totals / 2)[:, place] - weights.sum(1, keepdims=True) / 2
