"""The report's figures of discrimination and calibration."""

from itertools import cycle
from typing import Any

import numpy as np
from matplotlib.figure import Figure
from sklearn.metrics import roc_curve

from mavidh.data.columns import Columns
from mavidh.evaluation.analyses.results import CohortResults
from mavidh.evaluation.naming import title
from mavidh.evaluation.report.plotting import BLUE, GREY, ORANGE, entitle, panels

_MARGINS = (0.7, 0.55, 0.15, 0.35)
_PEER_COLOURS = (ORANGE, "#1b9e77", "#984ea3", "#d6604d", "#a6761d")
_CONTROL_DASHES = (":", "--", "-.")


def roc_and_calibration(results: CohortResults) -> Figure:
    """For results that have an AUROC. Calibration is drawn where it was measured."""
    figure, axes = panels(1, 1 + bool(results.overall.calibration), width=4.8, height=4.2, margins=_MARGINS)
    _roc_curves(axes[0], results)
    if not results.overall.calibration:
        return figure
    calibration = axes[1]
    calibration.plot([0, 1], [0, 1], color=GREY, linewidth=1)
    for score, share in results.overall.calibration:
        calibration.plot([score, score], [share.low, share.high], color=BLUE, linewidth=1)
    points = np.reshape([(score, share.value) for score, share in results.overall.calibration], (-1, 2))
    calibration.plot(*points.T, "o-", color=BLUE)
    calibration.set(xlabel="mean score, in each fifth of the films", ylabel="share labelled yes")
    entitle(calibration, "calibration")
    return figure


def _roc_curves(axes: Any, results: CohortResults) -> None:
    scored, peers = results.films.dropna(subset=["label", "score"]), Columns.of(results.films).peers.values()
    colours, dashes = cycle(_PEER_COLOURS), cycle(_CONTROL_DASHES)
    aurocs = {name: comparison.theirs for name, comparison in results.comparisons.items()}
    for name, auroc in ({"score": results.overall.measures["auroc"]} | aurocs).items():
        known = scored.dropna(subset=name)
        style: dict[str, Any] = {"color": BLUE, "linewidth": 2.5, "zorder": 3}
        if name != "score":
            style = (
                {"color": next(colours)} if name in peers else {"color": "#555", "linestyle": next(dashes)}
            )
        fewer = f", {len(known)} films" if len(known) < len(scored) else ""
        label = f"{auroc.value:.2f}  {title(name)}{fewer}"
        axes.plot(*roc_curve(known["label"], known[name])[:2], label=label, **style)
    for text in axes.legend(frameon=False, loc="lower right", fontsize=9).get_texts():
        text.set_parse_math(False)
    axes.set(xlabel="1 - specificity", ylabel="sensitivity", xlim=(-0.02, 1.02), ylim=(-0.02, 1.02))
    entitle(axes, "ROC curves, with their AUROC")
