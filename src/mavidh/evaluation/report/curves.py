"""The report's figures of discrimination, calibration and agreement."""

from collections.abc import Mapping
from itertools import cycle
from typing import Any

import numpy as np
from matplotlib.figure import Figure
from sklearn.metrics import roc_curve

from mavidh.data.cohort import RATINGS
from mavidh.evaluation.analyses.results import CohortResults
from mavidh.evaluation.metrics.agreement import Agreement
from mavidh.evaluation.naming import title
from mavidh.evaluation.report.plotting import BLUE, GREY, ORANGE, entitle, panels

_MARGINS = (0.7, 0.55, 0.15, 0.35)
_PEER_COLOURS = (ORANGE, "#1b9e77", "#984ea3", "#d6604d", "#a6761d")
_CONTROL_DASHES = (":", "--", "-.")


def roc_and_calibration(results: CohortResults) -> Figure:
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
    scored = results.films.dropna(subset=["label", "score"])
    colours, dashes = cycle(_PEER_COLOURS), cycle(_CONTROL_DASHES)
    aurocs = {name: each.theirs for name, each in results.comparisons.items()}
    for name, auroc in ({"score": results.overall.measures["auroc"]} | aurocs).items():
        if auroc.defined:
            known = scored.dropna(subset=name)
            style: dict[str, Any] = {"color": BLUE, "linewidth": 2.5, "zorder": 3}
            if name != "score":
                style = (
                    {"color": next(colours)}
                    if name.startswith("peer_")
                    else {"color": "#555", "linestyle": next(dashes)}
                )
            fewer = f", {len(known)} films" if len(known) < len(scored) else ""
            label = f"{auroc.value:.2f}  {title(name)}{fewer}"
            axes.plot(*roc_curve(known["label"], known[name])[:2], label=label, **style)
    if axes.lines:
        for text in axes.legend(frameon=False, loc="lower right", fontsize=9).get_texts():
            text.set_parse_math(False)
    axes.set(xlabel="1 - specificity", ylabel="sensitivity", xlim=(-0.02, 1.02), ylim=(-0.02, 1.02))
    entitle(axes, "ROC curves, with their AUROC")


def rating_scatters(agreements: Mapping[str, Agreement]) -> Figure:
    figure, axes = panels(1, len(agreements), width=3.6, height=3.4, margins=_MARGINS)
    for each, (name, agreement) in zip(axes, agreements.items(), strict=True):
        if agreement.mae:
            each.plot([0, RATINGS[name]], [0, RATINGS[name]], color=GREY, linewidth=1)
        each.plot(agreement.films["rating"], agreement.films["prediction"], ".", color=BLUE, alpha=0.5)
        each.set(xlabel="rated", ylabel="predicted" if agreement.mae else "score")
        each.locator_params(nbins=4)
        entitle(each, title(name))
    return figure
