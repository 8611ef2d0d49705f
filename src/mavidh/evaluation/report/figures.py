"""Figures of scores. Every trial of a sweep draws some, so they are kept cheap."""

from collections.abc import Mapping

import numpy as np
import pandas as pd
from matplotlib.figure import Figure

from mavidh.evaluation.analyses.groups import label_groups, shown_groups
from mavidh.evaluation.metrics.agreement import Rating, rated_films
from mavidh.evaluation.metrics.performance import positive
from mavidh.evaluation.report.plotting import ORANGE, boxes, count_matrix, entitle, grid, panels, show_film
from mavidh.evaluation.report.rating_plots import MARGINS, plots_of
from mavidh.tasks.task import Task

_BOX_MARGINS = (0.7, 0.7, 0.1, 0.35)


def out_of_fold_figures(table: pd.DataFrame, task: Task, threshold: float | None) -> dict[str, Figure]:
    """What a fit or a sweep's trial logs under `cv/`, by the file's stem.

    They are `confusion` and `boxes`, or for a continuous task `scatter` and `bland_altman`.
    """
    if task.scale is None:
        assert threshold is not None, "a binary task has a threshold"
        return {
            "confusion": confusion_matrices({"out of fold": table}, threshold),
            "boxes": label_boxes(table, threshold),
        }
    rating, figures = Rating(task.scale, task.target), {}
    for name, plot in plots_of(rating).items():
        figures[name], (axes,) = panels(1, 1, width=4, height=3.6, margins=MARGINS)
        plot(axes, rating, rated_films(table, rating))
    return figures


def confusion_matrices(cohorts: Mapping[str, pd.DataFrame], threshold: float) -> Figure:
    """One for each table of `label` and `score`. A table's own `threshold` column comes before this one."""
    figure, axes = grid(len(cohorts), width=3.2, height=3, margins=(0.55, 0.4, 0.25, 0.35))
    for panel, (title, films) in zip(axes, cohorts.items(), strict=True):
        scored = films.dropna(subset="score")
        groups, found = label_groups(scored), positive(scored, threshold)
        counts = np.array([[np.sum(rows & ~found), np.sum(rows & found)] for rows in groups.values()])
        sides = [f"score < {threshold:.2f}", f"score ≥ {threshold:.2f}"]
        count_matrix(panel, counts, list(groups), ["negative", "positive"] if "threshold" in films else sides)
        entitle(panel, title)
    return figure


def label_boxes(films: pd.DataFrame, threshold: float, title: str = "out of fold") -> Figure:
    figure, (axes,) = panels(1, 1, width=3.4, height=3.2, margins=_BOX_MARGINS)
    boxes(axes, title, films["score"], label_groups(films))
    axes.axhline(threshold, color=ORANGE, linestyle="--", linewidth=1)
    return figure


def group_boxes(tables: Mapping[str, pd.DataFrame]) -> Figure:
    """A panel for each table's `score`: by stage of the ICU stay, else by label, else of all its films."""
    figure, axes = grid(len(tables), width=3.7, height=3.2, margins=_BOX_MARGINS)
    for panel, (title, films) in zip(axes, tables.items(), strict=True):
        boxes(panel, title, films["score"], shown_groups(films))
    return figure


def preprocessing_steps(lungs: np.ndarray, steps: Mapping[str, np.ndarray]) -> Figure:
    pictures = {"lung mask": lungs * 255, **steps}
    figure, axes = panels(1, len(pictures), width=2.4, height=2.6)
    for panel, (title, picture) in zip(axes, pictures.items(), strict=True):
        show_film(panel, picture, title)
    return figure
