"""How a fine-tuned network learnt, and how well its map of opacity matches masks that it has not seen."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from matplotlib.figure import Figure

from mavidh.data.film_content import film_bytes, opacity_mask
from mavidh.data.mask_sets.files import read_parts
from mavidh.errors import Refusal
from mavidh.evaluation.report.plotting import panels, save, show_film
from mavidh.evaluation.tables import write_table
from mavidh.imaging.masks import Mask, dice
from mavidh.inference.features import read_lungs
from mavidh.inference.graph import Graph
from mavidh.inference.lungs import LungFinder, Lungs
from mavidh.inference.opacity import OPAQUE, OpacityMap, lung_shares
from mavidh.inference.threads import map_ahead
from mavidh.progress import progress

_SHOWN = (0.02, 0.25, 0.5, 0.75, 0.98)  # quantiles of the Dice


def learning_curves(curves: Mapping[str, Mapping[int, float]]) -> Figure:
    """`curves` go by their metrics' names, and then by epoch."""
    figure, (losses, errors) = panels(1, 2)
    for name, points in sorted(curves.items()):
        label = name.partition("/")[2].replace("_", " ").replace("/", ": ")
        (losses if name.endswith("loss") else errors).plot(
            list(points), list(points.values()), ".-", label=label
        )
    losses.set(xlabel="epoch", ylabel="loss")
    errors.set(xlabel="epoch", ylabel="error, as a share of the scale")
    for axes in (losses, errors):
        axes.legend(frameon=False)
    return figure


def report_opacity_map(
    finder: LungFinder, graph: Path, films: pd.DataFrame, folder: Path
) -> dict[str, float]:
    """`films` are a mask set's, with `opacities`. Clear films have no Dice, and a refused one's is 0."""
    extractor = Graph(graph)

    def read(film: Any) -> tuple[Lungs, Mask, OpacityMap]:
        lungs = finder.find(film_bytes(film))
        _, coarse = read_lungs(extractor, lungs, finder.settings)
        return lungs, opacity_mask(film, lungs.film), OpacityMap(lungs, coarse)

    def measure(film: Any) -> dict[str, float]:
        try:
            lungs, truth, found = read(film)
        except Refusal:
            return {"dice": 0 if any(map(np.any, read_parts(film.opacities, film.file))) else np.nan}
        shares = [list(side.values()) for side in (lung_shares(truth, lungs), found.involvement())]
        opaque = found.on_film() > OPAQUE
        return {
            "dice": dice(opaque, truth) if truth.any() else np.nan,
            "involvement_error": np.abs(np.subtract(*shares)).mean(),
            "area": opaque.mean() + truth.mean(),
        }

    measures = list(progress(map_ahead(measure, films.itertuples()), "Checking the map", total=len(films)))
    films = films.join(pd.DataFrame(measures, films.index, ["dice", "involvement_error", "area"]))
    write_table(films[["name", "patient", "dice", "involvement_error"]], folder / "opacity_map.csv")
    if len(ranked := films.dropna(subset=["dice", "involvement_error"]).sort_values("dice")):
        figure, axes = panels(1, len(_SHOWN), width=3, height=3.8)
        shown = ranked.iloc[[int(share * len(ranked)) for share in _SHOWN]]
        for panel, share, film in zip(axes, _SHOWN, shown.itertuples(), strict=True):
            lungs, truth, found = read(film)
            outlines = {"cyan": truth, "orange": found.on_film() > OPAQUE}
            pixels = lungs.film.pixels * (lungs.weights > 0.5)
            show_film(panel, pixels, f"better than {share:.0%}\nDice {film.dice:.2f}", outlines)
        figure.supxlabel("cyan: the reference mask of opacity; orange: the network's", fontsize=9)
        save(figure, folder / "opacity_map.png")
    metrics = {"films": films["dice"].count(), **films[["dice", "involvement_error"]].mean()}
    if area := films["area"].sum():
        metrics["pooled_dice"] = (films["dice"] * films["area"]).sum() / area
    return {f"opacity_map/test_{name}": float(value) for name, value in metrics.items() if np.isfinite(value)}
