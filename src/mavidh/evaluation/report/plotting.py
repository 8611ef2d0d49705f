"""What all figures share. They are made without pyplot, which keeps global state and may want a screen."""

from pathlib import Path
from typing import Any

import numpy as np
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
    for each in axes:
        each.spines[["top", "right"]].set_visible(False)
    return figure, axes


def entitle(axes: Any, title: str) -> None:
    """The title may be a user's text. A fixed height spares measuring every tick."""
    axes.set_title(title, fontsize=10, parse_math=False, y=1)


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
