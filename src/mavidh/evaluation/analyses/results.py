"""Every figure that is computed from the scores of a cohort, or from a table scored out of fold."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import pandas as pd

from mavidh.data.columns import Columns, control_column
from mavidh.evaluation.analyses.groups import Trend, quartile_metrics, quartiles, trend
from mavidh.evaluation.metrics.agreement import Agreement, agreements, rating_measures
from mavidh.evaluation.metrics.comparison import Comparison, compare_auroc, rivals
from mavidh.evaluation.metrics.intervals import Interval, auroc_interval, bootstrap, interval_metrics, known
from mavidh.evaluation.metrics.performance import Performance, performance
from mavidh.evaluation.metrics.statistics import spearman
from mavidh.evaluation.naming import under
from mavidh.tasks.scale import Scale

STRATA = {
    "ap_films": ("projection", "AP"),
    "pa_films": ("projection", "PA"),
    "female": ("sex", "F"),
    "male": ("sex", "M"),
}
PROJECTION = control_column("projection")
_BY_STRATUM = ("auroc", "sensitivity", "specificity", "mae", "kappa", "bias")


@dataclass(frozen=True)
class Stratum:
    """The films of one projection or sex."""

    performance: Performance
    target: dict[str, Interval]  # agreement with a rating model's own scale


@dataclass(frozen=True)
class CohortResults:
    """What the films leave undefined is absent, such as comparisons of AUROC where there is one class."""

    films: pd.DataFrame
    overall: Performance
    strata: dict[str, Stratum]
    quartiles: pd.DataFrame
    trends: dict[str, Trend]  # by column, the model's `score` first
    comparisons: dict[str, Comparison]  # by the rival's column
    ap_comparisons: dict[str, Comparison]  # where projection gives nothing away
    labs: dict[str, tuple[int, Interval]]  # films, and Spearman's correlation with the score
    ratings: dict[str, Agreement]  # by the rating's column
    target: Agreement | None  # the one with a rating model's own scale

    def metrics(self) -> dict[str, float]:
        metrics = self.overall.metrics() | quartile_metrics(self.quartiles)
        for name, stratum in self.strata.items():
            kept = {count: float(stratum.performance.counts[count]) for count in ("films", "refused")}
            kept |= _stratum_metrics(stratum.performance.measures)
            kept |= under(self.target.rating.column, _stratum_metrics(stratum.target)) if self.target else {}
            metrics |= under(name, kept)
        for column, found in self.trends.items():
            brief = {"trend/follows": float(found.follows), "trend/concordance": found.concordance.value}
            metrics |= found.metrics() if column == "score" else under(column, brief)
        for column, comparison in self.comparisons.items():
            metrics |= under(column, comparison.metrics("auroc"))
        for column, comparison in self.ap_comparisons.items():
            metrics |= under(column, comparison.metrics("ap_films/auroc"))
        for column, (_, correlation) in self.labs.items():
            metrics |= under(column, correlation.metrics("spearman"))
        return metrics | _rating_metrics(self.ratings)


def cohort_results(
    films: pd.DataFrame,
    threshold: float | None,
    resamples: int,
    *,
    scales: Sequence[Scale] = (),
    target: Scale | None = None,
) -> CohortResults:
    """`films` is a scored table. `target` is a rating model's own scale, and is among the `scales`.

    With no `threshold`, only the ranking of the labels is measured.
    """
    columns, others = Columns.of(films), rivals(films)
    # A control gives only a score for a cohort's films, which stands for the rating that the model is for.
    controls = {name: films[[name]].set_axis(["score"], axis=1) for name in columns.controls.values()}
    ratings: dict[str, Agreement] = {}
    for scale in scales:
        ratings |= agreements(films, [scale], controls if scale == target else {}, resamples)
    own = ratings.get(target.name) if target else None

    def stratum(part: pd.DataFrame) -> Stratum:
        measures = rating_measures(part, own.rating, resamples) if own else {}
        return Stratum(performance(part, threshold, resamples, probability=False), measures)

    strata = {name: films[films[column] == value] for name, (column, value) in STRATA.items()}
    trends = {column: trend(films, column, resamples=resamples) for column in ["score", *others]}
    labs = {name: _correlation(films, name, resamples) for name in columns.labs.values()}
    return CohortResults(
        films,
        overall=performance(films, threshold, resamples, probability=target is None),
        strata={name: stratum(part) for name, part in strata.items() if len(part)},
        quartiles=quartiles(films),
        trends={column: found for column, found in trends.items() if found},
        comparisons=_comparisons(films, others, resamples),
        ap_comparisons=_comparisons(
            strata["ap_films"], [name for name in others if name != PROJECTION], resamples
        ),
        labs={name: (count, found) for name, (count, found) in labs.items() if count > 2 and found.defined},
        ratings=ratings,
        target=own,
    )


@dataclass(frozen=True)
class CrossValidationResults:
    """With intervals, which a sweep's trials have no time for."""

    films: pd.DataFrame
    aurocs: dict[str, Interval]  # by column, the model's `score` first; empty without labels of both classes
    ratings: dict[str, Agreement]

    def metrics(self) -> dict[str, float]:
        """To be logged under `cv/`."""
        metrics = _rating_metrics(self.ratings)
        for column, auroc in self.aurocs.items():
            metrics |= auroc.metrics("auroc") if column == "score" else under(column, {"auroc": auroc.value})
        return metrics


def cross_validation_results(
    table: pd.DataFrame, scales: Sequence[Scale], controls: Mapping[str, pd.DataFrame], resamples: int
) -> CrossValidationResults:
    """`controls` are out-of-fold tables of the same films, by the name of their view."""
    controls = {control_column(view): control for view, control in controls.items()}
    aurocs = {
        name: auroc_interval(films, resamples=resamples)
        for name, films in {"score": table, **controls}.items()
    }
    return CrossValidationResults(
        table,
        aurocs={name: auroc for name, auroc in aurocs.items() if auroc.defined},
        ratings=agreements(table, scales, controls, resamples),
    )


def _rating_metrics(ratings: Mapping[str, Agreement]) -> dict[str, float]:
    metrics: dict[str, float] = {}
    for column, agreement in ratings.items():
        metrics |= under(column, agreement.metrics())
    return metrics


def _stratum_metrics(measures: Mapping[str, Interval]) -> dict[str, float]:
    return interval_metrics({name: measures[name] for name in _BY_STRATUM if name in measures})


def _comparisons(films: pd.DataFrame, others: list[str], resamples: int) -> dict[str, Comparison]:
    comparisons = {name: compare_auroc(films, name, resamples) for name in others}
    return {name: comparison for name, comparison in comparisons.items() if comparison.ours.defined}


def _correlation(films: pd.DataFrame, lab: str, resamples: int) -> tuple[int, Interval]:
    return int(known(films, lab, "score").sum()), Interval.of(
        bootstrap(spearman, films, lab, resamples=resamples)
    )
