"""The model against other scores of the same films: controls, which should lose, and peers."""

from dataclasses import dataclass

import pandas as pd

from mavidh.evaluation.intervals import Interval, resample
from mavidh.evaluation.statistics import auroc

_FEWEST_PATIENTS = 5  # in a class; a bootstrap of fewer is too sure of itself
_TITLES = {
    "score": "this model",
    "control_projection": "projection alone",
    "control_blacked_out": "lungs blacked out",
    "control_silhouette": "silhouette alone",
    "peer_bsnet": "BS-Net",
    "peer_pxs": "PXS",
    "peer_junior": "junior radiologist",
    "peer_cohen_extent": "Cohen's extent",
    "peer_cohen_opacity": "Cohen's opacity",
}


def title(column: str) -> str:
    return _TITLES.get(column, column.removeprefix("peer_"))


def rivals(films: pd.DataFrame) -> list[str]:
    """The columns that hold another score for any of the films; peers first."""
    columns = [name for kind in ("peer_", "control_") for name in films if name.startswith(kind)]
    return [name for name in columns if "@" not in name and films[name].notna().any()]


@dataclass(frozen=True)
class Comparison:
    """One statistic, of which more is better, for both scores: on the same films and the same resamples."""

    films: int
    ours: Interval
    theirs: Interval
    difference: Interval  # ours less theirs
    enough_patients: bool

    @property
    def verdict(self) -> str:
        if not self.enough_patients:
            return "too few patients"
        if not self.difference.excludes_zero:
            return "no clear difference"
        return "model ahead" if self.difference.value > 0 else "model behind"

    def metrics(self, statistic: str) -> dict[str, float]:
        return self.theirs.metrics(statistic) | self.difference.metrics(f"{statistic}_difference")


def enough(patients: int) -> bool:
    return patients >= _FEWEST_PATIENTS


def compare_auroc(films: pd.DataFrame, rival: str, resamples: int) -> Comparison:
    known = films.dropna(subset=["label", "score", rival])
    weights = resample(known["patient"], resamples)
    ours, theirs = (auroc(weights, known["label"], known[each]) for each in ("score", rival))
    fewest = min(known["patient"][known["label"] == label].nunique() for label in (0, 1))
    return Comparison(len(known), *map(Interval.of, (ours, theirs, ours - theirs)), enough(fewest))
