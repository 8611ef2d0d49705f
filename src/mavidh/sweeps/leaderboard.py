"""Ranking a sweep's trials, and choosing its winner."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from statistics import fmean
from typing import Any

import pandas as pd
from optuna.trial import FrozenTrial, TrialState

from mavidh.evaluation.metrics.objectives import SCORER_OBJECTIVE, lower_is_better, standard_error_of
from mavidh.sweeps.space import Space

PROJECTION = "projection alone"
MEAN = "mean of repeats"
STATES = {TrialState.COMPLETE: "finished", TrialState.PRUNED: "pruned", TrialState.FAIL: "failed"}
_COUNTS = ("cv/films", "cv/refused")


@dataclass(frozen=True)
class Leaderboard:
    table: pd.DataFrame  # best first
    best: FrozenTrial | None  # None if no trial finished
    winner: FrozenTrial | None
    means: dict[int, float]  # what each trial is ranked by, under its number


def rank(
    trials: list[FrozenTrial],
    space: Space,
    objective: str,
    standard_errors: float,
    headlines: Sequence[str] = (SCORER_OBJECTIVE,),
) -> Leaderboard:
    """The best of many noisy figures is partly luck, so an earlier-written point close to it may win.

    Trials that differ only by a seed or a fold are repeats, and are ranked by their mean.
    """
    sign, error = 1 if lower_is_better(objective) else -1, standard_error_of(objective)
    means = _means_of_repeats(trials, space)
    finished = [each for each in trials if each.number in means]
    best = min(finished, key=lambda each: (sign * means[each.number], space.order(each.params)), default=None)
    margin = result(best).get(error, 0) if best else 0

    def within(trial: FrozenTrial, errors: float) -> bool:
        return best is not None and abs(means[trial.number] - means[best.number]) <= errors * margin

    close = [each for each in finished if within(each, standard_errors)]
    winner = min(close, key=lambda each: space.order(each.params), default=None)
    notes = {each.number: "within one standard error" for each in finished if margin and within(each, 1)}
    notes |= {each.number: note for each, note in ((best, "best"), (winner, "winner")) if each}
    rows = [
        {
            "name": space.title(each.params),
            **{name: result(each).get(name) for name in (objective, error, *headlines, *_COUNTS)},
            MEAN: means.get(each.number),
            "note": notes.get(each.number) or result(each).get("reason", ""),
            "state": STATES[each.state],
            **space.varied(each.params),
            "run": result(each)["run"],
        }
        for each in sorted(trials, key=lambda each: space.order(each.params))
    ]
    # Trials with other labels have other films, and so a projection figure of their own.
    baselines = {
        (each["cv/projection_auroc"], each["cv/films"])
        for each in map(result, finished)
        if "cv/projection_auroc" in each and SCORER_OBJECTIVE in headlines
    }
    rows += [
        {
            "name": PROJECTION,
            SCORER_OBJECTIVE: auroc,
            MEAN: auroc if objective == SCORER_OBJECTIVE else None,
            "cv/films": films,
            "note": "sees no lungs",
            "state": "baseline",
        }
        for auroc, films in sorted(baselines)
    ]
    table = pd.DataFrame(rows).astype({objective: float, MEAN: float})
    table = table.sort_values(MEAN, ascending=sign > 0, kind="stable", ignore_index=True)
    if not any(map(_is_chance, space.varying(nested=True))):
        del table[MEAN]
    last = ["run"]
    return Leaderboard(
        table[[*table.columns.drop(last), *last]].dropna(axis=1, how="all"), best, winner, means
    )


def _means_of_repeats(trials: list[FrozenTrial], space: Space) -> dict[int, float]:
    """By each finished trial's number.

    A recipe with a pruned or failed repeat has none, as only its luck is left, unless no recipe is whole.
    """
    recipes = defaultdict[frozenset[tuple[str, str]], list[FrozenTrial]](list)
    for trial in trials:
        choices = (pair for pair in space.varied(trial.params).items() if not _is_chance(pair[0]))
        recipes[frozenset(choices)].append(trial)
    means, whole = dict[int, float](), dict[int, float]()
    for repeats in recipes.values():
        finished = [each for each in repeats if each.state == TrialState.COMPLETE]
        mean = {trial.number: fmean(each.values[0] for each in finished) for trial in finished}
        means |= mean
        if {space.title(each.params) for each in repeats} == {space.title(each.params) for each in finished}:
            whole |= mean
    return whole or means


def _is_chance(key: str) -> bool:
    return key.rpartition(".")[2] in ("seed", "random_state", "fold")


def result(trial: FrozenTrial) -> dict[str, Any]:
    """Its `run`, and its metrics or the `reason` that it has none."""
    return trial.user_attrs["result"]
