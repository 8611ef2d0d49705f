"""One cohort's share of the report: its results and its subsets', their plots, and the films to show."""

from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import pandas as pd
from matplotlib.figure import Figure

from mavidh.data.columns import Columns
from mavidh.data.outcome import Outcome
from mavidh.evaluation.analyses import cases as single_patients
from mavidh.evaluation.analyses.groups import grouping
from mavidh.evaluation.analyses.results import PROJECTION, CohortResults, cohort_results
from mavidh.evaluation.analyses.steadiness import Steadiness
from mavidh.evaluation.analyses.trust import Trust, measure_trust
from mavidh.evaluation.metrics.agreement import Agreement, with_total
from mavidh.evaluation.metrics.intervals import known
from mavidh.evaluation.naming import slug, title, under
from mavidh.evaluation.report.curves import roc_and_calibration
from mavidh.evaluation.report.figures import confusion_matrices, group_boxes
from mavidh.evaluation.report.rating_plots import agreement_figure
from mavidh.inference.manifest import Manifest
from mavidh.tasks.scale import Scale
from mavidh.tasks.task import Task


@dataclass(frozen=True)
class ScoredCohort:
    """`films` is a cohort's table with the model's answers. `outcome` says what its labels mean."""

    title: str
    films: pd.DataFrame
    outcome: Outcome | None = None
    steadiness: Steadiness | None = None


@dataclass(frozen=True)
class Section:
    name: str
    title: str
    outcome: Outcome | None
    task: Task
    threshold: float | None  # None where the labels are only ranked
    results: dict[str, CohortResults]  # by the prefix of their metrics and files, the whole cohort first
    titles: dict[str, str]  # by the same prefixes
    partly_rated: dict[str, int]  # by a scale's title: the films that have some of its regions, but no total
    cases: dict[str, pd.DataFrame]
    timelines: list[single_patients.Timeline]
    trust: list[Trust]
    steadiness: Steadiness | None

    @property
    def whole(self) -> CohortResults:
        return self.results[self.name]

    @property
    def films(self) -> pd.DataFrame:
        return self.whole.films

    @property
    def grouping(self) -> str | None:
        return grouping(self.films)

    @property
    def learnt(self) -> pd.Series:
        """The parts that learnt from it, for each film that any did."""
        parts = self.films.get("learnt", pd.Series(dtype=str)).dropna()
        return parts[parts != ""]

    @property
    def learnt_by_part(self) -> Counter[str]:
        return Counter(part.strip() for parts in self.learnt for part in parts.split(","))

    @property
    def decisions(self) -> Counter[str]:
        return Counter(decision for decision in self.films.get("decision", pd.Series()).dropna() if decision)

    @property
    def flagged(self) -> pd.Series:
        """The note of each film that is flagged for review."""
        films = self.films.reindex(columns=["flagged", "note"])
        return films["note"][films["flagged"].eq(True)]

    def metrics(self) -> dict[str, float]:
        metrics = {f"{self.name}/learnt": float(len(self.learnt))} if "learnt" in self.films else {}
        for prefix, results in self.results.items():
            metrics |= under(prefix, results.metrics())
        metrics[f"{self.name}/flag_rate"] = len(self.flagged) / max(len(self.films), 1)
        for trust in self.trust:
            metrics |= under(self.name, trust.metrics())
        if self.steadiness:
            metrics |= under(self.name, under("steadiness", self.steadiness.metrics()))
        return metrics

    def figures(self) -> dict[str, Figure]:
        """By the file's path without its suffix. A plot with nothing to show is left out."""
        figures = rating_figures(self.name, self.whole.ratings, self.task)
        labelled = {
            self.titles[prefix]: results.films
            for prefix, results in self.results.items()
            if known(results.films, "label", "score").any()
        }
        if labelled and self.threshold is not None:
            figures[f"{self.name}/confusion"] = confusion_matrices(labelled, self.threshold)
        for prefix, results in self.results.items():
            if "auroc" in results.overall.measures:
                figures[f"{prefix}/curves"] = roc_and_calibration(results)
            # Where only ratings are known, their own plots show the scores.
            if results.quartiles["films"].any() and (grouping(results.films) or not self.whole.ratings):
                films = results.films
                boxed = ["score", *(column for column in results.comparisons if column != PROJECTION)]
                tables = {title(column): films.assign(score=films[column]) for column in boxed}
                figures[f"{prefix}/groups"] = group_boxes(tables)
        return figures


def cohort_section(
    name: str,
    cohort: ScoredCohort,
    manifest: Manifest,
    scales: Sequence[Scale],
    *,
    resamples: int,
    cases: int,
    timelines: int,
) -> Section:
    """Measure a cohort and each of its subsets that has films."""
    # The card may travel further than the run, so it holds no patient's id and no file's name.
    films = cohort.films.reset_index(drop=True)
    films = films.assign(patient_number=pd.factorize(films["patient"])[0] + 1)
    for scale in scales:
        films = with_total(films, scale)
    threshold, task = _threshold(cohort, manifest), manifest.task

    parts, titles = {name: films}, {name: f"all {name} films"}
    for subset, column in Columns.of(films).subsets.items():
        if films[column].any():
            prefix = slug(f"{name}_{subset}")
            parts[prefix], titles[prefix] = films[films[column]], title(column)
    results = {
        prefix: cohort_results(part, threshold, resamples, scales=scales, target=task.scale)
        for prefix, part in parts.items()
    }
    target = results[name].target
    return Section(
        name,
        cohort.title,
        cohort.outcome,
        task,
        threshold,
        results,
        titles,
        partly_rated={scale.title: count for scale in scales if (count := _partly_rated(films, scale))},
        cases=single_patients.largest_errors(films, task.target, cases)
        if target and target.predicted
        else single_patients.disagreeing(films, cases),
        timelines=single_patients.timelines(films, timelines),
        trust=list(measure_trust(films, manifest)),
        steadiness=cohort.steadiness,
    )


def rating_figures(prefix: str, ratings: Mapping[str, Agreement], task: Task) -> dict[str, Figure]:
    """`PREFIX/agreement` for a rating model's own scale, and `PREFIX/ratings` for all others."""
    own = [found for found in ratings.values() if found.rating.scale.name == task.target]
    others = [found for found in ratings.values() if found.rating.scale.name != task.target]
    shown = {f"{prefix}/agreement": own, f"{prefix}/ratings": others}
    return {name: agreement_figure(agreements) for name, agreements in shown.items() if agreements}


def _threshold(cohort: ScoredCohort, manifest: Manifest) -> float | None:
    """The threshold for films that have none of their own. None if the cohort has another outcome."""
    if cohort.outcome and not cohort.outcome.as_trained:
        return None
    if manifest.threshold is None and known(cohort.films, "threshold").any():
        return cohort.films["threshold"].median()
    return manifest.threshold


def _partly_rated(films: pd.DataFrame, scale: Scale) -> int:
    return int((films.filter(scale.region_columns).notna().any(axis=1) & ~known(films, scale.name)).sum())
