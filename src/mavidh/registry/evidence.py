"""The gate's checks of what a version's run recorded."""

from collections.abc import Iterator
from dataclasses import dataclass
from math import nan
from typing import Self

import pandas as pd

from mavidh.errors import MavidhError
from mavidh.evaluation.analyses.groups import quartiles, trend
from mavidh.evaluation.metrics.intervals import Interval, auroc_interval, paired_auroc_difference
from mavidh.evaluation.tables import OUT_OF_FOLD, SCORES, parse_table
from mavidh.registry.gate import Check, Gate
from mavidh.tracking.runs import Run

# Tags of an evaluated run: what its validation labels mean, and whether it was trained on something else.
OUTCOME, OTHER_OUTCOME = "mavidh.validation_outcome", "mavidh.validation_outcome_differs"


@dataclass(frozen=True)
class Evidence:
    run: Run
    training: pd.DataFrame  # scored out of fold
    validation: pd.DataFrame

    @classmethod
    def of(cls, run: Run) -> Self:
        if "validation/auroc" not in run.metrics:
            raise MavidhError(f"no validation AUROC is recorded: run `mavidh evaluate {run.id}`")
        return cls(run, parse_table(run.read(OUT_OF_FOLD)), parse_table(run.read(SCORES)))


def own_checks(evidence: Evidence, gate: Gate) -> Iterator[Check]:
    films = evidence.validation
    yield _leak(evidence)
    if (tags := evidence.run.tags).get(OTHER_OUTCOME) == "True":
        yield Check("validation outcome", f"{tags[OUTCOME]}, which is not what it was trained on")
    yield Check.bound("Dice", evidence.run.metrics.get("segmenter/test_dice", nan), "at least", gate.min_dice)
    for name, table, floor in (
        ("cross-validated AUROC", evidence.training, gate.min_cv_auroc),
        ("validation AUROC", films, gate.min_auroc),
    ):
        auroc = auroc_interval(table)
        yield Check.bound(name, auroc.value, "at least", floor, _span(auroc))
        yield Check.bound(f"{name}, lower end", auroc.low, "above", gate.min_auroc_low)
    refused = films["score"].isna()
    count = f"({refused.sum()} of {len(films)} films)"
    yield Check.bound("refusal rate", refused.mean(), "at most", gate.max_refusal_rate, count)
    yield from _trend(films, gate)
    bedside = auroc_interval(films[films["projection"] == "AP"])
    yield Check.bound("AUROC on AP films", bedside.value, "at least", gate.min_ap_auroc, _span(bedside))


def champion_checks(evidence: Evidence, champion: Evidence, gate: Gate) -> Iterator[Check]:
    ours, theirs = (
        each.validation.sort_values(["digest", "label"], ignore_index=True) for each in (evidence, champion)
    )
    if not ours[["digest", "label"]].equals(theirs[["digest", "label"]]):
        raise MavidhError("the champion was validated on other films or labels")
    films = ours.assign(champion=theirs["score"])
    change = paired_auroc_difference(films, "score", "champion")
    floor = None if gate.max_auroc_drop is None else 0 - gate.max_auroc_drop
    yield Check.bound("AUROC less the champion's", change.value, "at least", floor, _span(change))
    yield Check.bound("paired interval, lower end", change.low, "at least", gate.min_paired_low)
    bedside = paired_auroc_difference(films[films["projection"] == "AP"], "score", "champion")
    yield Check.bound("the same on AP films", bedside.value, "at least", None, _span(bedside))


def _leak(evidence: Evidence) -> Check:
    """A second look at what was really used. Re-encoded copies are caught earlier, by `mavidh prepare`."""
    training, validation = evidence.training, evidence.validation
    shared = validation["digest"].isin(training["digest"])
    data = evidence.run.config()["data"]
    if data["training"]["_target_"] == data["validation"]["_target_"]:  # else their ids are unrelated
        shared |= validation["patient"].isin(training["patient"])
    found = f"{shared.sum()} validation films share a picture or a patient with training"
    return Check("no leak", found, "0", not shared.any())


def _trend(films: pd.DataFrame, gate: Gate) -> Iterator[Check]:
    medians = quartiles(films)["median"]  # 'not ICU' first; with no ICU dates, the two labels
    found = ", ".join(f"{name} {median:.2f}" for name, median in medians.dropna().items())
    lowest = medians.iloc[0] < medians.iloc[1:].min()
    yield Check.fact("'not ICU' has the lowest median", found, lowest, decides=gate.not_icu_lowest)
    course = trend(films)
    found = f"{'holds' if course.follows else 'does not hold'} (p {course.p:.2g})" if course else "unknown"
    yield Check.fact("full group trend", found, bool(course and course.follows), decides=gate.full_trend)


def _span(interval: Interval) -> str:
    return f"({interval.low:.3f} to {interval.high:.3f})"
