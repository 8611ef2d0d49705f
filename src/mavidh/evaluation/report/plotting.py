"""What all figures share. They are made without pyplot, which keeps global state and may want a screen."""

from collections.abc import Mapping, Sequence
from math import ceil
from pathlib import Path
from textwrap import fill
from typing import Any

import numpy as np
import pandas as pd
from matplotlib.figure import Figure

BLUE, ORANGE, GREY = "#2166ac", "#e08214", "#888888"


def panels(
    rows: int,
    columns: int,
    *,
    width: float = 4.2,
    height: float = 3.4,
    margins: tuple[float, float, float, float] | None = None,
) -> tuple[Figure, np.ndarray]:
    """A figure, and its axes as one flat array. The sizes are a panel's, in inches.

    Given `margins` (left, bottom, right, top) spare the layout, which takes as long as the drawing.
    """
    figure = Figure(figsize=(columns * width, rows * height), layout=None if margins else "compressed")
    if margins:
        left, bottom, right, top = margins
        inside = width - left - right, height - bottom - top
        corners = [(x * width + left, y * height + bottom) for y in range(rows)[::-1] for x in range(columns)]
        for corner in corners:
            figure.add_axes(tuple(np.divide([corner, inside], figure.get_size_inches()).ravel()))
    else:
        figure.subplots(rows, columns)
    axes = np.array(figure.axes)
    for panel in axes:
        panel.spines[["top", "right"]].set_visible(False)
    return figure, axes


def grid(
    count: int, *, width: float, height: float, margins: tuple[float, float, float, float]
) -> tuple[Figure, np.ndarray]:
    """`count` of `panels`, in rows of at most three."""
    rows = ceil(count / 3)
    figure, axes = panels(rows, ceil(count / rows), width=width, height=height, margins=margins)
    for spare in axes[count:]:
        spare.remove()
    return figure, axes[:count]


def entitle(axes: Any, title: str) -> None:
    """The title may be a user's text. A fixed height spares measuring every tick."""
    axes.set_title(title, fontsize=10, parse_math=False, y=1)


def boxes(axes: Any, title: str, scores: pd.Series, groups: Mapping[str, pd.Series]) -> None:
    """A box plot of the scores in each group, over the films as dots. Groups may have a user's names."""
    parts = [scores[rows].dropna().to_numpy() for rows in groups.values()]
    places = np.repeat(np.arange(len(parts)), [len(part) for part in parts])
    jitter = np.random.default_rng(0).uniform(-0.2, 0.2, len(places))
    axes.plot(places + jitter, np.concatenate(parts), ".", color=GREY, alpha=0.45, markersize=4)
    style = {"showfliers": False, "showcaps": False, "medianprops": {"color": BLUE, "linewidth": 2.5}}
    axes.boxplot(parts, positions=range(len(parts)), widths=0.55, manage_ticks=False, **style)
    names = [
        name.replace(" ", "\n", 1) + f"\n({len(part)})" for name, part in zip(groups, parts, strict=True)
    ]
    axes.set_xticks(range(len(parts)), names, fontsize=_label_size(len(parts)), parse_math=False)
    axes.set(xlim=(-0.55, len(parts) - 0.45), ylabel="score")
    if scores.dropna().between(0, 1).all():
        axes.set(ylim=(-0.02, 1.02), yticks=[0, 0.25, 0.5, 0.75, 1])
    entitle(axes, title)


def count_matrix(axes: Any, counts: np.ndarray, rows: Sequence[str], columns: Sequence[str]) -> None:
    """A confusion matrix, shaded by each cell's share of its row. The names may be a user's."""
    shares = counts / np.maximum(counts.sum(1, keepdims=True), 1)
    axes.pcolormesh(0.05 + 0.85 * shares, cmap="Blues", vmin=0, vmax=1)
    for (row, column), count in np.ndenumerate(counts):
        ink = "white" if shares[row, column] > 0.6 else "black"
        axes.text(
            column + 0.5,
            row + 0.5,
            count,
            ha="center",
            va="center",
            color=ink,
            size=_label_size(len(rows)) + 4,
        )
    style = {"fontsize": _label_size(len(rows)), "parse_math": False}
    axes.set_xticks(
        np.arange(len(columns)) + 0.5,
        [fill(name, 18 if len(columns) < 4 else 10) for name in columns],
        **style,
    )
    names = [fill(name, 18 if len(rows) < 4 else 10) for name in rows]
    axes.set_yticks(np.arange(len(rows)) + 0.5, names, rotation=90, va="center", ma="center", **style)
    axes.invert_yaxis()
    axes.tick_params(length=0)
    axes.spines[:].set_visible(False)


def _label_size(count: int) -> float:
    """In points, so that `count` names fit side by side."""
    return min(9, 38 / count)


def show_film(
    axes: Any, pixels: np.ndarray, title: str, outlines: dict[str, np.ndarray] | None = None
) -> None:
    """`outlines` are masks, by the colour to draw them in. The title may be a user's text."""
    axes.imshow(pixels, cmap="gray", vmin=0, vmax=255)
    for colour, mask in (outlines or {}).items():
        axes.contour(mask, [0.5], colors=colour, linewidths=1)
    axes.set_title(title, fontsize=9, parse_math=False)
    axes.set_axis_off()


def save(figure: Figure, path: Path) -> None:
    path.parent.mkdir(parents=True, exist_ok=True)
    figure.savefig(path, dpi=100, pil_kwargs={"compress_level": 3})
