"""What every fit and sweep trial measures on its out-of-fold table."""

from collections.abc import Iterable

import numpy as np
import pandas as pd

from mavidh.data.columns import prediction_column
from mavidh.evaluation.metrics.agreement import Rating, rating_measures
from mavidh.evaluation.metrics.intervals import (
    RESAMPLES,
    auroc_interval,
    bootstrap,
    interval_metrics,
    known,
    repeats,
    values,
)
from mavidh.evaluation.metrics.statistics import (
    FEWEST_FILMS,
    Statistic,
    auroc,
    average_precision,
    brier,
    kappa,
    mae,
    mean,
    pearson,
    spearman,
)
from mavidh.evaluation.naming import under
from mavidh.tasks.scale import Scale
from mavidh.tasks.task import Task


def out_of_fold_metrics(
    table: pd.DataFrame, task: Task, scales: Iterable[Scale], threshold: float | None
) -> dict[str, float]:
    """The `cv/` metrics, without intervals. Those that the films leave undefined are left out.

    Each is computed on all the films of a repeat, then averaged over the repeats.
    """
    judged = known(table, task.target, "score")
    metrics = {"films": float(judged.sum()), "patients": table["patient"][judged].nunique()}
    if task.scale is None or {0, 1} <= set(values(table, "label")):
        metrics |= _label_metrics(table, task, threshold)
    for scale in scales:
        metrics |= _rating_metrics(table, scale)
    if task.scale:
        metrics |= _target_metrics(table, task.scale)
    return {f"cv/{name}": float(value) for name, value in metrics.items() if np.isfinite(value)}


def cross_validated_intervals(
    table: pd.DataFrame, task: Task, resamples: int = RESAMPLES
) -> dict[str, float]:
    """The `cv/` metrics of the task's own target, with their intervals' ends and as the report names them.

    A severity model keeps these, so that it can be judged in a run that has no out-of-fold table.
    """
    metrics = auroc_interval(table, resamples=resamples).metrics("auroc")
    if task.scale:
        measures = rating_measures(table, Rating(task.scale, task.target), resamples)
        metrics |= under(task.target, interval_metrics(measures))
    return out_of_fold_metrics(table, task, [], None) | under("cv", metrics)


def projection_score(films: pd.DataFrame) -> pd.Series:
    """Sick patients get bedside AP films, so this scores well without seeing any lungs."""
    return films["projection"].map({"AP": 1.0, "PA": 0.0}).astype(float).fillna(0.5)


def _label_metrics(table: pd.DataFrame, task: Task, threshold: float | None) -> dict[str, float]:
    bedside = table["projection"].eq("AP").to_numpy()
    projection = table[["patient", "label"]].assign(score=projection_score(table))
    metrics = {
        "auroc": _value(auroc, table, "label"),
        "auroc_standard_error": _standard_error(auroc, table, "label"),
        "ap_films/auroc": _value(auroc, table, "label", rows=bedside),
        "projection_auroc": _value(auroc, projection, "label", rows=known(table, "score")),
        "average_precision": _value(average_precision, table, "label"),
    }
    if task.kind == "binary":  # a rating task's score is no probability
        metrics["brier"] = _value(brier, table, "label")
    if threshold is not None:
        metrics["accuracy"] = _value(
            lambda weights, labels, scores: mean(weights, (scores >= threshold) == labels), table, "label"
        )
    return metrics


def _rating_metrics(table: pd.DataFrame, scale: Scale) -> dict[str, float]:
    name, predicted = scale.name, prediction_column(scale.name)
    if known(table, name).sum() < FEWEST_FILMS:
        return {}
    return {
        f"score_{name}_spearman": _value(spearman, table, name),
        f"{name}_spearman": _value(spearman, table, name, predicted),
        f"{name}_mae": _value(mae, table, name, predicted),
    }


def _target_metrics(table: pd.DataFrame, scale: Scale) -> dict[str, float]:
    name, predicted, (low, high) = scale.name, prediction_column(scale.name), scale.total_range
    statistics = {"mae": mae, "spearman": spearman, "pearson": pearson, "kappa": kappa}
    metrics = {key: _value(statistic, table, name, predicted) for key, statistic in statistics.items()}
    metrics["relative_mae"] = metrics["mae"] / (high - low)
    for key in ("mae", "kappa"):
        metrics[f"{key}_standard_error"] = _standard_error(statistics[key], table, name, predicted)
    return {f"{name}_{key}": value for key, value in metrics.items()}


def _value(
    statistic: Statistic,
    table: pd.DataFrame,
    truth: str,
    column: str = "score",
    rows: np.ndarray | bool = True,
) -> float:
    return bootstrap(statistic, table, truth, column, rows=rows, resamples=0)[0]


def _standard_error(statistic: Statistic, table: pd.DataFrame, truth: str, column: str = "score") -> float:
    """From the spread between folds. Repeats reuse the same films, so they do not shrink it."""
    rows, predictions = known(table, truth, column), repeats(table, column)
    folds = np.array([table[f"fold_{repeat}"] for repeat in range(len(predictions))])
    numbers = np.arange(folds.max() + 1)[:, None]
    by_fold = [
        statistic(1.0 * (held_out_by[rows] == numbers), values(table, truth)[rows], predicted[rows])
        for held_out_by, predicted in zip(folds, predictions, strict=True)
    ]
    return float(pd.Series(np.concatenate(by_fold)).std() / np.sqrt(len(numbers)))
