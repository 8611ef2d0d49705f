"""From a check's cohort and metric to the figure in a version's evidence."""

from collections.abc import Callable, Container
from difflib import get_close_matches
from math import nan

import pandas as pd

from mavidh.evaluation.analyses.groups import quartiles, trend
from mavidh.evaluation.metrics.intervals import Interval, auroc_interval
from mavidh.registry.evidence import CV, SEGMENTER, Evidence
from mavidh.registry.gate import Rule
from mavidh.registry.verdict import Figure
from mavidh.tracking.transfer import STANDS_FOR


class Figures:
    """Looks figures up in the logged metrics, but computes the binary gate's own from the scored tables.

    Released runs did not log them all, and a run's few resamples should not blur an interval that decides.
    """

    def __init__(self, evidence: Evidence):
        self._evidence = evidence
        self._scale = evidence.task.scale.name if evidence.task.scale else ""
        self._computed: dict[tuple[str, Callable], dict[str, Figure]] = {}

    def find(self, rule: Rule) -> Figure:
        """The figure that the rule bounds. If it is unknown, its detail says what to run."""
        films, metrics = self._evidence.films(rule.cohort), self._evidence.metrics
        if films is None and rule.cohort not in (CV, SEGMENTER):
            command = self._evidence.evaluate_command(f"{rule.cohort}.csv")
            return Figure(
                nan, f"it has been scored on {', '.join(self._evidence.cohorts)} only; run {command}"
            )
        compute = _FROM_TABLE.get(rule.metric)
        # The out-of-fold table leaves refused films out.
        if compute and films is not None and (rule.cohort, compute) != (CV, _refusal_rate):
            if (key := (rule.cohort, compute)) not in self._computed:
                self._computed[key] = compute(films)
            return self._computed[key][rule.metric]
        if (name := logged_name(metrics, rule.cohort, rule.metric, self._scale)) is None:
            return Figure(nan, self._remedy(rule))
        if f"{name}_low" in metrics and f"{name}_high" in metrics:
            return Figure.of(Interval(metrics[name], metrics[f"{name}_low"], metrics[f"{name}_high"]))
        return Figure(metrics[name])

    def _remedy(self, rule: Rule) -> str:
        evidence, prefix = self._evidence, f"{rule.cohort}/"
        logged = [name.removeprefix(prefix) for name in evidence.metrics if name.startswith(prefix)]
        logged += [name.removeprefix(f"{self._scale}/") for name in logged]
        hint = "".join(
            f" (the nearest name is {name})" for name in get_close_matches(rule.metric, logged, 1, 0.8)
        )
        if rule.cohort == SEGMENTER or (rule.cohort == CV and evidence.training is None):
            return f"that part came with no such figure{hint}; train it here, or give {rule.setting}=null"
        is_its_own = evidence.runs.get(rule.cohort, evidence.run) == evidence.run
        if is_its_own and STANDS_FOR in evidence.run.tags:  # such a run cannot be evaluated again
            return f"it came with no such figure{hint}; check a cohort of yours, or give {rule.setting}=null"
        if is_its_own:
            command = f"`mavidh evaluate {evidence.run.id}`"
        else:
            command = evidence.evaluate_command(f"{rule.cohort}.csv")
        return f"not logged{hint}; if the films have the labels or ratings for it, run {command}"


def logged_name(metrics: Container[str], cohort: str, metric: str, scale: str) -> str | None:
    """The name that a metric was logged under, if it was. A bare `mae` is that of the task's own `scale`."""
    of_scale = [f"{cohort}/{scale}/{metric}", f"{cohort}/{scale}_{metric}"] if scale else []
    return next((name for name in (*of_scale, f"{cohort}/{metric}") if name in metrics), None)


def _auroc(films: pd.DataFrame) -> dict[str, Figure]:
    return Figure.ends("auroc", auroc_interval(films))


def _ap_auroc(films: pd.DataFrame) -> dict[str, Figure]:
    return Figure.ends("ap_films/auroc", auroc_interval(films[films["projection"] == "AP"]))


def _refusal_rate(films: pd.DataFrame) -> dict[str, Figure]:
    refused = films["score"].isna()
    return {"refusal_rate": Figure(refused.mean(), f"({refused.sum()} of {len(films)} films)")}


def _not_icu_lowest(films: pd.DataFrame) -> dict[str, Figure]:
    medians = quartiles(films)["median"]  # 'not ICU' first; with no ICU dates, the two labels
    found = ", ".join(f"{name} {median:.2f}" for name, median in medians.dropna().items())
    return {"not_icu_lowest": Figure(float(medians.iloc[0] < medians.iloc[1:].min()), found and f"({found})")}


def _trend(films: pd.DataFrame) -> dict[str, Figure]:
    if (course := trend(films)) is None:
        return {"trend/follows": Figure(nan, "a stage of the ICU stay has no film")}
    return {"trend/follows": Figure(float(course.follows), f"(p {course.p:.2g})")}


_FROM_TABLE: dict[str, Callable[[pd.DataFrame], dict[str, Figure]]] = {
    **{f"auroc{end}": _auroc for end in ("", "_low", "_high")},
    **{f"ap_films/auroc{end}": _ap_auroc for end in ("", "_low", "_high")},
    "refusal_rate": _refusal_rate,
    "not_icu_lowest": _not_icu_lowest,
    "trend/follows": _trend,
}
