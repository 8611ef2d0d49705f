"""Statistics for many resamples at once.

A statistic takes `weights`, (resamples, films), which say how often each film was drawn, and gives one
value for each resample: NaN where it is undefined.
"""

from collections.abc import Callable

import numpy as np
from numpy.typing import ArrayLike

#: Takes the weights, the truth and the predictions.
Statistic = Callable[[np.ndarray, np.ndarray, np.ndarray], np.ndarray]

FEWEST_FILMS = 3  # for a correlation, since any two films are perfectly correlated
_LIMITS_OF_AGREEMENT = 1.96  # standard deviations


def mean(weights: np.ndarray, values: ArrayLike) -> np.ndarray:
    return _ratio(np.vecdot(weights, np.asarray(values, float)), weights.sum(1))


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
    xy, xx, yy = (np.einsum("ij,ij,ij->i", weights, *pair) for pair in ((x, y), (x, x), (y, y)))
    return _ratio(xy, np.sqrt(xx * yy))


def pearson(weights: np.ndarray, first: ArrayLike, second: ArrayLike) -> np.ndarray:
    x, y = np.asarray(first, float), np.asarray(second, float)
    covariance = mean(weights, x * y) - mean(weights, x) * mean(weights, y)
    return _ratio(covariance, np.sqrt(_variance(weights, x) * _variance(weights, y))).clip(-1, 1)


def mae(weights: np.ndarray, truth: np.ndarray, predicted: np.ndarray) -> np.ndarray:
    return mean(weights, np.abs(predicted - truth))


def bias(weights: np.ndarray, truth: np.ndarray, predicted: np.ndarray) -> np.ndarray:
    """Above 0 where the predictions are too high."""
    return mean(weights, predicted - truth)


def lower_limit(weights: np.ndarray, truth: np.ndarray, predicted: np.ndarray) -> np.ndarray:
    """Bland and Altman's lower limit of agreement. About 95% of the errors lie between the two limits."""
    return bias(weights, truth, predicted) - _LIMITS_OF_AGREEMENT * _deviation(weights, predicted - truth)


def upper_limit(weights: np.ndarray, truth: np.ndarray, predicted: np.ndarray) -> np.ndarray:
    return bias(weights, truth, predicted) + _LIMITS_OF_AGREEMENT * _deviation(weights, predicted - truth)


def kappa(weights: np.ndarray, first: ArrayLike, second: ArrayLike) -> np.ndarray:
    """Cohen's kappa with quadratic weights, on ratings rounded to whole points.

    With these weights it follows from the means and variances, so no confusion matrix is needed.
    """
    x, y = np.round(np.asarray(first, float)), np.round(np.asarray(second, float))
    by_chance = _variance(weights, x) + _variance(weights, y) + mean(weights, x - y) ** 2
    return 1 - _ratio(mean(weights, (x - y) ** 2), by_chance)


def class_accuracy(weights: np.ndarray, truth: np.ndarray, predicted: np.ndarray) -> np.ndarray:
    """The share of films whose nearest class is the rated one."""
    return mean(weights, np.round(truth) == np.round(predicted))


def brier(weights: np.ndarray, labels: np.ndarray, scores: np.ndarray) -> np.ndarray:
    return mean(weights, (scores - labels) ** 2)


def over_repeats(
    statistic: Statistic, weights: np.ndarray, truth: np.ndarray, scores: np.ndarray
) -> np.ndarray:
    """The mean of each repeat's statistic; `scores` is (repeats, films).

    The statistic of their mean score would be an ensemble's, which is better than the model that is served.
    """
    return np.mean([statistic(weights, truth, repeat) for repeat in scores], axis=0)


def _ratio(top: np.ndarray, bottom: np.ndarray) -> np.ndarray:
    return np.divide(top, bottom, out=np.full(len(top), np.nan), where=bottom > 0)


def _variance(weights: np.ndarray, values: np.ndarray) -> np.ndarray:
    squares = mean(weights, values**2)
    variance = squares - mean(weights, values) ** 2
    # Equal values leave a rounding error, which a correlation would be divided by.
    return np.where(variance > 1e-12 * squares, variance, 0)


def _deviation(weights: np.ndarray, values: np.ndarray) -> np.ndarray:
    """The sample's standard deviation, with Bessel's correction."""
    count = weights.sum(1)
    return np.sqrt(_variance(weights, values) * _ratio(count, count - 1))


def _by_value(weights: np.ndarray, values: ArrayLike) -> tuple[np.ndarray, np.ndarray]:
    """The weight on each distinct value, in rising order; and which of them each film has."""
    values = np.asarray(values, float)
    _, place, counts = np.unique(values, return_inverse=True, return_counts=True)
    ordered = weights[:, np.argsort(values)]
    if len(counts) == len(values):  # scores seldom tie, and adding up runs of one is most of a report's time
        return ordered, place
    return np.add.reduceat(ordered, counts.cumsum() - counts, axis=1), place


def _classes_by_score(
    weights: np.ndarray, labels: ArrayLike, scores: ArrayLike
) -> tuple[np.ndarray, np.ndarray]:
    positive = np.asarray(labels) == 1
    return _by_value(weights * positive, scores)[0], _by_value(weights * ~positive, scores)[0]


def _centred_ranks(weights: np.ndarray, values: ArrayLike) -> np.ndarray:
    totals, place = _by_value(weights, values)
    return (totals.cumsum(1) - totals / 2)[:, place] - weights.sum(1, keepdims=True) / 2
