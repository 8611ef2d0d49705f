"""Plots of a model's answers against ratings. `films` has `rating` and `prediction` throughout."""

from collections.abc import Callable, Sequence
from typing import Any

import numpy as np
import pandas as pd
from matplotlib.figure import Figure

from mavidh.evaluation.metrics.agreement import Agreement, Rating
from mavidh.evaluation.metrics.statistics import bias, lower_limit, upper_limit
from mavidh.evaluation.report.plotting import BLUE, GREY, ORANGE, boxes, count_matrix, entitle, grid

Plot = Callable[[Any, Rating, pd.DataFrame], None]
MARGINS = (0.8, 0.7, 0.15, 0.35)


def plots_of(rating: Rating) -> dict[str, Plot]:
    """The two that suit a rating which the model predicts, by name."""
    if rating.scale.classes:
        return {"confusion": class_confusion, "boxes": class_boxes}
    return {"scatter": scatter, "bland_altman": bland_altman}


def agreement_figure(agreements: Sequence[Agreement]) -> Figure:
    """Each rating's first plot, and then the second of those that the model predicts."""
    drawn: list[tuple[Plot, Agreement]] = []
    seconds = []
    for found in agreements:
        first, *second = plots_of(found.rating).values() if found.predicted else [ranking]
        drawn.append((first, found))
        seconds += [(plot, found) for plot in second]
    drawn += seconds
    width = 4.6 if len(drawn) < 3 else 3.6
    figure, axes = grid(len(drawn), width=width, height=width - 0.4, margins=MARGINS)
    for panel, (plot, found) in zip(axes, drawn, strict=True):
        plot(panel, found.rating, found.films)
    return figure


def scatter(axes: Any, rating: Rating, films: pd.DataFrame) -> None:
    axes.plot(rating.bounds, rating.bounds, color=GREY, linewidth=1)
    _points(axes, films["rating"], films["prediction"])
    axes.set(xlabel="rated", ylabel="predicted")
    entitle(axes, rating.title)


def ranking(axes: Any, rating: Rating, films: pd.DataFrame) -> None:
    """For a rating that the model does not predict, so that `prediction` is its score."""
    if rating.scale.classes:
        _by_class(axes, rating, films)
    else:
        _points(axes, films["rating"], films["prediction"])
        axes.set(xlabel="rated")
        entitle(axes, rating.title)
    axes.set(ylabel="score")


def bland_altman(axes: Any, rating: Rating, films: pd.DataFrame) -> None:
    """The solid line is the bias, and the dashed ones are the limits of agreement."""
    rated, predicted = films["rating"].to_numpy(), films["prediction"].to_numpy()
    axes.plot(rating.bounds, [0, 0], color=GREY, linewidth=1)
    _points(axes, (rated + predicted) / 2, predicted - rated)
    for statistic, dashes in {bias: "-", lower_limit: "--", upper_limit: "--"}.items():
        level = statistic(np.ones((1, len(films))), rated, predicted)[0]
        axes.plot(rating.bounds, [level, level], color=ORANGE, linestyle=dashes, linewidth=1.2)
    axes.set(xlabel="mean of rated and predicted", ylabel="predicted less rated")
    entitle(axes, f"{rating.title}: Bland-Altman")


def class_confusion(axes: Any, rating: Rating, films: pd.DataFrame) -> None:
    classes = rating.scale.classes
    nearest = films[["rating", "prediction"]].round().clip(*rating.bounds).to_numpy(int)
    counts = np.zeros((len(classes), len(classes)), int)
    np.add.at(counts, tuple(nearest.T), 1)
    count_matrix(axes, counts, classes, classes)
    axes.set(xlabel="predicted", ylabel="rated")
    entitle(axes, rating.title)


def class_boxes(axes: Any, rating: Rating, films: pd.DataFrame) -> None:
    """The dashed lines part the predicted classes."""
    classes = rating.scale.classes
    _by_class(axes, rating, films)
    for border in np.arange(len(classes) - 1) + 0.5:
        axes.axhline(border, color=ORANGE, linestyle="--", linewidth=1)
    axes.set(ylabel="predicted, before rounding", yticks=range(len(classes)))
    axes.set_ylim(-0.1, len(classes) - 0.9)


def _points(axes: Any, x: Any, y: Any) -> None:
    axes.plot(x, y, ".", color=BLUE, alpha=0.5)
    axes.locator_params(nbins=5)


def _by_class(axes: Any, rating: Rating, films: pd.DataFrame) -> None:
    classes = {name: films["rating"].round().eq(number) for number, name in enumerate(rating.scale.classes)}
    boxes(axes, f"{rating.title}, by rated class", films["prediction"], classes)
