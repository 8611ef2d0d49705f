"""Choose the score from which a film counts as positive."""

from math import ceil

import numpy as np
import pandas as pd

from mavidh.errors import MavidhError
from mavidh.evaluation.metrics.intervals import known, repeats, values


def best_threshold(table: pd.DataFrame) -> float:
    """Youden's: the best sum of sensitivity and specificity, half-way to the next lower score."""
    labels, scores = _labelled_scores(table, 0, 1)
    levels, place = np.unique(-scores, return_inverse=True)
    gain = labels / labels.sum() - (1 - labels) / (1 - labels).sum()
    best = np.bincount(place, gain).cumsum().round(9).argmax()
    return float(-levels[best : best + 2].mean())


def threshold_for(
    table: pd.DataFrame, *, sensitivity: float | None = None, specificity: float | None = None
) -> float:
    """The threshold that just reaches the stated figure on the table's `label` and `score`.

    Scores from the threshold up are positive. It lies half-way to the next score, so that rounding moves no
    film across it. With neither figure it is `best_threshold`.
    """
    if sensitivity is not None and specificity is not None:
        raise MavidhError("A threshold is chosen for a sensitivity or for a specificity, not for both.")
    if sensitivity is not None:
        labels, scores = _labelled_scores(table, 1)
        last = -_reaching(-scores[labels == 1], sensitivity, "sensitivity")
        lower = scores[scores < last]
        return float((last + lower.max()) / 2 if len(lower) else last)
    if specificity is not None:
        labels, scores = _labelled_scores(table, 0)
        last = _reaching(scores[labels == 0], specificity, "specificity")
        higher = scores[scores > last]
        # Strictly above the last negative film, even when no score is higher.
        return float(
            max((last + higher.min()) / 2 if len(higher) else last + 1e-6, np.nextafter(last, np.inf))
        )
    return best_threshold(table)


def _labelled_scores(table: pd.DataFrame, *needed: int) -> tuple[np.ndarray, np.ndarray]:
    """The labels and scores of all repeats, end to end."""
    rows = known(table, "label", "score")
    labels, scores = values(table, "label")[rows], repeats(table, "score")[:, rows]
    for label in needed:
        if label not in labels:
            raise MavidhError(
                f"No threshold can be chosen: no scored film is labelled {('no', 'yes')[label]}."
            )
    return np.tile(labels, len(scores)), scores.ravel()


def _reaching(scores: np.ndarray, share: float, name: str) -> float:
    """The lowest of the scores that has at least this share of them at or below it."""
    if not 0 < share <= 1:
        raise MavidhError(f"A {name} must be above 0 and at most 1, not {share}.")
    # 0.07 * 100 is a little over 7.
    return np.sort(scores)[max(ceil(round(share * len(scores), 9)), 1) - 1]
