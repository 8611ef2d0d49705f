"""Cross-validate the severity model on the training cohort, and log how it did."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
import pandas as pd
from threadpoolctl import threadpool_limits

from mavidh.errors import MavidhError
from mavidh.evaluation.cross_validation import OutOfFold, cross_validate
from mavidh.evaluation.metrics.out_of_fold import out_of_fold_metrics
from mavidh.evaluation.metrics.thresholds import best_threshold
from mavidh.evaluation.report.figures import out_of_fold_figures
from mavidh.evaluation.report.plotting import save
from mavidh.evaluation.tables import OUT_OF_FOLD, write_table
from mavidh.inference.manifest import FeatureLayout
from mavidh.stages.extract import Extracted
from mavidh.stages.left_out import log_left_out
from mavidh.stages.settings import Settings
from mavidh.tasks.scale import Scale, is_rated
from mavidh.tasks.task import Task
from mavidh.tracking.runs import Run
from mavidh.training.severity.findings import FindingsLearner
from mavidh.training.severity.frozen_features import FrozenFeatures

_SMALL_TABLE = 5e6  # values: about a thousand films of the study


@dataclass(frozen=True)
class Validated:
    model: FrozenFeatures  # not yet fitted
    out_of_fold: OutOfFold
    table: pd.DataFrame
    threshold: float | None


def severity_model(
    learner: FindingsLearner,
    task: Task,
    features: np.ndarray,
    films: pd.DataFrame,
    layout: FeatureLayout,
    scales: Sequence[Scale],
) -> FrozenFeatures:
    """With no classifier yet, so that a sweep's scorers can share the rest."""
    if films.reindex(columns=[task.target])[task.target].nunique() < 2:
        raise MavidhError(
            f"Too many training films were refused: the {len(films)} that are left have one {task.target}."
        )
    targets = learner.targets(films, layout, task, scales)
    if task.scale and task.scale not in targets.scales:
        raise MavidhError(
            f"These `findings` learn no ratings, so none can be {task.target}: use findings=ratings."
        )
    return FrozenFeatures(features, layout, targets, learner)


def unlearnt_scales(model: FrozenFeatures, films: pd.DataFrame, scales: Sequence[Scale]) -> list[str]:
    """A line for each scale that the films are rated on, and that the model will not give."""
    unlearnt = [scale for scale in scales if scale not in model.targets.scales]
    patients = {scale.name: films["patient"][is_rated(films, [scale])].nunique() for scale in unlearnt}
    return [
        f"{name} is not learnt ({count} training patient{'s have' if count > 1 else ' has'} it):"
        " the score is only ranked against it."
        for name, count in patients.items()
        if count
    ]


def validate(settings: Settings, model: FrozenFeatures, films: pd.DataFrame, seen: np.ndarray) -> Validated:
    """`seen` is as in `Extracted`."""
    # On small tables, NumPy's and SciPy's idle threads spin and take the cores from each other.
    with threadpool_limits(1 if model.features.size < _SMALL_TABLE else None, "blas"):
        out_of_fold = cross_validate(model, films, **dict(settings.cv)).without(seen)
    table = out_of_fold.table()
    return Validated(model, out_of_fold, table, None if settings.task.scale else best_threshold(table))


def log_validation(validated: Validated, extracted: Extracted, scales: Sequence[Scale], run: Run) -> None:
    table, threshold, task = validated.table, validated.threshold, validated.model.targets.task
    metrics = out_of_fold_metrics(table, task, scales, threshold) | {"cv/refused": len(extracted.refused)}
    run.log_metrics(metrics | ({} if threshold is None else {"threshold": threshold}))
    log_left_out(extracted.dropped, run)
    with TemporaryDirectory() as scratch:
        write_table(table, Path(scratch, OUT_OF_FOLD))
        for name, figure in out_of_fold_figures(table, task, threshold).items():
            save(figure, Path(scratch, "cv", f"{name}.png"))
        run.log_folder(Path(scratch))
