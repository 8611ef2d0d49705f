"""What all figures share. They are made without pyplot, which keeps global state and may want a screen."""

from pathlib import Path
from typing import Any

import numpy as np
from matplotlib.figure import Figure

BLUE, ORANGE, GREY = "#2166ac", "#e08214", "#888888"


def panels(rows: int, columns: int, *, width: float = 4.2, height: float = 3.4) -> tuple[Figure, np.ndarray]:
    """A figure, and its axes as one flat array. The sizes are a panel's, in inches."""
    figure = Figure(figsize=(columns * width, rows * height), layout="compressed")
    axes = figure.subplots(rows, columns, squeeze=False).ravel()
    for each in axes:
        each.spines[["top", "right"]].set_visible(False)
    return figure, axes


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
    figure.savefig(path, dpi=100)
