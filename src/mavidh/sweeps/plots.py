"""Figures of a whole sweep."""

from collections.abc import Mapping

import pandas as pd
from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator

from mavidh.evaluation.metrics.objectives import lower_is_better
from mavidh.evaluation.report.plotting import BLUE, GREY, ORANGE, panels

_BANDS = 4  # into which a numeric setting is cut


def history(trials: pd.DataFrame, objective: str, baseline: float | None) -> Figure:
    """`trials` has a `value` and a `state` for each, in the order that they began."""
    figure, (axes,) = panels(1, 1, width=6.5, height=4)
    values = trials["value"].where(trials["state"] == "finished").set_axis(range(1, len(trials) + 1))
    best = (values.cummin() if lower_is_better(objective) else values.cummax()).ffill()
    axes.plot(values, "o", color=BLUE, alpha=0.6, label="trial")
    axes.step(best.index, best, where="post", color=BLUE, label="best so far")
    for state, marker in {"pruned": "v", "failed": "x"}.items():
        if len(places := values.index[trials["state"] == state]):
            floor = axes.get_xaxis_transform()
            axes.plot(places, [0.02] * len(places), marker, color=GREY, transform=floor, label=state)
    if baseline is not None:
        axes.axhline(baseline, color=ORANGE, linestyle="--", label="projection alone")
    axes.set(xlabel="trial", ylabel=objective, xlim=(0.5, len(trials) + 0.5))
    axes.margins(y=0.1)
    axes.xaxis.set_major_locator(MaxNLocator(integer=True))
    figure.legend(frameon=False, loc="outside upper center", ncols=5)
    return figure


def explained_shares(settings: pd.DataFrame, values: pd.Series) -> dict[str, float]:
    """The share of the objective's variance that each setting explains by itself, largest first.

    A setting that only some options have is judged among their trials. Optuna's own measure looks at the
    best trials alone, and so gives nothing to a choice that only ever made things worse.
    """
    shares, total = {}, values.var(ddof=0) * len(values)
    for name, tried in settings.items():
        levels = tried.dropna()
        numbers = pd.to_numeric(levels, errors="coerce")
        if numbers.notna().all() and numbers.nunique() > _BANDS:
            levels = pd.cut(numbers.rank(), _BANDS)
        own = values[levels.index]
        effects = own.groupby(levels).transform("mean") - own.mean()
        shares[str(name)] = (effects**2).sum() / total if total else 0
    return dict(sorted(shares.items(), key=lambda share: -share[1]))


def importances(shares: Mapping[str, float], objective: str) -> Figure:
    figure, (axes,) = panels(1, 1, width=7, height=1 + 0.35 * len(shares))
    axes.bar_label(axes.barh(list(shares), list(shares.values()), color=BLUE), fmt="%.2f", padding=3)
    axes.set(xlabel=f"share of the variance of {objective} that it explains", xlim=(0, 1.08))
    axes.invert_yaxis()
    return figure
