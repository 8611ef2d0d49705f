"""How well a segmenter does on patients that it has not seen."""

from collections.abc import Mapping
from pathlib import Path

import numpy as np
import pandas as pd
from matplotlib.figure import Figure

from mavidh.evaluation.metrics.objectives import SEGMENTER_OBJECTIVE, standard_error_of
from mavidh.evaluation.report.plotting import panels, save, show_film
from mavidh.evaluation.tables import write_table
from mavidh.inference.graph import Graph
from mavidh.training.segmenter.overlap import measure_overlap, segment

CURVES = [
    f"segmenter/{name}" for name in ("train_loss", "validation_loss", "validation_dice", "validation_iou")
]
_SHOWN = 4
_HIDDEN = 40  # the grey that stands for all but the lungs
_POOR = 0.9  # a Dice under this


def report_segmenter(
    graph: Graph, films: pd.DataFrame, curves: Mapping[str, Mapping[int, float]], folder: Path
) -> dict[str, float]:
    """Draw the figures into `folder`, and give the test split's mean Dice and IoU, also by source."""
    test = measure_overlap(graph, films[films["split"] == "test"]).sort_values("dice")
    save(_learning_curves(curves), folder / "learning_curves.png")
    save(_overlays(graph, test.head(_SHOWN)), folder / "worst_overlays.png")
    save(_overlays(graph, test.tail(_SHOWN)[::-1]), folder / "best_overlays.png")
    write_table(
        films[["name", "patient", "source", "split"]].join(test[["dice", "iou"]]), folder / "splits.csv"
    )

    metrics = {"segmenter/test_films": float(len(test))}
    metrics |= {f"segmenter/test_{name}": test[name].mean() for name in ("dice", "iou")}
    metrics["segmenter/test_poor_share"] = (test["dice"] < _POOR).mean()
    for name, part in test.groupby("source") if films["source"].nunique() > 1 else ():
        metrics[f"segmenter/test_dice_{name}"] = part["dice"].mean()
        metrics[f"segmenter/test_poor_share_{name}"] = (part["dice"] < _POOR).mean()
    return metrics


def validate_segmenter(graph: Graph, films: pd.DataFrame) -> dict[str, float]:
    """What segmenters are chosen by. Unlike the epochs' figures, it is measured at one size for all."""
    validation = measure_overlap(graph, films[films["split"] == "validation"])
    error = validation.groupby("patient")["dice"].mean().sem()
    return {
        SEGMENTER_OBJECTIVE: validation["dice"].mean(),
        standard_error_of(SEGMENTER_OBJECTIVE): np.nan_to_num(error),
    }


def _learning_curves(curves: Mapping[str, Mapping[int, float]]) -> Figure:
    figure, (losses, overlaps) = panels(1, 2)
    for name, points in curves.items():
        axes = losses if name.endswith("loss") else overlaps
        axes.plot(list(points), list(points.values()), ".-", label=name.partition("/")[2].replace("_", " "))
    losses.set(xlabel="epoch", ylabel="cross-entropy + soft Dice loss", yscale="log")
    # The first epochs would flatten the rest.
    floor = np.median(list(curves["segmenter/validation_iou"].values())) - 0.08
    overlaps.set(xlabel="epoch", ylabel="overlap", ylim=(floor, 1))
    losses.legend(frameon=False)
    overlaps.legend(frameon=False, loc="lower right")
    return figure


def _overlays(graph: Graph, films: pd.DataFrame) -> Figure:
    figure, axes = panels(1, len(films), width=3, height=3.8)
    for panel, film in zip(axes, films.itertuples(), strict=True):
        pixels, truth, found = segment(graph, film)
        lungs = np.where(truth, pixels, _HIDDEN)  # a name may be burnt in beside them
        show_film(panel, lungs, f"Dice {film.dice:.4f}", {"cyan": truth, "orange": found})
    figure.supxlabel(
        "cyan: reference mask; orange: the segmenter's. splits.csv names each film by its Dice.", fontsize=9
    )
    return figure
