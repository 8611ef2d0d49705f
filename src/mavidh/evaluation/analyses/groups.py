"""The paper's four stages of an ICU stay, and whether scores follow them."""

from dataclasses import dataclass
from itertools import combinations
from typing import Literal

import numpy as np
import pandas as pd

from mavidh.evaluation.metrics.intervals import RESAMPLES, Interval, resample
from mavidh.evaluation.metrics.statistics import auroc, mean

NEAR = 2  # days


def stage_groups(films: pd.DataFrame) -> dict[str, pd.Series]:
    """Which films are in each group, in the order of a stay. They overlap, and some films are in none."""
    admission, release = films["icu_admission"], films["icu_release"]
    return {
        "not ICU": admission.isna() & films["went_icu"].fillna(films["label"]).eq(0),
        "near admission": admission.abs() < NEAR,
        "in ICU": (admission < 0) & (release > 0),
        "near release": release.abs() < NEAR,
    }


def label_groups(films: pd.DataFrame) -> dict[str, pd.Series]:
    return {"label no": films["label"].eq(0), "label yes": films["label"].eq(1)}


def grouping(films: pd.DataFrame) -> Literal["stage", "label"] | None:
    """What the films' scores are grouped by: the stage where there are ICU dates, and otherwise the label."""
    if films[["icu_admission", "icu_release"]].notna().any(axis=None):
        return "stage"
    return "label" if films["label"].notna().any() else None


def shown_groups(films: pd.DataFrame) -> dict[str, pd.Series]:
    if (kind := grouping(films)) is None:
        return {"all films": pd.Series(True, films.index)}
    return stage_groups(films) if kind == "stage" else label_groups(films)


def quartiles(films: pd.DataFrame, column: str = "score") -> pd.DataFrame:
    """A row for each group: its scored `films`, `q1`, `median` and `q3`."""
    parts = {name: films[column][rows] for name, rows in shown_groups(films).items()}
    rows = {name: [part.count(), *part.quantile([0.25, 0.5, 0.75])] for name, part in parts.items()}
    return pd.DataFrame.from_dict(rows, "index", columns=["films", "q1", "median", "q3"])


def quartile_metrics(table: pd.DataFrame) -> dict[str, float]:
    values = table.drop(columns="films").stack().dropna()
    return {
        f"groups/{group.lower().replace(' ', '_')}_{name}": value for (group, name), value in values.items()
    }


@dataclass(frozen=True)
class Trend:
    """Against the expected order: not ICU, below near release, below near admission and in ICU."""

    follows: bool  # the groups' medians are in that order
    concordance: Interval  # the share of pairs of films from different levels that are; 0.5 is chance
    p: float  # one-sided: the share of resamples whose concordance is chance or worse
    first_step: Interval  # the concordance of not ICU with near release alone
    second_step: Interval  # and of near release with the two highest groups

    def metrics(self) -> dict[str, float]:
        metrics = {"trend/follows": float(self.follows), "trend/p": self.p}
        for name in ("concordance", "first_step", "second_step"):
            metrics |= getattr(self, name).metrics(f"trend/{name}")
        return metrics


def trend(films: pd.DataFrame, column: str = "score", *, resamples: int = RESAMPLES) -> Trend | None:
    """Jonckheere and Terpstra's statistic, tested by bootstrap over patients. None if a level has no film.

    A film that is near release and also in another group counts as near release.
    """
    known = films.dropna(subset=column)
    never, admitted, inside, released = stage_groups(known).values()
    level = np.select([never, released, admitted | inside], [0, 1, 2], -1)
    if not {0, 1, 2} <= set(level):
        return None
    weights = resample(known["patient"], resamples)
    shares, pairs = [], []
    for low, high in combinations(range(3), 2):
        shares.append(auroc(weights * np.isin(level, [low, high]), level == high, known[column]))
        pairs.append((weights @ (level == low)) * (weights @ (level == high)))
    concordance = mean(np.transpose(pairs), np.nan_to_num(shares).T)
    resampled = concordance[1:][np.isfinite(concordance[1:])]
    lowest, *highest, middle = quartiles(known, column)["median"]
    return Trend(
        follows=bool(lowest < middle < np.nanmin(highest)),
        concordance=Interval.of(concordance),
        p=float((1 + np.sum(resampled <= 0.5)) / (1 + len(resampled))),
        first_step=Interval.of(shares[0]),
        second_step=Interval.of(shares[2]),
    )
