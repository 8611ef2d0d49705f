"""Whether a model's intervals, flags and calls of change hold against a cohort's readers."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import get_args

import numpy as np
import pandas as pd

from mavidh.data.columns import prediction_column
from mavidh.evaluation.metrics.changes import successive_changes
from mavidh.evaluation.metrics.intervals import known
from mavidh.evaluation.naming import under
from mavidh.inference.manifest import Manifest
from mavidh.tasks.margin import Change, Margin, interval_columns
from mavidh.tasks.scale import Scale

SEVERITIES = ("mild", "moderate", "severe")  # the thirds of a scale, by the readers' rating
_LARGE_CHANGE = 0.25  # of the scale


@dataclass(frozen=True)
class Trust:
    """On one scale. A figure that no film defines is NaN."""

    scale: Scale
    # For "all" and each of `SEVERITIES`: `films`, `width`, and the shares `refused`, `flagged`, `coverage`.
    by_severity: pd.DataFrame
    errors: dict[str, float]  # the mean absolute error of "flagged" and "unflagged" films
    margin: Margin | None
    calls: pd.DataFrame  # steps between a patient's films, by the model's call and the readers' direction
    large_changes_called: float  # the share of the readers' large changes that get the right call

    def metrics(self) -> dict[str, float]:
        shares = self.by_severity
        metrics = {"coverage": shares["coverage"]["all"], "interval_width": shares["width"]["all"]}
        metrics |= {f"coverage_{severity}": shares["coverage"][severity] for severity in SEVERITIES}
        metrics |= {f"{name}_severe": shares[name]["severe"] for name in ("refused", "flagged")}
        metrics |= {f"mae_{name}": error for name, error in self.errors.items()}
        if called := (calls := self.calls).loc[["better", "worse"]].sum(axis=None):
            metrics |= {
                "calls/made": called / calls.sum(axis=None),
                "calls/right": (calls["better"]["better"] + calls["worse"]["worse"]) / called,
                "calls/opposite": (calls["better"]["worse"] + calls["worse"]["better"]) / called,
                "calls/large_changes_found": self.large_changes_called,
            }
        return under(self.scale.name, metrics)


def measure_trust(films: pd.DataFrame, manifest: Manifest) -> Iterator[Trust]:
    """For each of the model's scales that some scored film is rated on."""
    for scale in manifest.scales:
        if known(films, scale.name, prediction_column(scale.name)).any():
            yield _trust(films[known(films, scale.name)], scale, manifest.margins.get(scale.name))


def _trust(films: pd.DataFrame, scale: Scale, margin: Margin | None) -> Trust:
    predicted = prediction_column(scale.name)
    rating, (low, high) = films[scale.name], films.reindex(columns=interval_columns(scale.name)).T.to_numpy()
    flagged = films.reindex(columns=["flagged"])["flagged"].eq(True)
    facts = pd.DataFrame(
        {
            "refused": films[predicted].isna(),
            "flagged": flagged,
            "coverage": rating.between(low, high).where(np.isfinite(low)),
            "width": high - low,
        },
        dtype=float,
    )
    third = np.digitize(scale.share(rating), [1 / 3, 2 / 3])
    groups = {"all": facts} | {name: facts[third == number] for number, name in enumerate(SEVERITIES)}
    by_severity = pd.DataFrame({name: {"films": len(part), **part.mean()} for name, part in groups.items()}).T
    errors = (films[predicted] - rating).abs()
    calls, found = pd.DataFrame(0, list(get_args(Change)), ["better", "same", "worse"]), np.nan
    if margin and len(steps := successive_changes(films.dropna(subset=predicted), [scale.name, predicted])):
        said = steps[predicted].map(margin.call)
        read = np.sign(steps[scale.name].round(6)).map({-1: "better", 0: "same", 1: "worse"})
        calls = pd.crosstab(said, read).reindex_like(calls).fillna(0).astype(int)
        found = said.eq(read)[steps[scale.name].abs() >= _LARGE_CHANGE * np.ptp(scale.total_range)].mean()
    by_flag = {"flagged": errors[flagged].mean(), "unflagged": errors[~flagged].mean()}
    return Trust(scale, by_severity, by_flag, margin, calls, found)
