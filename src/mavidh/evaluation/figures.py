"""Figures of scores."""

from collections.abc import Mapping

import numpy as np
import pandas as pd
from matplotlib.figure import Figure
from sklearn.metrics import ConfusionMatrixDisplay

from mavidh.evaluation.groups import stage_groups
from mavidh.evaluation.plotting import BLUE, panels, show_film


def confusion_matrices(cohorts: Mapping[str, pd.DataFrame], threshold: float) -> Figure:
    """One for each table of `label` and `score`."""
    figure, axes = panels(1, len(cohorts), width=3.4, height=3.2)
    for each, (title, films) in zip(axes, cohorts.items(), strict=True):
        known = films.dropna(subset=["label", "score"])
        ConfusionMatrixDisplay.from_predictions(
            known["label"] == 1, known["score"] >= threshold, labels=[False, True],
            display_labels=["negative", "positive"], ax=each, cmap="Blues", colorbar=False,
        )  # fmt: skip
        each.set(title=title, xlabel=f"score at threshold {threshold:.2f}", ylabel="label")
    return figure


def group_boxes(films: pd.DataFrame) -> Figure:
    groups = {name: films["score"][rows].dropna() for name, rows in stage_groups(films).items()}
    figure, (axes,) = panels(1, 1, width=5.5, height=3.8)
    labels = [f"{name}\n{len(scores)} films" for name, scores in groups.items()]
    axes.boxplot(list(groups.values()), tick_labels=labels, medianprops={"color": BLUE, "linewidth": 2})
    axes.set(ylabel="score", ylim=(0, 1))
    return figure


def preprocessing_steps(pixels: np.ndarray, lungs: np.ndarray, steps: Mapping[str, np.ndarray]) -> Figure:
    pictures = {"film": pixels, "lung mask": lungs * 255, **steps}
    figure, axes = panels(1, len(pictures), width=2.4, height=2.6)
    for each, (title, picture) in zip(axes, pictures.items(), strict=True):
        show_film(each, picture, title)
    return figure
