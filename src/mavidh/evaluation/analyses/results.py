"""Every figure that is computed from the scores of a cohort."""

from dataclasses import dataclass

import pandas as pd

from mavidh.evaluation.analyses.groups import Trend, quartile_metrics, quartiles, trend
from mavidh.evaluation.metrics.comparison import Comparison, compare_auroc, rivals
from mavidh.evaluation.metrics.intervals import Interval, resample
from mavidh.evaluation.metrics.performance import Performance, performance
from mavidh.evaluation.metrics.statistics import spearman
from mavidh.evaluation.naming import under

STRATA = {
    "ap_films": ("projection", "AP"),
    "pa_films": ("projection", "PA"),
    "female": ("sex", "F"),
    "male": ("sex", "M"),
}
_BY_STRATUM = ("films", "refused", "auroc", "sensitivity", "specificity")


@dataclass(frozen=True)
class CohortResults:
    films: pd.DataFrame
    overall: Performance
    strata: dict[str, Performance]
    quartiles: pd.DataFrame
    trends: dict[str, Trend]  # by column, the model's `score` first
    comparisons: dict[str, Comparison]  # by the rival's column
    ap_comparisons: dict[str, Comparison]  # where projection gives nothing away
    labs: dict[str, tuple[int, Interval]]  # films, and Spearman's correlation with the score

    def metrics(self) -> dict[str, float]:
        metrics = self.overall.metrics() | quartile_metrics(self.quartiles)
        for name, stratum in self.strata.items():
            kept = {key: each for key, each in stratum.metrics().items() if _stem(key) in _BY_STRATUM}
            metrics |= under(name, kept)
        for column, each in self.trends.items():
            brief = {"trend/follows": float(each.follows), "trend/concordance": each.concordance.value}
            metrics |= each.metrics() if column == "score" else under(column, brief)
        for column, comparison in self.comparisons.items():
            metrics |= under(column, comparison.metrics("auroc"))
        for column, comparison in self.ap_comparisons.items():
            metrics |= under(column, comparison.metrics("ap_films/auroc"))
        for column, (_, correlation) in self.labs.items():
            metrics |= under(column, correlation.metrics("spearman"))
        return metrics


def cohort_results(films: pd.DataFrame, threshold: float | None, resamples: int) -> CohortResults:
    strata = {name: films[films[column] == value] for name, (column, value) in STRATA.items()}
    others, bedside = rivals(films), strata["ap_films"]
    trends = {column: trend(films, column, resamples=resamples) for column in ["score", *others]}
    labs = {name: _correlation(films, name, resamples) for name in films if name.startswith("lab_")}
    within = {
        name: compare_auroc(bedside, name, resamples) for name in others if name != "control_projection"
    }
    return CohortResults(
        films,
        overall=performance(films, threshold, resamples),
        strata={name: performance(part, threshold, resamples) for name, part in strata.items() if len(part)},
        quartiles=quartiles(films),
        trends={column: each for column, each in trends.items() if each},
        comparisons={name: compare_auroc(films, name, resamples) for name in others},
        ap_comparisons={name: each for name, each in within.items() if each.ours.defined},
        labs={name: each for name, each in labs.items() if each[0] > 2 and each[1].defined},
    )


def cohorts(films: pd.DataFrame) -> dict[str, pd.DataFrame]:
    """The whole cohort and each of its subsets, by the prefix of their metrics."""
    subsets = [name for name in films if name.startswith("subset_") and films[name].any()]
    return {"validation": films} | {
        name.replace("subset", "validation", 1): films[films[name]] for name in subsets
    }


def _stem(metric: str) -> str:
    return metric.removesuffix("_low").removesuffix("_high")


def _correlation(films: pd.DataFrame, column: str, resamples: int) -> tuple[int, Interval]:
    known = films.dropna(subset=["score", column])
    return len(known), Interval.of(
        spearman(resample(known["patient"], resamples), known["score"], known[column])
    )
