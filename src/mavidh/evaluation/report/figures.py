"""Figures of scores. Every trial of a sweep draws some, so they are kept cheap."""

from collections.abc import Mapping
from math import ceil
from typing import Any

import numpy as np
import pandas as pd
from matplotlib import colormaps
from matplotlib.figure import Figure
from matplotlib.patches import Rectangle

from mavidh.evaluation.analyses.groups import label_groups, shown_groups
from mavidh.evaluation.report.plotting import BLUE, GREY, ORANGE, entitle, panels, show_film

_BOX_MARGINS = (0.55, 0.7, 0.1, 0.35)


def confusion_matrices(cohorts: Mapping[str, pd.DataFrame], threshold: float) -> Figure:
    """One for each table of `label` and `score`."""
    figure, axes = panels(1, len(cohorts), width=3.2, height=3, margins=(0, 0, 0, 0.35))
    for each, (title, films) in zip(axes, cohorts.items(), strict=True):
        each.set_axis_off()
        each.set(xlim=(-0.5, 2.3), ylim=(2.4, 0))
        entitle(each, title)
        for row, (name, labelled) in enumerate(label_groups(films).items()):
            scores = films["score"][labelled].dropna()
            each.text(-0.15, row + 0.5, name, ha="center", va="center", rotation=90)
            each.text(row + 0.5, 2.2, f"score {'<≥'[row]} {threshold:.2f}", ha="center", va="center")
            for column, count in enumerate([(scores < threshold).sum(), (scores >= threshold).sum()]):
                share = count / max(len(scores), 1)
                each.add_patch(Rectangle((column, row), 1, 1, color=colormaps["Blues"](0.05 + 0.85 * share)))
                ink = "white" if share > 0.6 else "black"
                each.text(column + 0.5, row + 0.5, count, ha="center", va="center", color=ink, size=14)
    return figure


def label_boxes(films: pd.DataFrame, threshold: float, title: str = "out of fold") -> Figure:
    figure, (axes,) = panels(1, 1, width=3.4, height=3.2, margins=_BOX_MARGINS)
    _boxes(axes, title, films["score"], label_groups(films))
    axes.axhline(threshold, color=ORANGE, linestyle="--", linewidth=1)
    return figure


def group_boxes(tables: Mapping[str, pd.DataFrame]) -> Figure:
    """A panel for each table's `score`: by stage of the ICU stay, or by label if it has no dates."""
    rows = ceil(len(tables) / 3)
    figure, axes = panels(rows, ceil(len(tables) / rows), width=3.7, height=3.2, margins=_BOX_MARGINS)
    for each, (title, films) in zip(axes, tables.items(), strict=False):
        _boxes(each, title, films["score"], shown_groups(films))
    for spare in axes[len(tables) :]:
        spare.remove()
    return figure


def _boxes(axes: Any, title: str, scores: pd.Series, groups: Mapping[str, pd.Series]) -> None:
    parts = [scores[rows].dropna().to_numpy() for rows in groups.values()]
    places = np.repeat(np.arange(len(parts)), [len(part) for part in parts])
    jitter = np.random.default_rng(0).uniform(-0.2, 0.2, len(places))
    axes.plot(places + jitter, np.concatenate(parts), ".", color=GREY, alpha=0.45, markersize=4)
    style = {"showfliers": False, "showcaps": False, "medianprops": {"color": BLUE, "linewidth": 2.5}}
    axes.boxplot(parts, positions=range(len(parts)), widths=0.55, manage_ticks=False, **style)
    names = [name.replace(" ", "\n") + f"\n({len(part)})" for name, part in zip(groups, parts, strict=True)]
    axes.set_xticks(range(len(parts)), names, fontsize=9)
    axes.set_xlim(-0.55, len(parts) - 0.45)
    if scores.dropna().between(0, 1).all():
        axes.set(ylim=(-0.02, 1.02), yticks=[0, 0.25, 0.5, 0.75, 1])
    entitle(axes, title)


def preprocessing_steps(pixels: np.ndarray, lungs: np.ndarray, steps: Mapping[str, np.ndarray]) -> Figure:
    pictures = {"film": pixels, "lung mask": lungs * 255, **steps}
    figure, axes = panels(1, len(pictures), width=2.4, height=2.6)
    for each, (title, picture) in zip(axes, pictures.items(), strict=True):
        show_film(each, picture, title)
    return figure
