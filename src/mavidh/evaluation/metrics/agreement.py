"""A model's agreement with radiologists' ratings."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, replace

import numpy as np
import pandas as pd

from mavidh.data.columns import Columns, prediction_column
from mavidh.data.sources.peers import PEER_SCALES
from mavidh.evaluation.metrics.changes import successive_changes
from mavidh.evaluation.metrics.comparison import Comparison, compare
from mavidh.evaluation.metrics.intervals import Interval, bootstrap, interval_metrics, known, values
from mavidh.evaluation.metrics.readers import ReaderAgreement, reader_agreement
from mavidh.evaluation.metrics.statistics import (
    FEWEST_FILMS,
    bias,
    class_accuracy,
    kappa,
    lower_limit,
    mae,
    pearson,
    spearman,
    upper_limit,
)
from mavidh.evaluation.naming import under
from mavidh.tasks.scale import Scale

_STATISTICS = {
    "spearman": spearman,
    "mae": mae,
    "pearson": pearson,
    "kappa": kappa,
    "bias": bias,
    "lower_limit": lower_limit,
    "upper_limit": upper_limit,
}


@dataclass(frozen=True)
class Rating:
    """One of a scale's columns: its total, or a region."""

    scale: Scale
    column: str

    @property
    def title(self) -> str:
        return self.scale.title if self.column == self.scale.name else self.column

    @property
    def bounds(self) -> tuple[float, float]:
        return self.scale.ranges[self.column]

    def answer_in(self, films: pd.DataFrame) -> str:
        """The column that is set against it: the model's prediction of it, or else the model's score."""
        predicted = prediction_column(self.column)
        return predicted if predicted in films else "score"


@dataclass(frozen=True)
class Agreement:
    """With one rating. A model that does not predict it is ranked by its score, and has only `spearman`."""

    rating: Rating
    predicted: bool
    films: pd.DataFrame  # those that are rated and scored: `patient`, `rating` and `prediction`
    measures: dict[str, Interval]  # only those that these films define
    readers: ReaderAgreement | None
    against: dict[str, dict[str, Comparison]]  # by statistic, then by the rival's column
    change: Agreement | None = None  # the same, for the steps between each patient's successive films

    def metrics(self) -> dict[str, float]:
        metrics = {"films": float(len(self.films))} | interval_metrics(self.measures)
        metrics |= under("readers", self.readers.metrics()) if self.readers else {}
        metrics |= under("change", self.change.metrics()) if self.change else {}
        for statistic, comparisons in self.against.items():
            for name, comparison in comparisons.items():
                metrics |= under(name, comparison.metrics(statistic))
        return metrics


def agreements(
    films: pd.DataFrame, scales: Iterable[Scale], controls: Mapping[str, pd.DataFrame], resamples: int
) -> dict[str, Agreement]:
    """By column, for every rating that scored films have.

    `controls` are tables of the same films, row for row, by the control's column. A scale is judged by its
    total. A region is judged too if most of the films that are rated there have no total.
    """
    found = {}
    for scale in scales:
        lacks_total = ~known(films, scale.name)
        for column in (scale.name, *scale.region_columns):
            rows = known(films, column, "score")
            if rows.any() and (column == scale.name or lacks_total[rows].mean() > 0.5):
                rating = Rating(scale, column)
                agreement = _agreement(films, rating, controls, resamples)
                found[column] = replace(agreement, change=_change(films[rows], rating, resamples))
    return found


def with_total(films: pd.DataFrame, scale: Scale) -> pd.DataFrame:
    """The table with the scale's total, which is added up for a film that has only its regions."""
    if not scale.has_regions_in(films):
        return films
    total = pd.Series(values(films, scale.name), films.index)
    return films.assign(**{scale.name: total.fillna(scale.add_up(films))})


def rated_films(films: pd.DataFrame, rating: Rating) -> pd.DataFrame:
    """`patient`, `rating` and `prediction` of the films that have both. Out of fold, the repeats' mean."""
    columns = {"patient": "patient", rating.column: "rating", rating.answer_in(films): "prediction"}
    return films[list(columns)].rename(columns=columns).dropna()


def rating_measures(films: pd.DataFrame, rating: Rating, resamples: int) -> dict[str, Interval]:
    """By the metric's name, those that the films define."""
    column, statistics = rating.answer_in(films), dict(_STATISTICS)
    if column == "score":
        statistics = {"spearman": spearman}
    elif rating.scale.classes:
        statistics["accuracy"] = class_accuracy
    resampled = {
        name: bootstrap(statistic, films, rating.column, column, resamples=resamples)
        for name, statistic in statistics.items()
    }
    if "mae" in resampled:
        resampled["relative_mae"] = resampled["mae"] / np.ptp(rating.bounds)
    return {name: Interval.of(figures) for name, figures in resampled.items() if np.isfinite(figures[0])}


def _change(films: pd.DataFrame, rating: Rating, resamples: int) -> Agreement | None:
    """Out of fold there is none: a patient's films may have been scored by several repeats."""
    if not known(films, "day").any() or (column := rating.answer_in(films)) == "score" or "fold_0" in films:
        return None
    columns = Columns.of(films)
    judged = [
        rating.column,
        column,
        *columns.peers.values(),
        *columns.readings.get(rating.column, {}).values(),
    ]
    if len(steps := successive_changes(films, judged)) < FEWEST_FILMS:
        return None
    peers = [
        peer
        for name, peer in columns.peers.items()
        if known(films, PEER_SCALES.get(name, "")).any() and PEER_SCALES[name] != rating.column
    ]
    found = _agreement(steps.drop(columns=peers), rating, {}, resamples)
    kept = {name: measure for name, measure in found.measures.items() if name in ("pearson", "mae")}
    return replace(
        found, measures=kept, against={name: found.against[name] for name in kept.keys() & found.against}
    )


def _agreement(
    films: pd.DataFrame, rating: Rating, controls: Mapping[str, pd.DataFrame], resamples: int
) -> Agreement:
    truth, column = rating.column, rating.answer_in(films)
    ranked, on_scale = {}, {}
    for name, peer in Columns.of(films).peers.items():
        rows, own_scale = known(films, truth, column, peer), PEER_SCALES.get(name, "")
        # A peer is judged on its own scale where the films have that, and otherwise by correlation.
        if rows.sum() >= FEWEST_FILMS and (own_scale == truth or not known(films, own_scale)[rows].any()):
            ranked[peer] = films, peer
            if own_scale == truth:
                on_scale[peer] = films, peer
    for control, table in controls.items():
        ranked[control] = table, column if column in table else "score"
        if column in table:
            on_scale[control] = table, column

    against = {}
    measured = {"pearson": ranked, "mae": on_scale} if column != "score" else {}
    for name, others in {"spearman": ranked, **measured}.items():
        comparisons = {
            rival: compare(_STATISTICS[name], truth, (films, column), theirs, resamples=resamples)
            for rival, theirs in others.items()
        }
        if defined := {rival: found for rival, found in comparisons.items() if found.difference.defined}:
            against[name] = defined
    return Agreement(
        rating,
        predicted=column != "score",
        films=rated_films(films, rating),
        measures=rating_measures(films, rating, resamples),
        readers=reader_agreement(films, truth, resamples),
        against=against,
    )
