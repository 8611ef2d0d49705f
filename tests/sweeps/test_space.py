import math

import optuna
import pytest
from optuna.trial import TrialState

from mavidh.errors import MavidhError
from mavidh.sweeps.leaderboard import PROJECTION, rank
from mavidh.sweeps.space import read_space
from mavidh.sweeps.study import Study

SCORERS = {
    "scorer": {"logistic": {"scorer.C": "tag(log, interval(10, 1e-3))"}, "tree": {"scorer.depth": [1, 2]}}
}


def space_of(*arguments, configured=None):
    return read_space(configured or {}, list(arguments), None)


def take(study, count=math.inf, value=lambda trial: trial.number % 3):
    taken = []
    while len(taken) < count:
        with study.claim() as trial:
            if trial is None:
                break
            study.finish(trial, TrialState.COMPLETE, value(trial), run="id", **{"cv/auroc": value(trial)})
            taken.append(tuple(study.space.overrides(trial.params)))
    return taken


def test_a_grid_has_every_point_once_in_the_order_written():
    space, fixed = space_of("a=2,1,2", "name='x, y'", "+b=[1,2],[3]", "sweep.seed=1")
    assert fixed == ["name='x, y'"]
    assert [space.title(each) for each in space.points()] == [
        "a=2 b=[1,2]", "a=2 b=[3]", "a=1 b=[1,2]", "a=1 b=[3]",
    ]  # fmt: skip


def test_the_command_line_narrows_a_key_only_in_the_branches_that_have_it():
    space, fixed = space_of("scorer.C=0.5", configured=SCORERS)
    assert not fixed and space.size == 3
    assert [space.overrides(each) for each in space.points()] == [
        ["scorer=logistic", "scorer.C=0.5"],
        ["scorer=tree", "scorer.depth=1"],
        ["scorer=tree", "scorer.depth=2"],
    ]
    assert (space.varying(), space.varying(nested=True)) == (["scorer"], ["scorer", "scorer.depth"])
    assert space_of("scorer=tree", configured=SCORERS)[0].size == 2


@pytest.mark.parametrize("argument", ["a=tag(log, interval(0, 1))", "a=range(3, 1)"])
def test_an_empty_or_impossible_axis_is_named(argument):
    with pytest.raises(MavidhError, match="a="):
        space_of(argument)


@pytest.mark.parametrize("configured", [SCORERS, {"a": "range(4)", "b": "x,y,z,w"}])
def test_a_search_repeats_no_point_and_is_the_same_after_a_restart(configured, tmp_path):
    space, _ = space_of(configured=configured)
    whole = take(Study(tmp_path / "whole", space, 15, False, 0))
    parts = take(Study(tmp_path / "parts", space, 15, False, 0), 6) + take(
        Study(tmp_path / "parts", space, 15, False, 0)
    )
    assert parts == whole and len(set(whole)) == 15
    assert take(Study(tmp_path / "other", space, 15, False, 1), 5) != whole[:5]


def test_a_trial_is_taken_over_only_when_its_worker_has_gone(tmp_path):
    study = Study(tmp_path, space_of("a=1,2")[0], 2, False, 0)
    with study.claim() as first, study.claim() as second, study.claim() as third:
        assert (first.number, second.number, third) == (0, 1, None)
    assert take(study) == [("a=1",), ("a=2",)] and len(study.trials()) == 2


def test_a_trial_below_the_median_is_weak_once_it_has_warmed_up(tmp_path):
    study = Study(tmp_path, space_of("a=range(4)")[0], 4, False, 0)
    for dice in (0.8, 0.9, 0.7):
        with study.claim() as trial:
            assert not any(study.is_weak(trial, 2, epoch, dice) for epoch in (1, 2))
            study.finish(trial, TrialState.COMPLETE, dice)
    with study.claim() as trial:
        assert [study.is_weak(trial, 2, epoch, 0.75) for epoch in (1, 2)] == [False, True]


@pytest.mark.parametrize("minimize", [True, False])
def test_a_larger_error_is_weak_whichever_way_the_objective_goes(tmp_path, minimize):
    study, verdicts = Study(tmp_path, space_of("a=range(5)")[0], 5, minimize, 0), []
    for error in (0.2, 0.3, 0.4, 0.1, 0.5):
        with study.claim() as trial:
            verdicts.append(study.is_weak(trial, 0, 1, error, is_error=True))
            study.finish(trial, TrialState.COMPLETE, error)
    assert verdicts == [False, False, False, False, True]


@pytest.mark.parametrize(
    ("objective", "errors", "winner"),
    [("cv/auroc", 0, 2), ("cv/auroc", 1, 1), ("cv/auroc", 5, 0), ("cv/brier", 0, 0)],
)
def test_the_winner_is_the_first_written_point_close_to_the_best(objective, errors, winner):
    space, _ = space_of("depth=1,2,3,4")
    trials = []
    for place, value in enumerate([0.6, 0.76, 0.8, 0.78]):
        metrics = {
            objective: value,
            f"{objective}_standard_error": 0.05,
            "cv/projection_auroc": 0.7,
            "cv/films": 9,
        }
        trial = optuna.create_trial(
            value=value, params={"depth": place}, user_attrs={"result": {"run": "id", **metrics}},
            distributions={"depth": optuna.distributions.IntDistribution(0, 3)},
        )  # fmt: skip
        trial.number = place
        trials.append(trial)
    board = rank(trials, space, objective, errors)
    assert board.winner.number == winner
    if objective == "cv/auroc":
        assert board.table["name"].tolist() == ["depth=3", "depth=4", "depth=2", PROJECTION, "depth=1"]


@pytest.mark.parametrize("chance", ["seed", "network.fold"])
def test_a_lucky_seed_or_fold_wins_nothing(chance):
    space, _ = space_of("depth=1,2", f"{chance}=0,1")
    trials = []
    for point, value in zip(space.points(), [0.5, 0.9, 0.7, 0.8], strict=True):
        distributions = dict.fromkeys(point, optuna.distributions.IntDistribution(0, 1))
        trial = optuna.create_trial(value=value, params=point, distributions=distributions)
        trial.number, trial.user_attrs["result"] = len(trials), {"run": "id", "cv/auroc": value}
        trials.append(trial)
    board = rank(trials, space, "cv/auroc", 0)
    assert space.overrides(board.winner.params) == ["depth=2", f"{chance}=0"]
    assert board.table["mean of repeats"].tolist() == pytest.approx([0.75, 0.75, 0.7, 0.7])

    trials[0].state = TrialState.PRUNED
    assert rank(trials, space, "cv/auroc", 0).winner is board.winner
    trials[2].state = TrialState.FAIL
    assert rank(trials, space, "cv/auroc", 0).winner is trials[1]


def test_values_from_a_yaml_file_stay_as_they_were_written():
    configured = {
        "a": {None: {"b": [1, 2]}, "NoneSuch": None, "x y,z": None},
        "c": [{"d": [None]}],
        "e": None,
    }
    space, _ = space_of(configured=configured)
    assert [space.overrides(point)[:-2] for point in space.points()] == [
        ["a=null", "b=1"], ["a=null", "b=2"], ["a=NoneSuch"], ["a='x y,z'"],
    ]  # fmt: skip
    assert space.overrides(next(space.points()))[-2:] == ["c={d:[null]}", "e=null"]
